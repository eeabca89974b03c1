package e2e

import (
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestRunPassesOnOutputAndStatus(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 1})
	got := p.AsOrSelf("nobody").Try("run", "--quiet", "--gpus", "1", "--", "sh", "-c", "echo out; echo err >&2; exit 7").Exits(7)
	if got.Stdout != "out\n" {
		t.Errorf("stdout is not the job's alone: %v", got)
	}
	got.Says("err\n")
}
