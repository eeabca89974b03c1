package demo

import (
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestMain(m *testing.M) { pool.Main(m) }

// start runs a copy of the script, since the checkout may be closed to other users. The pool only
// lends its user and its eye for processes: the demo's own inherit its environment.
func start(t *testing.T) (*pool.Pool, *pool.Running) {
	t.Parallel()
	script, err := os.ReadFile(filepath.Join(pool.Root(t), "test", "demo.sh"))
	if err != nil {
		t.Fatal(err)
	}
	p := pool.New(t, pool.Options{})
	user := p.AsOrSelf("nobody")
	return p, user.Spawn("sh", user.WriteFile("demo.sh", string(script)), pool.Binary(t))
}

func leftNothing(t *testing.T, p *pool.Pool, r pool.Result) {
	t.Helper()
	dir := regexp.MustCompile(`/tmp/roost-demo\.\w+`).FindString(r.Stdout)
	if _, err := os.Stat(dir); dir == "" || err == nil {
		t.Errorf("its directory %q is left, after %v", dir, r)
	}
	if left := p.Processes(); len(left) > 0 {
		t.Errorf("processes are left: %v", left)
	}
}

func TestTheDemoRunsToItsEnd(t *testing.T) {
	p, demo := start(t)
	leftNothing(t, p, demo.Wait().Exits(0).Says("backfilled and handed over", "job 2.0 has CUDA_VISIBLE_DEVICES=0"))
}

func TestAnInterruptedDemoCleansUp(t *testing.T) {
	p, demo := start(t)
	demo.Await("roost why")
	demo.Signal(syscall.SIGINT)
	leftNothing(t, p, demo.Wait().Exits(130))
}
