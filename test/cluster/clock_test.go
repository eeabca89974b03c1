package cluster

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestASkewedClockBreaksNoLease(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	p := pool.New(t, pool.Options{}).Found("--no-jobs")
	worker := p.Machine("worker")
	setClock := worker.FakeClock(-3650 * day)
	worker.TryJoin(p.Invite("startd")).Exits(0)
	if log, year := p.ReadFile(filepath.Join(worker.State, "roost.log")), fmt.Sprint(time.Now().Add(-3650*day).Year(), "-"); !strings.Contains(log, year) {
		t.Fatalf("the node's clock is not in the past:\n%s", log)
	}

	// No step ends a lease or a time limit early, and a node that is behind can connect again.
	id := p.Script(`echo $$ >"pid.$ROOST_ATTEMPT"; test "$ROOST_ATTEMPT" = 2 || exec sleep 1000`, "--time", "1h")
	pid := pidIn(t, p, "pid.1")
	reconnect := func() {
		p.Kill()
		p.Up()
		p.Run("run", "--", "true")
	}
	for _, skew := range []time.Duration{200 * day, -30 * day} {
		setClock(skew)
		reconnect()
		if job := p.Job(id); !pool.Alive(pid) || job.State != "running" || job.Attempts != 1 {
			t.Fatalf("with the node's clock off by %v, the job is %+v", skew, job)
		}
	}

	// Nor does a step back keep a lease from ending.
	p.Run("policy", "apply", p.WriteFile("short.yaml", "lease: 5s\nbatch: {grace: 1s}\n"))
	reconnect()
	p.Kill()
	setClock(-60 * day)
	pool.Eventually(t, "the lease to end the job", func() bool { return !pool.Alive(pid) })
	p.Up()
	job := p.Await(id, "completed")
	if job.Attempts != 2 || time.Since(job.EndedAt).Abs() > time.Hour {
		t.Errorf("the job is %+v", job)
	}
}
