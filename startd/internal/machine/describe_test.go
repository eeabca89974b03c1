package machine

import (
	"slices"
	"testing"
	"testing/fstest"
)

func TestReleaseAndFlags(t *testing.T) {
	root := fstest.MapFS{
		"usr/lib/os-release": {Data: []byte("NAME=\"Rocky Linux\"\nID=\"rocky\"\nID_LIKE=rhel\nVERSION_ID='9.4'\n")},
		"proc/cpuinfo":       {Data: []byte("processor\t: 0\nvmx flags\t: avx\nflags\t\t: fpu ssse3 avx2 avx512fp16\n")},
	}
	if id, version := release(root); id != "rocky" || version != "9.4" {
		t.Errorf("the release is %q %q", id, version)
	}
	if flags := cpuFlags(root); !slices.Equal(flags, []string{"avx2", "ssse3"}) {
		t.Errorf("the flags are %q", flags)
	}
}
