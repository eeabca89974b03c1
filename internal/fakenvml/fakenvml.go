// Package fakenvml builds a stand-in for NVIDIA's libnvidia-ml.so.1, so that tests without a GPU
// go through the real binding. The library reads its script from the environment.
package fakenvml

import (
	"bytes"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

//go:embed driver/nvml.c
var source []byte

// What every fake device reports.
const (
	Model     = "Fake H100"
	MemoryMiB = 81920
)

// UUID is that of the device with this NVML index.
func UUID(index int) string { return fmt.Sprintf("GPU-fa4e0000-0000-0000-0000-%012d", index) }

// Script says how the driver behaves.
type Script struct {
	GPUs int
	// Faults are "WHERE=WHAT". WHERE is init, count, or one of handle, uuid, name, memory, pci and load
	// followed by a device's index. WHAT is hang, crash or the number of an NVML error. For example,
	// "uuid2=15" makes the third device fall off the bus.
	Faults []string
	// ReversePCI makes NVML's order the opposite of the PCI bus's.
	ReversePCI bool
}

// Driver is the directory of a built library.
type Driver string

// Build compiles the library without the named functions, as an old driver would lack them. It
// skips the test if there is no C compiler.
func Build(t testing.TB, without ...string) Driver {
	t.Helper()
	if _, err := exec.LookPath("cc"); err != nil {
		t.Skip("the fake NVML library needs a C compiler")
	}
	dir := t.TempDir()
	args := []string{"-shared", "-fPIC", "-o", filepath.Join(dir, "libnvidia-ml.so.1")}
	for _, name := range without {
		args = append(args, "-D"+name+"=missing_"+name)
	}
	cc := exec.Command("cc", append(args, "-x", "c", "-")...)
	cc.Stdin = bytes.NewReader(source)
	if out, err := cc.CombinedOutput(); err != nil {
		t.Fatalf("building the fake NVML library: %v\n%s", err, out)
	}
	return Driver(dir)
}

// Env returns the variables that make a process load this driver and follow the script.
func (d Driver) Env(s Script) []string {
	return []string{
		"LD_LIBRARY_PATH=" + string(d),
		"FAKE_NVML_DIR=" + string(d),
		fmt.Sprint("FAKE_NVML_GPUS=", s.GPUs),
		"FAKE_NVML_FAULTS=," + strings.Join(s.Faults, ","),
		fmt.Sprint("FAKE_NVML_REVERSE_PCI=", s.ReversePCI),
	}
}

// SetLoad makes a device report a utilisation in percent from now on, or if that is negative fail
// with the NVML error of that size. A device starts at 0.
func (d Driver) SetLoad(t testing.TB, index, percent int) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(string(d), fmt.Sprint("load", index)), fmt.Append(nil, percent), 0o644); err != nil {
		t.Fatal(err)
	}
}

// Install sets Env in the test's own process, for its children to inherit.
func (d Driver) Install(t testing.TB, s Script) {
	t.Helper()
	for _, entry := range d.Env(s) {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
}
