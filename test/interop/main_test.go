//go:build interop

package interop

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestMain(m *testing.M) { pool.Main(m) }

// installed returns the path of a program from Debian, which is on the PATH.
func installed(t *testing.T, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		t.Fatalf("%v; `make interop` installs it", err)
	}
	return path
}

// trixie returns the Debian 13 chroot, which has HTCondor, blahpd and ARC 7.
func trixie(t *testing.T) string {
	t.Helper()
	root := cmp.Or(os.Getenv("PEERS_ROOT"), "/opt/peers/trixie")
	if _, err := os.Stat(filepath.Join(root, "usr/sbin/condor_master")); err != nil {
		t.Fatalf("%v; `make interop` builds that chroot", err)
	}
	return root
}
