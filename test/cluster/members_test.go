package cluster

import (
	"os"
	"strings"
	"testing"

	"github.com/roost-sched/roost/test/internal/loopback"
	"github.com/roost-sched/roost/test/internal/pool"
)

func TestABoxBecomesAClusterUnderARunningJob(t *testing.T) {
	t.Parallel()
	p := pool.New(t, pool.Options{GPUs: 1})
	p.Up(append(p.Flags(), "--name", "node1")...)
	id := p.Script(untilReleased, "--gpus", "1")
	p.AwaitFile("starts.1.0")
	p.Try("invite", "--role", "startd").Exits(1).Says("--listen")

	p.Down("--keep-jobs")
	p.Up("--listen", loopback.NewAddress())
	p.Add("startd", "node2")
	p.Run("run", "--gpus", "1", "--", "echo", "from afar").Says("from afar")
	if on := p.Job("2").Placements[0].Node; on != "node2" {
		t.Errorf("the second job ran on %s", on)
	}
	p.WriteFile("release", "")
	p.Run("wait", id)
	startedOnce(t, p, "1.0")
}

func TestHandOverAndReplaceANegotiator(t *testing.T) {
	t.Parallel()
	all := three(t, pool.Options{})
	first, second := all["node1"], all["node2"]
	id := first.Submit("--hold", "--", "true")
	first.Run("negotiator", "handover", "node2").Says("node2")
	first.Try("negotiator", "handover", "node9").Exits(1).Says("node9")

	first.Kill()
	second.Run("negotiator", "remove", "node1")
	second.Run("negotiator", "list").Says("2 of 2").Omits("node1")
	first.TryUp().Exits(1).Says("was removed from the pool")

	first.Down()
	if err := os.RemoveAll(first.State); err != nil {
		t.Fatal(err)
	}
	first.TryJoin(second.Invite("negotiator"), "--listen", first.Listen).Exits(0)
	second.AwaitVoters(3)
	second.Run("negotiator", "handover", "node1")
	second.Kill()
	if job := first.Job(id); job.State != "held" {
		t.Errorf("on the new node1, the job is %s", job.State)
	}
}

func TestTheLeaderCanBeRemoved(t *testing.T) {
	t.Parallel()
	all := three(t, pool.Options{})
	leader := all["node1"].Status().Leader
	one, another := others(all, leader)
	one.Run("negotiator", "remove", leader)
	another.Run("run", "--", "true")
	if members := another.Members(); len(members) != 2 {
		t.Errorf("the members are %+v", members)
	}
}

func TestFiveNegotiatorsCanLoseTwo(t *testing.T) {
	t.Parallel()
	all := three(t, pool.Options{})
	all["node1"].Add("negotiator", "node4", "--no-jobs")
	last := all["node1"].Add("negotiator", "node5", "--no-jobs")
	last.AwaitVoters(5)
	last.Run("negotiator", "list").Says("can lose 2")
	last.Run("node", "list").Says("node3").Omits("node4")
	all["node1"].Kill()
	all["node2"].Kill()
	last.Run("run", "--", "true")
}

func TestRecoverFromALostQuorum(t *testing.T) {
	t.Parallel()
	all := three(t, pool.Options{})
	first := all["node1"]
	worker := first.Add("startd", "worker")
	first.Run("run", "--", "true")
	waiting := first.Submit("--after", first.Submit("--hold", "--", "true"), "--", "true")
	booked := first.Reserve("--maintenance", "--node", "node1", "--at", "+2d", "--for", "1h")
	all["node2"].Kill()
	all["node3"].Kill()

	recovery := []string{"negotiator", "recover", "--state", first.State}
	first.Try(recovery...).Exits(2).Says("splits the pool")
	recovery = append(recovery, "--others-are-gone")
	first.Try(recovery...).Exits(1).Says("running")
	first.Down("--keep-jobs")
	first.Run(recovery...).Says("held")
	first.Up()

	if members := first.Members(); len(members) != 1 {
		t.Errorf("the members are %+v", members)
	}
	if done, held := first.Job("1"), first.Job(waiting); done.State != "completed" || held.State != "held" {
		t.Errorf("the jobs are %s and %s", done.State, held.State)
	}
	if list := first.Reservations(); len(list) != 1 || list[0].ID != booked.ID {
		t.Errorf("the reservations are %+v", list)
	}
	first.Run("node", "drain", "node1")
	if job := first.Await(first.Submit("--", "true"), "completed"); job.Placements[0].Node != worker.Host {
		t.Errorf("the last job is %+v", job)
	}
}

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	p := pool.New(t, pool.Options{GPUs: 1, Policy: "batch: {grace: 1s}\ntimezone: Asia/Tokyo\n"}).Found("--no-jobs")
	p.Add("startd", "worker")
	p.Run("run", "--", "echo", "kept on the node")
	waiting := p.Submit("--hold", "--name", "später", "--env", "K=v", "--", "sh", "-c", `test "$K" = v`)
	booked := p.Reserve("--gpus", "1", "--at", "+2d", "--for", "1h")
	token := issue(p.User)
	p.Run("backup", "pool.backup")
	if info, err := os.Stat(p.Path("pool.backup")); err != nil || info.Mode() != 0o600 {
		t.Errorf("the backup is %v, %v", info, err)
	}
	later := p.Submit("--hold", "--", "true")
	p.Kill()

	spare := p.Machine("spare")
	restore := func(file string) pool.Result {
		return spare.Try("restore", file, "--state", spare.State, "--name", "spare", "--listen", p.Listen, "--no-jobs")
	}
	whole := p.ReadFile("pool.backup")
	flipped := []byte(whole)
	flipped[len(flipped)/2] ^= 1
	for _, bad := range []string{"", "text\n", whole[:len(whole)-1], string(flipped)} {
		restore(p.WriteFile("bad.backup", bad)).Exits(1).Says("cannot restore")
	}
	restore("pool.backup").Exits(0)
	restore("pool.backup").Exits(1).Says(spare.State)
	spare.Up()

	if list := spare.Reservations(); len(list) != 1 || !list[0].Start.Equal(booked.Start) {
		t.Errorf("the reservations are %+v", list)
	}
	spare.Run("policy", "show").Says("Asia/Tokyo")
	spare.Run("release", waiting)
	spare.Run("wait", waiting)
	spare.Run("logs", "1").Says("kept on the node")
	if next := spare.Submit("--hold", "--", "true"); next == later {
		t.Errorf("the number %s is given out twice", next)
	}
	remote(spare.User, token).Try("q").Exits(1).Says("revoked")
}

func startedOnce(t *testing.T, p *pool.Pool, id string) {
	t.Helper()
	if starts := strings.Fields(p.ReadFile("starts." + id)); len(starts) != 1 {
		t.Errorf("job %s started %d times", id, len(starts))
	}
}
