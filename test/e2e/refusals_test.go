package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
	"github.com/roost-sched/roost/test/internal/pool"
)

func TestAFailedLaunchNamesItsCause(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 1})
	u := p.AsOrSelf("nobody")
	u.WriteFile("notes.txt", "")
	u.WriteFile("results", "precious")
	for _, c := range []struct{ args, says []string }{
		{[]string{"--output", "results", "--", "no-such-program"}, []string{"not found", "no-such-program"}},
		{[]string{"--", "./notes.txt"}, []string{"not executable", "notes.txt"}},
		{[]string{"--output", "missing/out", "--", "touch", "ran"}, []string{"could not be written", "missing/out", "no such file"}},
		{[]string{"--output", u.Dir, "--", "touch", "ran"}, []string{"could not be written", "is a directory"}},
	} {
		var jobs []pool.Job
		u.Try(append([]string{"run", "--json", "--gpus", "1"}, c.args...)...).Exits(125).Says("warning").Decode(&jobs)
		job := jobs[0]
		if job.State != "failed" || job.ExitCode != nil || job.Attempts > 1 {
			t.Errorf("%v ended as %+v", c.args, job)
		}
		u.Run("show", job.ID).Says(c.says...)
	}
	equal(t, "the output of a missing program", u.ReadFile("results"), "precious")
	u.Run("run", "--gpus", "1", "--", "test", "!", "-e", "ran")
}

func TestASecondUpIsRefused(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 1})
	pid := p.Pid()
	p.TryUp("--fake-gpus", "3").Exits(1).Says("already running", fmt.Sprint(pid))
	p.Try("up", "--state", p.State).Exits(1).Says("already running")
	equal(t, "the daemon", p.Pid(), pid)
	p.Run("run", "--gpus", "1", "--", "true")
	p.Down()
	p.Up()
	equal(t, "GPUs", len(p.Status().Nodes[0].GPUs), 1)
}

func TestARefusedUpLeavesNothing(t *testing.T) {
	t.Parallel()
	p := pool.New(t, pool.Options{})
	long := p.Path(strings.Repeat("x", 100))
	p.Try("up", "--detach", "--state", long).Exits(1).Says("too long", "socket")
	p.TryUp("--policy", p.WriteFile("bad.yaml", "batch:\n  grase: 1s\n")).Exits(1).Says("bad.yaml", "line 2", "grace")
	for _, dir := range []string{long, p.State} {
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("%s was made", dir)
		}
	}
}

func TestImpossibleRequestsAreRefused(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 2, CPUs: 4})
	for request, cause := range map[string]string{
		"submit --gpus 3 -- true":                   "no node has 3 GPUs",
		"submit --cpus 5 -- true":                   "no node has 5 CPUs",
		"run --memory 1T -- true":                   "no node has 1 TiB",
		"submit --after 99 -- true":                 "no job 99",
		"submit --reservation r9 -- true":           "no reservation r9",
		"submit --count 1000001 -- true":            "the limit is 1,000,000",
		"reserve --gpus 3 --for 1h":                 "no node has 3 GPUs",
		"reserve --gpus 1 --for 1h --at 2020-01-01": "in the past",
	} {
		p.Try(strings.Fields(request)...).Exits(1).Says(cause)
	}
	p.Try("submit", "--time", "90", "--", "true").Exits(2).Says("90")
	p.Try("submit", p.WriteFile("huge.sub", "executable = /bin/true\nqueue 600000\nqueue 600000")).Exits(1).Says("1,000,000")
	equal(t, "reservations", len(p.Reservations()), 0)
	equal(t, "the first submission to be accepted", p.Script("true"), "1")
}

// The command line checks sizes itself, so only a bare client shows that the pool does.
func TestOversizedRequestsAreRefusedByThePool(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{})
	api := roostv1.NewRoostServiceClient(p.Dial())
	for cause, spec := range map[string]*roostv1.JobSpec{
		"1,000,000": {Count: 1_000_001, Launch: &roostv1.Launch{Dir: "/", Command: []string{"true"}}},
		"4 MiB":     {Launch: &roostv1.Launch{Dir: "/", Command: slices.Repeat([]string{strings.Repeat("x", 100_000)}, 43)}},
	} {
		_, err := api.Submit(t.Context(), &roostv1.SubmitRequest{Specs: []*roostv1.JobSpec{spec}})
		if status.Code(err) != codes.InvalidArgument || !strings.Contains(err.Error(), cause) {
			t.Errorf("want a refusal that names %s, got %v", cause, err)
		}
	}
	equal(t, "the first submission to be accepted", p.Script("true"), "1")
}
