//go:build interop

package interop

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

// conda returns the bin directory of an environment that install.sh made.
func conda(t *testing.T, name string) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	dir := filepath.Join(cmp.Or(os.Getenv("ROOST_INTEROP"), filepath.Join(cache, "roost-interop")), name)
	if err == nil {
		_, err = os.Stat(filepath.Join(dir, "complete"))
	}
	if err != nil {
		t.Fatalf("%v; `make interop` installs %s", err, name)
	}
	return filepath.Join(dir, "bin")
}

// withCondor starts a pool, and returns a user who has the condor_* commands, some more directories on
// the PATH, and a copy of a file from testdata.
func withCondor(t *testing.T, file string, path ...string) *pool.User {
	t.Helper()
	p := pool.Start(t, pool.Options{GPUs: 2})
	text, err := os.ReadFile(filepath.Join("testdata", file))
	if err != nil {
		t.Fatal(err)
	}
	p.WriteFile(file, string(text))
	return p.WithPath(append([]string{p.CondorLinks()}, path...)...)
}

func sh(u *pool.User, line string) pool.Result { return u.Spawn("/bin/sh", "-c", line).Wait() }

// place returns a job's id and GPU, as its tasks report them.
func place(u *pool.User, id string) string { return id + "=" + u.Job(id).Placements[0].GPUUUIDs[0] }

func awaitEmptyQueue(t *testing.T, u *pool.User) {
	t.Helper()
	pool.Eventually(t, "the queue to empty", func() bool { return sh(u, "condor_q -af ClusterId").Exits(0).Stdout == "" })
}

func TestDask(t *testing.T) {
	u := withCondor(t, "dask_tasks.py", conda(t, "dask"))
	ran := sh(u, "python dask_tasks.py").Exits(0)
	ran.Says("sum 328350\n", "workers "+place(u, "1.0")+" "+place(u, "2.0")+"\n")
	awaitEmptyQueue(t, u)
	if job := u.Job("1.0"); job.MemoryMiB != 1024 || job.CPUs != 1 {
		t.Errorf("the worker's job is %+v", job)
	}
	if log := u.ReadFile("logs/worker-1.0.err"); !strings.Contains(log, "Start worker") {
		t.Errorf("the worker logged %q", log)
	}
}

func TestParsl(t *testing.T) {
	u := withCondor(t, "parsl_tasks.py", conda(t, "parsl"))
	ran := sh(u, "python parsl_tasks.py").Exits(0)
	ran.Says("sum 328350\n", "worker "+place(u, "1.0")+"\n", "status RUNNING\n", "cancelled True\n")
	u.Await("1.0", "removed")
	awaitEmptyQueue(t, u)
}

func TestSnakemake(t *testing.T) {
	installed(t, "snakemake")
	u := withCondor(t, "Snakefile")
	u.WriteFile("submit", `printf 'executable = %s\ngetenv = true\nqueue\n' "$1" | condor_submit -terse | cut -d' ' -f1`)
	sh(u, "snakemake -j2 --scheduler greedy --cluster 'sh submit' --cluster-cancel condor_rm").Exits(0)
	if got := u.ReadFile("both.txt"); !regexp.MustCompile(`^part 1 in [12]\.0\npart 2 in [12]\.0\njoined in 3\.0\n$`).MatchString(got) {
		t.Errorf("the workflow made %q", got)
	}
	u.Run("wait", "1", "2", "3")
}

func TestLaw(t *testing.T) {
	u := withCondor(t, "law_tasks.py", conda(t, "law"))
	u = u.WithEnv("PYTHONPATH="+u.Dir, "RESULTS="+u.Path("results"))
	sh(u, "law run law_tasks.Squares --workflow htcondor --local-scheduler --poll-interval 1s").Exits(0).Says("finished: 2")
	var squares []string
	for _, job := range u.Jobs("history") {
		if job.State != "completed" {
			t.Errorf("law's job ended as %+v", job)
		}
		for branch := range 2 {
			if square, ok := strings.CutSuffix(u.ReadFile(fmt.Sprint("results/square", branch)), " in "+job.ID); ok {
				squares = append(squares, square)
			}
		}
	}
	if !slices.Equal(squares, []string{"9", "16"}) {
		t.Errorf("the jobs computed %v", squares)
	}
}
