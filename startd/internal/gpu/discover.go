// Package gpu finds a node's GPUs. The driver is called only in a child process, the probe, since
// a sick driver hangs or kills its caller.
package gpu

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// maxHangs bounds the wait for a driver that hangs on every device.
const maxHangs = 2

// Driver is NVIDIA's, as in a Machine.
type Driver struct {
	Version string
	CUDA    uint32
}

// SimulatedDriver goes with Simulated.
var SimulatedDriver = Driver{Version: "550.0", CUDA: 12040}

// Simulated makes up GPUs whose UUIDs depend only on the node's name.
func Simulated(node string, count int) []*roostv1.Gpu {
	gpus := make([]*roostv1.Gpu, count)
	for i := range gpus {
		h := sha256.Sum256(fmt.Appendf(nil, "%s/%d", node, i))
		gpus[i] = &roostv1.Gpu{
			Uuid:       fmt.Sprintf("GPU-%x-%x-%x-%x-%x", h[:4], h[4:6], h[6:8], h[8:10], h[10:16]),
			Index:      uint32(i),
			Model:      "Simulated GPU",
			MemoryMib:  80 << 10,
			Capability: "8.0",
			Simulated:  true,
			Healthy:    true,
		}
	}
	return gpus
}

// Discover returns the GPUs that answer, and notes on whatever does not. The driver is given
// patience to start, and again for each device.
func Discover(ctx context.Context, patience time.Duration) (gpus []*roostv1.Gpu, driver Driver, notes []string) {
	var devices []answer
	for hangs, count := 0, -1; count < 0 || len(devices) < count; {
		var answers []answer
		err := errHung
		if hangs < maxHangs {
			answers, err = runProbe(ctx, len(devices), patience)
		}
		if len(answers) > 0 && answers[0].Error != "" {
			answers, err = nil, errors.New(answers[0].Error)
		}
		if len(answers) == 0 {
			if count < 0 {
				return nil, driver, []string{"no GPUs: " + err.Error()}
			}
			notes = append(notes, fmt.Sprintf("GPUs from %d on are left out: %v", len(devices), err))
			devices = append(devices, make([]answer, count-len(devices))...)
			break
		}
		count, driver, devices = answers[0].Count, answers[0].Driver, append(devices, answers[1:]...)
		if len(devices) < count { // the probe fell at this device; a new one takes the rest
			devices = append(devices, answer{Error: err.Error()})
			if errors.Is(err, errHung) {
				hangs++
			}
		}
	}
	if len(devices) == 0 {
		return nil, driver, []string{"no GPUs: the NVIDIA driver reports none"}
	}
	// CUDA is told to count in PCI order. NVML's order is that in practice, but is not promised.
	if !slices.ContainsFunc(devices, func(d answer) bool { return d.PCI == "" }) {
		slices.SortStableFunc(devices, func(a, b answer) int { return cmp.Compare(a.PCI, b.PCI) })
	}
	for i, d := range devices {
		if d.Error != "" {
			notes = append(notes, fmt.Sprintf("GPU %d is left out: %s", i, d.Error))
		} else if d.UUID != "" {
			gpus = append(gpus, &roostv1.Gpu{Uuid: d.UUID, Index: uint32(i), Model: d.Model, MemoryMib: d.MemoryMiB, Capability: d.Capability, Healthy: true})
		}
	}
	return gpus, driver, notes
}

var errHung = errors.New("the NVIDIA driver did not answer")

// runProbe returns the answers of one probe, and how it ended. That is never nil, and matters only
// if answers are missing.
func runProbe(ctx context.Context, first int, patience time.Duration) ([]answer, error) {
	var stderr bytes.Buffer
	in, exited, stop, err := startProbe(ctx, strconv.Itoa(first), &stderr)
	if err != nil {
		return nil, err
	}
	defer stop()

	var answers []answer
	for decoder := json.NewDecoder(in); in.SetReadDeadline(time.Now().Add(patience)) == nil; {
		var a answer
		if err := decoder.Decode(&a); errors.Is(err, os.ErrDeadlineExceeded) {
			return answers, fmt.Errorf("%w within %v", errHung, patience)
		} else if err != nil {
			break
		}
		answers = append(answers, a)
	}
	select {
	case err := <-exited:
		line, _, _ := strings.Cut(stderr.String(), "\n")
		return answers, fmt.Errorf("the NVIDIA driver crashed the probe (%s)", cmp.Or(line, fmt.Sprint(err)))
	case <-time.After(patience):
		return answers, fmt.Errorf("%w within %v", errHung, patience)
	case <-ctx.Done():
		return answers, context.Cause(ctx)
	}
}
