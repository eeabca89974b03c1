package cluster

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestWhatOneScheddTakesAnotherShowsAtOnce(t *testing.T) {
	t.Parallel()
	all := three(t, pool.Options{})
	doors := []*pool.Pool{all["node1"], all["node2"], all["node3"], all["node1"].Add("schedd", "door")}
	for i, in := range doors {
		id := in.Submit("--hold", "--", "true")
		if job := doors[(i+1)%len(doors)].Job(id); job.State != "held" {
			t.Errorf("what %s took is %s", in.Host, job.State)
		}
	}
}

func TestJobsAndReservationsOutliveTheLeader(t *testing.T) {
	t.Parallel()
	all := three(t, pool.Options{GPUs: 1})
	first := all["node1"]
	first.Script(untilReleased, "--gpus", "1", "--count", "3")
	for _, id := range []string{"1.0", "1.1", "1.2"} {
		first.AwaitFile("starts." + id)
	}
	booked := first.Reserve("--gpus", "1", "--at", "+2d", "--for", "1h")

	for _, end := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGKILL} {
		leader := all[first.Status().Leader]
		one, another := others(all, leader.Host)
		leader.End(leader.Pid(), end)
		id := one.Submit("--hold", "--", "true")
		if job := another.Job(id); job.State != "held" {
			t.Errorf("after %v, job %s is %s", end, id, job.State)
		}
		leader.Up()
		leader.AwaitVoters(3)
	}

	if list := first.Reservations(); len(list) != 1 || list[0] != booked {
		t.Errorf("the reservations are %+v, want %+v", list, booked)
	}
	first.WriteFile("release", "")
	first.Run("wait", "1")
	for _, id := range []string{"1.0", "1.1", "1.2"} {
		startedOnce(t, first, id)
	}
}

func TestAFrozenLeaderIsPassedOver(t *testing.T) {
	t.Parallel()
	all := three(t, pool.Options{})
	leader := all[all["node1"].Status().Leader]
	one, _ := others(all, leader.Host)
	pid := leader.Pid()
	if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	thaw := func() { _ = syscall.Kill(pid, syscall.SIGCONT) }
	t.Cleanup(thaw)
	id := one.Submit("--hold", "--", "true")
	thaw()
	if jobs := leader.Jobs("q"); len(jobs) != 1 || jobs[0].ID != id+".0" {
		t.Errorf("the old leader lists %+v", jobs)
	}
}

func TestHooksMissNothingAtAFailover(t *testing.T) {
	t.Parallel()
	all := three(t, pool.Options{})
	leader := all[all["node1"].Status().Leader]
	// The leader's hook hangs on job 2, so it is behind when the leader dies.
	hook := `#!/bin/sh
		test "$ROOST_EVENT_JOB" = 2.0 && mkdir "$SHARED/hung" && { while kill -0 $PPID; do sleep 0.05; done; exit; }
		echo "$ROOST_EVENT_JOB" >>"$SHARED/hooked"`
	for _, p := range all {
		p.Spawn("sh", "-ec", `umask 077; mkdir -p "$0/hooks"; echo "$1" >"$0/hooks/note"; chmod +x "$0/hooks/note"`, p.State, hook).Wait().Exits(0)
	}
	leader.Run("policy", "apply", leader.WriteFile("hooks.yaml", "hooks: [{events: [job-ended], command: note}]"))
	for range 5 {
		leader.Submit("--hold", "--", "true")
	}
	// No command is waited for while the hook hangs, since it would be given up in the end.
	next, _ := others(all, leader.Host)
	removal := next.Background("rm", "1", "2", "3", "4")
	pool.Eventually(t, "the hook to hang", func() bool { _, err := os.Stat(leader.Shared + "/hung"); return err == nil })
	leader.Kill()

	removal.Wait().Exits(0)
	next.Run("rm", "5")
	var got []string
	pool.Eventually(t, "the last event", func() bool {
		got = strings.Fields(next.ReadFile(next.Shared + "/hooked"))
		return slices.Contains(got, "5.0")
	})
	if want := []string{"1.0", "2.0", "3.0", "4.0", "5.0"}; !slices.Equal(slices.Compact(slices.Sorted(slices.Values(got))), want) {
		t.Errorf("the hooks heard of %v, want %v", got, want)
	}
}
