//go:build linux && cgo

package gpu

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/dl"
	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

const libraryName = "libnvidia-ml.so.1"

// required lists the functions that discovery needs, each under the names that go-nvml would call.
// Calling one that the driver lacks kills the process.
var required = [][]string{
	{"nvmlDeviceGetCount_v2", "nvmlDeviceGetCount"},
	{"nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetHandleByIndex"},
	{"nvmlDeviceGetUUID"},
}

func probe(first int, send func(answer)) {
	count, err := start()
	if err != nil {
		send(answer{Error: err.Error()})
		return
	}
	send(answer{Count: count, Driver: driver()})
	for i := first; i < count; i++ {
		send(describe(i))
	}
}

func start() (count int, err error) {
	// nvml.Init hides why the library does not load, and calls into it before LookupSymbol works.
	library := dl.New(libraryName, dl.RTLD_LAZY|dl.RTLD_GLOBAL)
	if err := library.Open(); err != nil {
		if strings.HasPrefix(err.Error(), libraryName+": cannot open shared object file") {
			return 0, fmt.Errorf("the NVIDIA driver is not installed (%s was not found)", libraryName)
		}
		return 0, fmt.Errorf("the NVIDIA driver's library does not load: %w", err)
	}
	if library.Lookup("nvmlInit_v2") != nil && library.Lookup("nvmlInit") != nil {
		return 0, fmt.Errorf("%s lacks nvmlInit", libraryName)
	}
	if ret := nvml.Init(); ret != nvml.SUCCESS {
		return 0, fmt.Errorf("the NVIDIA driver did not start: %s", explain(ret))
	}
	for _, names := range required {
		if !has(names...) {
			return 0, fmt.Errorf("%s lacks %s", libraryName, names[0])
		}
	}
	count, ret := nvml.DeviceGetCount()
	if ret != nvml.SUCCESS {
		return 0, fmt.Errorf("the NVIDIA driver cannot count its devices: %s", explain(ret))
	}
	return count, nil
}

// driver leaves out what it is not told.
func driver() (d Driver) {
	if has("nvmlSystemGetDriverVersion") {
		if version, ret := nvml.SystemGetDriverVersion(); ret == nvml.SUCCESS {
			d.Version = version
		}
	}
	if has("nvmlSystemGetCudaDriverVersion") {
		if version, ret := nvml.SystemGetCudaDriverVersion(); ret == nvml.SUCCESS {
			d.CUDA = uint32(version)
		}
	}
	return d
}

func describe(index int) (a answer) {
	// A detail that the device does not offer, or not to this user, is no fault of the device.
	check := func(ret nvml.Return) {
		if a.Error == "" && ret != nvml.SUCCESS && ret != nvml.ERROR_NOT_SUPPORTED && ret != nvml.ERROR_NO_PERMISSION {
			a.Error = explain(ret)
		}
	}
	device, ret := nvml.DeviceGetHandleByIndex(index)
	if ret == nvml.SUCCESS {
		a.UUID, ret = device.GetUUID()
	}
	if ret != nvml.SUCCESS {
		return answer{Error: explain(ret)}
	}
	if has("nvmlDeviceGetPciInfo_v3", "nvmlDeviceGetPciInfo_v2", "nvmlDeviceGetPciInfo") {
		if pci, ret := device.GetPciInfo(); ret == nvml.SUCCESS {
			a.PCI = fmt.Sprintf("%08x:%02x:%02x", pci.Domain, pci.Bus, pci.Device)
		}
	}
	if has("nvmlDeviceGetName") {
		a.Model, ret = device.GetName()
		check(ret)
	}
	if has("nvmlDeviceGetMemoryInfo") {
		memory, ret := device.GetMemoryInfo()
		a.MemoryMiB = memory.Total >> 20
		check(ret)
	}
	if has("nvmlDeviceGetCudaComputeCapability") {
		if major, minor, ret := device.GetCudaComputeCapability(); ret == nvml.SUCCESS {
			a.Capability = fmt.Sprintf("%d.%d", major, minor)
		}
	}
	return a
}

func watch(send func(reading) bool) {
	count, err := start()
	if err != nil || !has("nvmlDeviceGetUtilizationRates") {
		return
	}
	for {
		var r reading
		for i := range count {
			if device, ret := nvml.DeviceGetHandleByIndex(i); ret == nvml.SUCCESS && idle(device) {
				if uuid, ret := device.GetUUID(); ret == nvml.SUCCESS {
					r.Idle = append(r.Idle, uuid)
				}
			}
		}
		if !send(r) {
			return
		}
		time.Sleep(ReadEvery)
	}
}

// idle is true only on the driver's word. The rates leave out the video engines, which a device
// need not have, and are not offered at all in MIG mode.
func idle(device nvml.Device) bool {
	quiet := func(function string, read func() (uint32, uint32, nvml.Return)) bool {
		if !has(function) {
			return true
		}
		percent, _, ret := read()
		return ret == nvml.SUCCESS && percent == 0 || ret == nvml.ERROR_NOT_SUPPORTED
	}
	rates, ret := device.GetUtilizationRates()
	return ret == nvml.SUCCESS && rates.Gpu == 0 && rates.Memory == 0 &&
		quiet("nvmlDeviceGetEncoderUtilization", device.GetEncoderUtilization) &&
		quiet("nvmlDeviceGetDecoderUtilization", device.GetDecoderUtilization)
}

func has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return nvml.Extensions().LookupSymbol(name) == nil })
}

// explain is guarded because a Return's own Error method calls the driver.
func explain(ret nvml.Return) string {
	if !has("nvmlErrorString") {
		return fmt.Sprintf("NVML error %d", int32(ret))
	}
	return ret.Error()
}
