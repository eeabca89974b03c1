package cluster

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

func pidIn(t *testing.T, p *pool.Pool, file string) int {
	t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(p.AwaitFile(file)))
	if err != nil {
		t.Fatal(err)
	}
	return pid
}

func TestDrainResumeAndRemove(t *testing.T) {
	t.Parallel()
	p := pool.New(t, pool.Options{}).Found("--no-jobs")
	worker := p.Add("startd", "worker")
	worker.Try("q").Exits(1).Says("joined as a startd").Omits("roost up")
	running := p.Script(untilReleased)
	p.AwaitFile("starts.1.0")
	p.Run("node", "drain", "worker", "--reason", "new driver")
	waiting := p.Submit("--", "true")
	p.Run("why", waiting).Says("node worker is drained")
	p.Reserve("--maintenance", "--node", "worker", "--at", "+2d", "--for", "1h")
	p.Run("node", "show", "worker").Says("new driver", running+".0")
	p.Try("node", "remove", "worker").Exits(1).Says("has 1 job", "--force")
	p.Try("node", "show", "wroker").Exits(1).Says("did you mean worker")

	emptied := p.Background("node", "drain", "worker", "--wait")
	p.WriteFile("release", "")
	emptied.Wait().Exits(0)
	if done, next := p.Job(running), p.Job(waiting); done.State != "completed" || next.State != "idle" {
		t.Errorf("the jobs are %s and %s", done.State, next.State)
	}
	p.Run("node", "resume", "worker")
	p.Run("wait", waiting)

	p.Run("node", "remove", "worker")
	p.Run("node", "list").Omits("worker")
	worker.Down()
	worker.TryUp().Exits(1).Says("was removed from the pool")
}

func TestALostNodesJobRunsAgainOnlyOnceItIsGone(t *testing.T) {
	t.Parallel()
	p := pool.New(t, pool.Options{Policy: "lease: 6s\nbatch: {grace: 1s}\n"}).Found("--no-jobs")
	lost := p.Add("startd", "lost")
	id := p.Script(`trap '' TERM; exec 9>lock; flock -n 9 || exit 7; echo $$ >"pid.$ROOST_ATTEMPT"; test "$ROOST_ATTEMPT" -gt 1 || exec sleep 1000`)
	pidIn(t, p, "pid.1")
	lost.Kill()
	p.Add("startd", "spare")
	p.AwaitNode("lost", "lost")
	p.Run("wait", id)
	if job := p.Job(id); job.Attempts != 2 || job.Placements[0].Node != "spare" {
		t.Errorf("the job is %+v", job)
	}

	lost.Up()
	p.AwaitNode("lost", "ready")
	var kinds []string
	for _, e := range p.Events() {
		kinds = append(kinds, e.Kind)
	}
	if at := slices.Index(kinds, "node-lost"); at < 0 || !slices.Contains(kinds[at:], "node-ready") {
		t.Errorf("the events are %v", kinds)
	}
}

func TestLimitsHoldOnANodeThatIsCutOff(t *testing.T) {
	t.Parallel()
	p := pool.New(t, pool.Options{GPUs: 2, Policy: "batch: {grace: 1s}\n"}).Found("--no-jobs")
	p.Add("startd", "worker")
	unlimited := p.Script(`echo $$ >unlimited; exec sleep 1000`)
	spared := pidIn(t, p, "unlimited")
	booked := p.Reserve("--gpus", "1", "--for", "10s")
	p.Script(`echo $$ >reserved; exec sleep 1000`, "--gpus", "1", "--reservation", booked.ID)
	limited := p.Script(`echo $$ >limited; exec sleep 1000`, "--time", "8s")
	doomed := []int{pidIn(t, p, "reserved"), pidIn(t, p, "limited")}
	p.Kill()
	pool.Eventually(t, "the limits to end their jobs", func() bool { return !slices.ContainsFunc(doomed, pool.Alive) })

	p.Up()
	if job := p.Await(limited, "failed"); !strings.Contains(job.Reason, "time limit") {
		t.Errorf("the reason is %q", job.Reason)
	}
	if job := p.Job(unlimited); !pool.Alive(spared) || job.State != "running" {
		t.Errorf("the job with no limit is %+v", job)
	}
}

func TestSessionsAndLogsRideThroughARollingRestart(t *testing.T) {
	t.Parallel()
	all := three(t, pool.Options{})
	p := all["node1"]
	worker := p.Add("startd", "worker")
	for name := range all {
		p.Run("node", "drain", name)
	}
	id := p.Script(`echo first; ` + untilReleased + `; echo last`)
	follower := all["node2"].Background("logs", "-f", id)
	follower.Await("first")
	term := remote(p.User, issue(p.User)).OnTerminal("shell")
	term.Expect("detaches")
	term.Type("kept=value; echo se''t\r")
	term.Expect("set\r\n")

	for _, machine := range []*pool.Pool{all["node1"], all["node2"], all["node3"], worker} {
		machine.Down("--keep-jobs")
		machine.Up()
		p.AwaitVoters(3)
	}

	again := all["node3"].OnTerminal("attach")
	again.Expect("set\r\n")
	again.Type("echo $kept\r")
	term.Expect("value\r\n")
	again.Type("exit 5\r")
	term.Wait().Exits(5)
	p.WriteFile("release", "")
	if got := follower.Wait().Exits(0).Stdout; got != "first\nlast\n" {
		t.Errorf("logs -f printed %q", got)
	}
	startedOnce(t, p, id+".0")
}

func TestANodeThatStartsNothingIsTakenOut(t *testing.T) {
	t.Parallel()
	p := pool.New(t, pool.Options{}).Found()
	broken := p.Add("startd", "broken")
	spool := filepath.Join(broken.State, "node", "spool")
	if err := os.RemoveAll(spool); err != nil {
		t.Fatal(err)
	}
	p.WriteFile(spool, "not a directory")
	id := p.Script(untilReleased, "--count", "32")
	p.AwaitNode("broken", "drained")
	p.Run("node", "show", "broken").Says("failed to start one job after another")
	p.WriteFile("release", "")
	p.Run("wait", id)
}

func TestANodeThatKillsJobsDoesNotEatTheQueue(t *testing.T) {
	t.Parallel()
	p := pool.New(t, pool.Options{GPUs: 1}).Found()
	p.Add("startd", "hole")
	var hole struct{ GPUs []struct{ UUID string } }
	p.JSON(&hole, "node", "show", "hole")
	job := `test "$ROOST_GPU_UUIDS" = ` + hole.GPUs[0].UUID + ` && exit 3; until test -e "$SHARED/release"; do sleep 0.05; done`
	barred := func(u *pool.User) func() bool {
		return func() bool {
			return strings.Contains(p.Run("status").Stdout, "hole takes no jobs for now of "+u.Name+": ")
		}
	}

	p.Script(job, "--gpus", "1", "--count", "100")
	pool.Eventually(t, "the node to be barred", barred(p.User))
	p.Run("node", "show", "hole").Says("hole: ready", "in a row failed there at once (exit status 3)")
	nobody := p.As("nobody")
	nobody.Script(job, "--gpus", "1", "--count", "100")
	pool.Eventually(t, "the node to be barred again", barred(nobody))

	p.WriteFile(p.Shared+"/release", "")
	p.AwaitNode("hole", "drained")
	if failed := slices.DeleteFunc(p.Jobs("history"), func(j pool.Job) bool { return j.State != "failed" }); len(failed) > 20 {
		t.Errorf("%d of 200 jobs failed", len(failed))
	}
}

func TestAMemberThatShutsDownGivesItsJobsBackAtOnce(t *testing.T) {
	t.Parallel()
	all := three(t, pool.Options{})
	first, last := all["node1"], all["node3"]
	for name := range all {
		first.Run("node", "drain", name)
	}
	worker := first.Add("startd", "worker")
	id := first.Script(`echo $$ >"pid.$ROOST_ATTEMPT"; test "$ROOST_ATTEMPT" = 3 || exec sleep 1000`)
	for i, next := range []*pool.Pool{first, last} {
		pidIn(t, first, "pid."+strconv.Itoa(i+1))
		first.Run("node", "resume", next.Host)
		worker.Down().Says("run again elsewhere")
		worker = next
	}
	last.Run("wait", id)
}
