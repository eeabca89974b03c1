package storage

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/test/internal/pool"
)

// disk is a small file system that holds a pool's state, and nothing else of the test's.
type disk struct {
	*pool.Pool
	t      *testing.T
	filler string
}

func smallDisk(t *testing.T) disk {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("only root can mount a small file system")
	}
	p := pool.New(t, pool.Options{GPUs: 1, CPUs: 4})
	mount := filepath.Join(p.Root, "disk")
	check(t, os.Mkdir(mount, 0o755))
	if err := unix.Mount("tmpfs", mount, "tmpfs", 0, "size=24m,mode=755"); err != nil {
		t.Skipf("cannot mount a tmpfs: %v", err)
	}
	p.State = filepath.Join(mount, "state")
	t.Cleanup(func() {
		defer func() { check(t, unix.Unmount(mount, unix.MNT_DETACH)) }()
		if _ = os.Remove(filepath.Join(mount, "filler")); t.Failed() {
			t.Log(p.Log())
		}
		p.Try("down", "--state", p.State)
	})
	return disk{p, t, filepath.Join(mount, "filler")}
}

// fill takes every free block, and may be repeated to take those freed since.
func (d disk) fill() {
	d.t.Helper()
	file, err := os.OpenFile(d.filler, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	check(d.t, err)
	defer file.Close()
	for block := make([]byte, 1<<16); err == nil; {
		_, err = file.Write(block)
	}
	if !errors.Is(err, unix.ENOSPC) {
		d.t.Fatal(err)
	}
}

func (d disk) free() {
	d.t.Helper()
	check(d.t, os.Remove(d.filler))
}

// gated submits a job that notes each run, and exits with status 7 once its gate is opened.
func (d disk) gated(gate string) string {
	d.t.Helper()
	id := d.Script(fmt.Sprintf("echo run >> %s.runs; until test -e %[1]s; do sleep 0.05; done; exit 7", gate))
	d.AwaitFile(gate + ".runs")
	return id
}

func (d disk) endedOnce(id, gate string) {
	d.t.Helper()
	if job := d.Await(id, "failed"); job.ExitCode == nil || *job.ExitCode != 7 || d.ReadFile(gate+".runs") != "run\n" {
		d.t.Errorf("the job is %+v, after %q", job, d.ReadFile(gate+".runs"))
	}
}

func (d disk) recovers() {
	d.t.Helper()
	d.free()
	pool.Eventually(d.t, "the warnings to end", func() bool {
		status := d.Try("status")
		return status.Code == 0 && !strings.Contains(status.Stdout+status.Stderr, "no space")
	})
	d.Run("run", "--", "echo", "working").Says("working")
}

func TestAFirstStartOnAFullDisk(t *testing.T) {
	d := smallDisk(t)
	d.fill()
	// Each try gets a little further, and must not trip over what the one before it left.
	for freed := int64(4096); ; freed += freed / 2 {
		up := d.TryUp(d.Flags()...)
		if up.Code == 0 {
			break
		}
		up.Exits(1).Says("no space left on device")
		pool.Eventually(t, "every process to exit", func() bool { return len(d.Processes()) == 0 })
		info, err := os.Stat(d.filler)
		check(t, err)
		check(t, os.Truncate(d.filler, info.Size()-freed))
	}
	d.recovers()
}

func TestAFullDiskRefusesNewWorkAndLetsOldWorkEnd(t *testing.T) {
	d := smallDisk(t)
	d.Up(d.Flags()...)
	early, late, doomed, evicted := d.gated("early"), d.gated("late"), d.gated("never"), d.gated("evicted")
	held := d.Submit("--hold", "--count", "2", "--", "true")
	d.fill()
	refuses := func() {
		t.Helper()
		d.Try("submit", "--", "true").Exits(1).Says("is full", d.State)
		d.Try("reserve", "--gpus", "1", "--at", "+2d", "--for", "1h").Exits(1).Says("is full")
		d.Run("status").Says("is full")
	}
	refuses()
	d.WriteFile("early", "")
	d.endedOnce(early, "early")
	d.Run("rm", doomed, held+".0")
	d.Await(doomed, "removed")

	d.Kill()
	d.WriteFile("late", "")
	d.fill()
	d.Up()
	d.endedOnce(late, "late")
	d.Down().Says("1 evicted job")
	d.fill()
	d.Up().Says("is full")
	refuses()
	if queue := d.Jobs("q"); len(queue) != 2 || queue[0].ID != evicted+".0" || queue[1].ID != held+".1" || len(d.Reservations()) > 0 {
		t.Errorf("the queue is %+v, and the reservations %+v", queue, d.Reservations())
	}

	d.recovers()
	d.WriteFile("evicted", "")
	d.Await(evicted, "failed")
	d.Down()
	d.Up()
	if past := d.Jobs("history"); len(past) != 6 {
		t.Errorf("the history is %+v", past)
	}
}

func TestAChangedPolicyThatCannotBeStoredFailsTheStart(t *testing.T) {
	d := smallDisk(t)
	d.Up(d.Flags()...)
	d.Down()
	d.fill()
	d.WriteFile(d.PolicyFile, "queue: easy\n")
	d.TryUp().Exits(1).Says("is full")
	d.free()
	d.Up()
	d.Run("policy", "show").Says("queue: easy")
}

func TestAQueueDoesNotUseUpTheRoomForRemovingIt(t *testing.T) {
	d := smallDisk(t)
	d.Up(d.Flags()...)
	array := d.Submit("--hold", "--count", "100000", "--output", "/dev/null", "--", "true")
	d.fill()
	d.Run("release", array)
	pool.Eventually(t, "starts to pause", func() bool {
		status := d.Run("status")
		return strings.Contains(status.Stdout+status.Stderr, "starting jobs is failing")
	})
	d.Run("rm", array)
	d.recovers()
}

func TestALogThatTakesNoWritesLosesNothing(t *testing.T) {
	d := smallDisk(t)
	d.Up(d.Flags()...)
	running, held := d.gated("gate"), d.Submit("--hold", "--", "true")
	d.fill()
	// Edits may use the room that is kept for ending work, so enough of them leave none.
	name, rename := "", renamer(t, d.Pool, 2)
	for i := 0; ; i++ {
		next := fmt.Sprintf("%0250d", i)
		if err := rename(next); err != nil {
			if !strings.Contains(err.Error(), "no space left on device") {
				t.Fatal(err)
			}
			break
		}
		name = next
	}
	d.WriteFile("gate", "")
	d.Run("q").Says(held + ".0")
	d.Down("--keep-jobs")
	d.fill()
	// Whether a start finds a free page in the log is chance, but it must not hang.
	if up := d.TryUp(); up.Code != 0 {
		up.Exits(1).Says("no space left on device")
		d.free()
		d.Up()
	} else {
		d.recovers()
	}
	d.endedOnce(running, "gate")
	if got := d.Job(held).Name; got != name {
		t.Errorf("the job is named %s, and the last edit that was acknowledged gave %s", got, name)
	}
}

func TestALeaderWithAFullDiskHandsOver(t *testing.T) {
	d := smallDisk(t)
	d.Found()
	other := d.Add("negotiator", "node2")
	d.Add("negotiator", "node3")
	d.AwaitVoters(3)
	d.fill()
	large := strings.Repeat("x", 120<<10)
	pool.Eventually(t, "another negotiator to lead", func() bool {
		if r := other.Try("submit", "--hold", "--", "echo", large); r.Code != 0 {
			r.Says("no space")
		}
		return other.Status().Leader != "node1"
	})
	other.Submit("--hold", "--", "echo", large)
}
