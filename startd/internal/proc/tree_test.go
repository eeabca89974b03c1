package proc

import (
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"
)

func TestBothTreesFindAFamily(t *testing.T) {
	cmd := exec.Command("sh", "-c", "sleep 60 & (sleep 60 & wait) & wait")
	cmd.Env = []string{"PATH=/usr/bin:/bin", "COLOUR=green"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	}()
	pids := func(tree *Tree) (pids []int) {
		for _, p := range tree.Family(cmd.Process.Pid) {
			pids = append(pids, p.PID)
		}
		slices.Sort(pids)
		return pids
	}
	for deadline := time.Now().Add(20 * time.Second); len(pids(NewTree())) != 4; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the family is %v, want 4 processes", pids(NewTree()))
		}
	}
	if fast, plain := pids(NewTree()), pids(&Tree{scan: true}); !slices.Equal(fast, plain) {
		t.Errorf("the children files give %v, and a scan %v", fast, plain)
	}

	p, err := Read(cmd.Process.Pid)
	if err != nil || p.Session != p.PID || !p.Execed || p.Getenv("COLOUR") != "green" || p.UID() != syscall.Getuid() {
		t.Errorf("read %+v, %v", p, err)
	}
	reused := ID{PID: p.PID, Start: p.Start - 1}
	if err := reused.Signal(syscall.SIGKILL); err != nil || reused.Alive() || !p.Alive() {
		t.Errorf("an earlier holder of the id was confused with the process: %v", err)
	}
}
