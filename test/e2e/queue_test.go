package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestAnArray(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 2})
	id := p.Script(`echo "$ROOST_JOB_ID $ROOST_PROC"`, "--count", "5", "--gpus", "1", "--hold", "--output", "out.{cluster}.{proc}")
	p.Run("rm", id+".3")
	p.Run("release", id)
	p.Try("wait", id).Exits(125)
	for proc, want := range []string{"1.0 0\n", "1.1 1\n", "1.2 2\n", "", "1.4 4\n"} {
		equal(t, "output", p.ReadFile(fmt.Sprint("out.1.", proc)), want)
	}
	p.Run("history").Says("4 completed, 1 removed")
}

func TestQFoldsAnArrayAndSaysWhyItWaits(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 1})
	id := p.Submit("--count", "1003", "--gpus", "1", "--name", "sweep", "--", "sleep", "600")
	p.Await(id+".0", "running")
	listed := p.Run("q").Says("1,003 jobs: 1 running, 1,002 idle", "job 1.0 ("+p.Name+") holds 1 GPU")
	equal(t, "lines for the array", strings.Count(listed.Stdout, "sweep"), 1)
	equal(t, "jobs in JSON", len(p.Jobs("q")), 1003)
	p.Run("rm", "--all").Says("1,003 jobs")
}

func TestHoldEditAndRelease(t *testing.T) {
	t.Parallel()
	s := start(t, pool.Options{GPUs: 2})
	job := submit(s.User, `note "gpus=$CUDA_VISIBLE_DEVICES"; [ $ROOST_ATTEMPT = 2 ] || gate never`)
	first := s.awaitNote(job, 1, "gpus=")
	s.Try("edit", job, "--gpus", "2").Exits(1).Says("is running")
	s.Run("hold", job)
	s.Await(job, "held")
	s.awaitExit(first.pid)
	s.Try("edit", job, "--gpus", "3").Exits(1).Says("no node has 3 GPUs")
	s.Run("edit", job, "--gpus", "2", "--time", "90m", "--name", "edited", "--priority", "7")
	if got := s.Job(job); got.State != "held" || got.TimeLimitS != 5400 || got.Name != "edited" || got.Priority != 7 {
		t.Errorf("the edited job is %+v", got)
	}
	s.Run("release", job)
	s.Run("wait", job)
	s.awaitNote(job, 2, "gpus=0,1")
}

func TestWaitPassesOnTheFirstBadStatus(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{})
	good, bad, killed, never := p.Script("true"), p.Script("exit 3"), p.Script("kill -9 $$"), p.Script("true", "--hold")
	p.Run("wait", good)
	p.Try("wait", good, bad, killed).Exits(3)
	p.Try("wait", killed).Exits(137)
	p.Try("wait", p.Script("exit $((ROOST_PROC * 10))", "--count", "3")).Exits(10)
	p.Try("wait", never, "--timeout", "200ms").Exits(1).Says("timed out")
	waiting := p.Background("wait", never)
	p.Run("rm", never)
	waiting.Wait().Exits(125)
	p.Try("wait", "99").Exits(1).Says("no job 99")
}

func TestHistoryOutlastsTheDaemon(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{})
	p.Try("wait", p.Script("echo kept"), p.Script("exit 4"), p.Script("true")).Exits(4)
	before := p.Jobs("history")
	equal(t, "history", idsOf(before), []string{"1.0", "2.0", "3.0"})
	for _, stop := range []func(){p.Kill, func() { p.Down() }} {
		stop()
		p.Up()
		equal(t, "history after a restart", p.Jobs("history"), before)
	}
	equal(t, "failures", idsOf(p.Jobs("history", "--state", "failed")), []string{"2.0"})
	equal(t, "the last two", len(p.Jobs("history", "--last", "2")), 2)
	equal(t, "another user's", idsOf(p.Jobs("history", "--user", "sync")), nil)
	equal(t, "the queue", idsOf(p.Jobs("q")), nil)
	equal(t, "output", p.Run("logs", "1").Stdout, "kept\n")
	equal(t, "the next number", p.Script("true"), "4")
}

func TestASubmitFile(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 2})
	u := p.AsOrSelf("nobody").WithEnv("OUTER=leak")
	u.Script("true") // so that the file's cluster is not the 1 of a dry run
	u.WriteFile("train.sh", `echo "$1 $2 $(cat) $INNER ${OUTER-none} ${#CUDA_VISIBLE_DEVICES}"; echo oops >&2`)
	u.WriteFile("data", "input")
	id := u.Submit("rate=0.01", u.WriteFile("train.sub", `
executable     = /bin/sh
arguments      = train.sh $(Cluster).$(Process) $(rate)
environment    = "INNER=set"
input          = data
output         = out.$(Cluster).$(Process)
error          = err.$(Process)
request_gpus   = 1
request_cpus   = 2
request_memory = 2GB
queue 3
`))
	u.Run("wait", id)
	for proc := range 3 {
		equal(t, "output", u.ReadFile(fmt.Sprint("out.2.", proc)), fmt.Sprintf("2.%d 0.01 input set none 1\n", proc))
		equal(t, "errors", u.ReadFile(fmt.Sprint("err.", proc)), "oops\n")
	}
	if job := u.Job(id + ".2"); job.GPUs != 1 || job.CPUs != 2 || job.MemoryMiB != 2048 {
		t.Errorf("the job is %+v", job)
	}
}
