//go:build linux && cgo

package gpu

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/internal/fakenvml"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == ProbeArg {
		os.Exit(ProbeMain(os.Args[2]))
	}
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0")
	os.Exit(m.Run())
}

func TestDiscover(t *testing.T) {
	whole := fakenvml.Build(t)
	for _, c := range []struct {
		name, faults, without string
		indices               []int
		note                  string
	}{
		{name: "healthy", indices: []int{0, 1, 2, 3}},
		{name: "init fails", faults: "init=18", note: "did not start: Driver/library version mismatch"},
		{name: "init hangs", faults: "init=hang", note: "did not answer within"},
		{name: "init crashes", faults: "init=crash", note: "crashed the probe (SIGSEGV"},
		{name: "count fails", faults: "count=999", note: "cannot count"},
		{name: "one is lost", faults: "handle1=15", indices: []int{0, 2, 3}, note: "GPU 1 is left out: GPU is lost"},
		{name: "one fails late", faults: "memory0=15", indices: []int{1, 2, 3}, note: "GPU 0 is left out: GPU is lost"},
		{name: "one crashes", faults: "name3=crash", indices: []int{0, 1, 2}, note: "GPU 3 is left out: the NVIDIA driver crashed"},
		{name: "one hangs", faults: "uuid2=hang", indices: []int{0, 1, 3}, note: "GPU 2 is left out: the NVIDIA driver did not answer"},
		{name: "most hang", faults: "uuid1=hang uuid2=hang uuid3=hang", indices: []int{0}, note: "GPUs from 3 on are left out"},
		{name: "details unsupported", faults: "memory0=3 pci1=3", indices: []int{0, 1, 2, 3}},
		{name: "old driver", without: "nvmlDeviceGetName nvmlDeviceGetMemoryInfo nvmlDeviceGetPciInfo_v3 nvmlDeviceGetCudaComputeCapability nvmlSystemGetDriverVersion nvmlSystemGetCudaDriverVersion", indices: []int{0, 1, 2, 3}},
		{name: "no error texts", faults: "init=9", without: "nvmlErrorString", note: "NVML error 9"},
		{name: "no UUIDs", without: "nvmlDeviceGetUUID", note: "lacks nvmlDeviceGetUUID"},
		{name: "no init", without: "nvmlInit_v2", note: "lacks nvmlInit"},
	} {
		t.Run(c.name, func(t *testing.T) {
			driver, patience := whole, time.Minute
			if c.without != "" {
				driver = fakenvml.Build(t, strings.Fields(c.without)...)
			}
			if strings.Contains(c.faults, "hang") {
				patience = 1500 * time.Millisecond
			}
			driver.Install(t, fakenvml.Script{GPUs: 4, Faults: strings.Fields(c.faults)})
			gpus, _, notes := Discover(t.Context(), patience)
			var indices []int
			for _, g := range gpus {
				indices = append(indices, int(g.GetIndex()))
				if g.GetUuid() != fakenvml.UUID(int(g.GetIndex())) {
					t.Errorf("GPU %d is %s", g.GetIndex(), g.GetUuid())
				}
			}
			text := strings.Join(notes, "; ")
			if !slices.Equal(indices, c.indices) || !strings.Contains(text, c.note) || c.note == "" && text != "" {
				t.Errorf("got GPUs %v and notes %q, want %v and %q", indices, text, c.indices, c.note)
			}
		})
	}
}

func TestIndicesFollowThePCIBus(t *testing.T) {
	fakenvml.Build(t).Install(t, fakenvml.Script{GPUs: 2, ReversePCI: true})
	gpus, driver, notes := Discover(t.Context(), time.Minute)
	if len(gpus) != 2 || driver != (Driver{Version: "560.35.03", CUDA: 12060}) {
		t.Fatalf("got %v, %v, %q", gpus, driver, notes)
	}
	if g := gpus[0]; g.GetUuid() != fakenvml.UUID(1) || g.GetIndex() != 0 || g.GetModel() != fakenvml.Model ||
		g.GetMemoryMib() != fakenvml.MemoryMiB || g.GetCapability() != "9.0" || !g.GetHealthy() || g.GetSimulated() {
		t.Errorf("the first GPU is %v", g)
	}
}

func TestNoDriver(t *testing.T) {
	if _, err := os.Stat("/proc/driver/nvidia"); err == nil {
		t.Skip("this host has an NVIDIA driver")
	}
	gpus, _, notes := Discover(t.Context(), time.Minute)
	if len(gpus) != 0 || len(notes) != 1 || !strings.HasPrefix(notes[0], "no GPUs: the NVIDIA driver") {
		t.Errorf("got %v, %q", gpus, notes)
	}
}
