package gpu

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// ProbeArg is the hidden first argument that makes the binary a probe. The index of the first
// device to describe follows, or watchArg.
const ProbeArg = "_probe"

// answerFD carries the answers, since a driver may print to the standard streams.
const answerFD = 3

// answer is a line from the probe. The first has the count of devices; each further one describes
// a device, and is sent at once so that a later crash does not lose it.
type answer struct {
	Error      string
	Count      int
	UUID       string
	Model      string
	MemoryMiB  uint64
	Capability string
	// Driver comes with Count.
	Driver Driver
	// PCI is the device's address, in a form that sorts; empty if unknown.
	PCI string
}

// startProbe returns the pipe on which a new probe answers, which is closed when ctx ends. stop must follow.
func startProbe(ctx context.Context, arg string, stderr io.Writer) (in *os.File, exited <-chan error, stop func(), err error) {
	in, out, err := os.Pipe()
	if err != nil {
		return nil, nil, nil, err
	}
	defer out.Close()
	cmd := &exec.Cmd{
		Path:        "/proc/self/exe",
		Args:        []string{os.Args[0], ProbeArg, arg},
		Stderr:      stderr,
		ExtraFiles:  []*os.File{out},
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	if err := cmd.Start(); err != nil {
		_ = in.Close()
		return nil, nil, nil, fmt.Errorf("starting the probe: %w", err)
	}
	exit := make(chan error, 1)
	go func() { exit <- cmd.Wait() }()
	forget := context.AfterFunc(ctx, func() { _ = in.Close() })
	return in, exit, func() {
		forget()
		// A process that is stuck in the driver may outlast the kill, so nothing waits for it.
		_, _ = cmd.Process.Kill(), in.Close()
	}, nil
}

// ProbeMain runs a probe and returns its exit status.
func ProbeMain(arg string) int {
	out := json.NewEncoder(os.NewFile(answerFD, "answers"))
	if arg == watchArg {
		watch(func(r reading) bool { return out.Encode(r) == nil })
		return 1
	}
	first, err := strconv.Atoi(arg)
	if err != nil {
		return 2
	}
	probe(first, func(a answer) { _ = out.Encode(a) }) // a parent that stopped reading kills it
	return 0
}
