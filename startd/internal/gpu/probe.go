package gpu

import (
	"encoding/json"
	"os"
	"strconv"
)

// ProbeArg is the hidden first argument that makes the binary a probe. The index of the first
// device to describe follows.
const ProbeArg = "_probe"

// answerFD carries the answers, since a driver may print to the standard streams.
const answerFD = 3

// answer is a line from the probe. The first has the count of devices; each further one describes
// a device, and is sent at once so that a later crash does not lose it.
type answer struct {
	Error     string
	Count     int
	UUID      string
	Model     string
	MemoryMiB uint64
	// PCI is the device's address, in a form that sorts; empty if unknown.
	PCI string
}

// ProbeMain runs a probe and returns its exit status.
func ProbeMain(arg string) int {
	first, err := strconv.Atoi(arg)
	if err != nil {
		return 2
	}
	out := json.NewEncoder(os.NewFile(answerFD, "answers"))
	probe(first, func(a answer) { _ = out.Encode(a) }) // a parent that stopped reading kills it
	return 0
}
