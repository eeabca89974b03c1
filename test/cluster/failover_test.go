package cluster

import (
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
