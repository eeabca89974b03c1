// Package machine describes this machine, and measures the CPUs and memory that this process and its
// children may use.
package machine

import (
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// CPUs counts the CPUs in the affinity mask, or the whole ones in a cgroup's quota if fewer.
func CPUs() int { return limitCPUs(os.DirFS("/"), runtime.NumCPU()) }

// MemoryMiB returns the machine's memory, or a cgroup's limit if less.
func MemoryMiB() (uint64, error) {
	var info unix.Sysinfo_t
	if err := unix.Sysinfo(&info); err != nil {
		return 0, os.NewSyscallError("sysinfo", err)
	}
	return limitMemory(os.DirFS("/"), info.Totalram*uint64(info.Unit)) >> 20, nil
}

func limitCPUs(root fs.FS, cpus int) int {
	for _, dir := range cgroups(root, "cpu") {
		quota := numbers(root, dir, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
		if len(quota) == 2 && quota[1] > 0 {
			cpus = min(cpus, max(1, int(quota[0]/quota[1])))
		}
	}
	return cpus
}

func limitMemory(root fs.FS, bytes uint64) uint64 {
	for _, dir := range cgroups(root, "memory") {
		for _, limit := range numbers(root, dir, "memory.max", "memory.limit_in_bytes") {
			bytes = min(bytes, limit)
		}
	}
	return bytes
}

// numbers returns the numbers in those of the files that exist. "max" and "-1", which mean no
// limit, are left out.
func numbers(root fs.FS, dir string, files ...string) (values []uint64) {
	for _, file := range files {
		data, _ := fs.ReadFile(root, path.Join(dir, file))
		for field := range strings.FieldsSeq(string(data)) {
			if v, err := strconv.ParseUint(field, 10, 64); err == nil {
				values = append(values, v)
			}
		}
	}
	return values
}

// cgroups lists the directories whose limits bind this process: its own cgroup and the visible
// ancestors, in the v2 hierarchy and in the v1 hierarchy of the controller.
func cgroups(root fs.FS, controller string) (dirs []string) {
	lists := func(list string) bool { return slices.Contains(strings.Split(list, ","), controller) }
	own := map[string]string{} // by file system type
	memberships, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(memberships)) {
		switch f := strings.SplitN(strings.TrimSpace(line), ":", 3); {
		case len(f) < 3:
		case f[1] == "":
			own["cgroup2"] = f[2]
		case lists(f[1]):
			own["cgroup"] = f[2]
		}
	}
	mounts, _ := fs.ReadFile(root, "proc/self/mountinfo")
	for line := range strings.Lines(string(mounts)) {
		before, after, _ := strings.Cut(line, " - ")
		mount, kind := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(kind) < 3 || own[kind[0]] == "" || kind[0] == "cgroup" && !lists(kind[2]) {
			continue
		}
		// A container sees only a subtree, whose root is the mount's fourth field.
		below, ok := strings.CutPrefix(own[kind[0]]+"/", strings.TrimSuffix(mount[3], "/")+"/")
		for dir := path.Clean("/" + below); ok; dir = path.Dir(dir) {
			dirs = append(dirs, path.Join(".", mount[4], dir))
			ok = dir != "/"
		}
	}
	return dirs
}
