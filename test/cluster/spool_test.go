package cluster

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/roost-sched/roost/client"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
	"github.com/roost-sched/roost/test/internal/pool"
)

func awaitNoSpool(t *testing.T, p *pool.Pool) {
	t.Helper()
	pool.Eventually(t, "the spools to be removed", func() bool {
		left, err := os.ReadDir(filepath.Join(p.State, "spool"))
		return err == nil && len(left) == 0
	})
}

func TestATokensFilesWaitInASpool(t *testing.T) {
	t.Parallel()
	p := pool.New(t, pool.Options{}).Found()
	owner := p.AsOrSelf("nobody")
	laptop := remote(owner, issue(owner))
	shell(laptop, "mkdir data copy; echo 0 >data/0; echo 1 >data/1")
	laptop.Run("run", "--transfer-in", "data", "--transfer-out", "sum", "--", "sh", "-c", "cat data/* >sum")
	wantFiles(t, laptop, map[string]string{"sum": "0\n1\n"})
	laptop.Try("run", "--transfer-out", "half", "--", "sh", "-c", "echo half >half; exit 3").Exits(3)
	wantFiles(t, laptop, map[string]string{"half": "half\n"})

	// Its second attempt finds what the first delivered, although nobody has fetched that.
	id := laptop.Script(`mkdir -p out; cat data/* >>out/$ROOST_PROC; test $ROOST_ATTEMPT = 2`,
		"--hold", "--count", "2", "--retries", "1", "--retry-delay", "1s", "--transfer-in", "data/{proc}", "--transfer-out", "out/{proc}")
	shell(laptop, "rm -r data")
	laptop.Run("fetch", id).Says("2 jobs not ended yet")
	p.Down()
	p.Up()
	laptop.Run("release", id)
	laptop.Run("wait", id)
	wantFiles(t, laptop, map[string]string{"out/0": ""})
	if owner != p.User {
		p.Try("fetch", id).Exits(1).Says("only nobody can fetch")
	}
	laptop.Try("fetch", "--dir", "absent", id).Exits(1).Says("cannot fetch into", "no such file")
	laptop.Run("fetch", "--dir", "copy", id+".1").Says("Fetched 1 file.")
	laptop.Run("fetch", id).Says("Fetched 1 file.")
	wantFiles(t, laptop, map[string]string{"out/0": "0\n0\n", "out/1": "", "copy/out/1": "1\n1\n"})
	awaitNoSpool(t, p)
	laptop.Run("fetch", id).Says("No outputs wait")

	laptop.Try("submit", "--transfer-in", "absent", "--", "true").Exits(1).Says("an input could not be read", "absent: no such file")
	laptop.Try("fetch", laptop.Submit("--", "true")).Exits(1).Says("has nothing to fetch")
}

func TestAStagedJobThatCameWithAToken(t *testing.T) {
	t.Parallel()
	p := pool.New(t, pool.Options{}).Found()
	other := p.Add("schedd", "other")
	shell(p.User, "mkdir run; echo input >up; echo 'cat up; echo warning >&2; echo m >m; mkdir d; echo f >d/f' >job")
	c, err := client.Dial(t.Context(), other.Listen, client.WithToken(issue(p.User)))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	req := &roostv1.SubmitRequest{Specs: []*roostv1.JobSpec{{Launch: &roostv1.Launch{
		Command: []string{p.Path("job")}, Dir: p.Path("run"), Stdout: "out", Stderr: p.Path("err"), StagingMode: roostv1.StagingMode_STAGING_MODE_ALWAYS,
		Staging: &roostv1.Staging{Inputs: []string{"../up"}, Outputs: []string{"m", "d/"}, OutputsNamed: true, Remaps: map[string]string{"m": "../moved"}},
	}}}}
	if _, err := c.RoostServiceClient.Submit(t.Context(), req); err == nil {
		t.Error("a submission was taken without its inputs")
	}
	queued, err := c.Submit(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	id := strconv.FormatUint(queued.Cluster, 10)
	p.Run("wait", id)
	wantListing(t, p.Path("run"))
	p.Run("show", id).Says("Spooled on", "other")
	p.Run("fetch", id).Says("Fetched 4 files.") // through another member than the one that keeps them
	wantFiles(t, p.User, map[string]string{"run/out": "input\n", "err": "warning\n", "moved": "m\n", "run/f": "f\n"})
	awaitNoSpool(t, other)
}

func TestAnUploadOutlivesARestartInItsMiddle(t *testing.T) {
	t.Parallel()
	p := pool.New(t, pool.Options{}).Found()
	laptop := remote(p.User, issue(p.User))
	if err := os.Truncate(p.WriteFile("in", "head"), 64<<20); err != nil {
		t.Fatal(err)
	}
	run := laptop.Background("run", "--transfer-in", "in", "--", "cmp", "in", p.Path("in"))
	awaitPart(t, filepath.Join(p.State, "spool", "*", "in"), 2<<20)
	p.Kill()
	p.Up()
	run.Wait().Exits(0)
}

func TestASpoolKeepsTheCheckpointsAndStreamsOfEveryRank(t *testing.T) {
	t.Parallel()
	p := pool.New(t, pool.Options{}).Found()
	p.Add("startd", "node2")
	laptop := remote(p.User, issue(p.User))
	p.WriteFile("job", `#!/bin/sh
echo "rank $RANK found $(cat step 2>/dev/null)"; touch "$SHARED/began.$RANK"
test -e step && { echo work >reslut; exit; }
test $RANK = 0 || exec sleep 1000
until test -e "$SHARED/began.1"; do sleep 0.05; done; echo 7 >step; exit 85`)
	id := laptop.Submit("--nodes", "2", p.WriteFile("job.sub", `executable = job
should_transfer_files = YES
checkpoint_exit_code = 85
transfer_checkpoint_files = step
transfer_output_files = result
output = out
queue
`))
	laptop.Await(id, "held")
	laptop.Run("fetch", id).Says("1 job not ended yet")
	wantFiles(t, laptop, map[string]string{
		"out": "rank 0 found \nrank 0 found 7\n", "out.1": "rank 1 found \nrank 1 found 7\n", "roost-rescued-" + id + ".0/reslut": "work\n",
	})
}
