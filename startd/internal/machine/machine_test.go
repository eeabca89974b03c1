package machine

import (
	"testing"
	"testing/fstest"
)

func TestCgroupLimits(t *testing.T) {
	for name, c := range map[string]struct {
		files  map[string]string
		cpus   int
		memory uint64
	}{
		"no cgroups": {cpus: 64, memory: 1 << 40},
		"v2, limited by an ancestor": {cpus: 2, memory: 4096, files: map[string]string{
			"proc/self/cgroup":             "0::/a/b\n",
			"proc/self/mountinfo":          "30 1 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n",
			"sys/fs/cgroup/a/b/cpu.max":    "max 100000\n",
			"sys/fs/cgroup/a/b/memory.max": "max\n",
			"sys/fs/cgroup/a/cpu.max":      "250000 100000\n",
			"sys/fs/cgroup/a/memory.max":   "4096\n",
		}},
		"v1, in a container": {cpus: 1, memory: 8192, files: map[string]string{
			"proc/self/cgroup": "4:memory:/docker/x\n2:cpu,cpuacct:/docker/x\n",
			"proc/self/mountinfo": "31 1 0:27 /docker/x /cg/memory rw - cgroup cgroup rw,memory\n" +
				"32 1 0:28 /docker/x /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n",
			"cg/memory/memory.limit_in_bytes": "8192\n",
			"cg/cpu/cpu.cfs_quota_us":         "50000\n",
			"cg/cpu/cpu.cfs_period_us":        "100000\n",
		}},
		"v1, unlimited": {cpus: 64, memory: 1 << 40, files: map[string]string{
			"proc/self/cgroup":         "2:cpu:/\n",
			"proc/self/mountinfo":      "32 1 0:28 / /cg/cpu rw - cgroup cgroup rw,cpu\n",
			"cg/cpu/cpu.cfs_quota_us":  "-1\n",
			"cg/cpu/cpu.cfs_period_us": "100000\n",
		}},
	} {
		root := fstest.MapFS{}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if cpus, memory := limitCPUs(root, 64), limitMemory(root, 1<<40); cpus != c.cpus || memory != c.memory {
			t.Errorf("%s: got %d CPUs and %d bytes, want %d and %d", name, cpus, memory, c.cpus, c.memory)
		}
	}
}
