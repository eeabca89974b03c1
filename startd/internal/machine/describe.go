package machine

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// advertisedFlags are the processor's flags that jobs ask for.
var advertisedFlags = []string{"avx", "avx2", "avx512_vnni", "avx512dq", "avx512f", "sse4_1", "sse4_2", "ssse3"}

// Describe fills in what a job's requirements may ask about a machine whose scratch directories are
// in dir. What cannot be read stays empty.
func Describe(m *roostv1.Machine, dir string) {
	root := os.DirFS("/")
	m.Arch, m.CpuFlags = runtime.GOARCH, cpuFlags(root)
	m.Os, m.OsVersion = release(root)
	var disk unix.Statfs_t
	for unix.Statfs(dir, &disk) != nil && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir) // it is made when first needed
	}
	m.DiskKib = disk.Blocks * uint64(disk.Frsize) >> 10
}

func release(root fs.FS) (id, version string) {
	data, err := fs.ReadFile(root, "etc/os-release")
	if err != nil {
		data, _ = fs.ReadFile(root, "usr/lib/os-release")
	}
	for line := range strings.Lines(string(data)) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), "="); key {
		case "ID":
			id = strings.Trim(value, `"'`)
		case "VERSION_ID":
			version = strings.Trim(value, `"'`)
		}
	}
	return id, version
}

func cpuFlags(root fs.FS) []string {
	data, _ := fs.ReadFile(root, "proc/cpuinfo")
	for line := range strings.Lines(string(data)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "flags" {
			has := strings.Fields(value)
			return slices.DeleteFunc(slices.Clone(advertisedFlags), func(flag string) bool { return !slices.Contains(has, flag) })
		}
	}
	return nil
}
