package e2e

import (
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestRequirementsAndNodeValues(t *testing.T) {
	t.Parallel()
	p := pool.New(t, pool.Options{GPUs: 1})
	p.Up(append(p.Flags(), "--label", "Rack=7")...)
	p.Run("submit", "--require", `OpSys == "LINUX" && Rack > 7`, "--", "true").Says("waits until a node joins")
	p.Run("why", "1").Says("no node meets its requirement Rack > 7 (Rack is 7)")
	p.Run("edit", "1", "--require", "none")
	p.Run("wait", "1")
	p.Try("submit", "--require", "Rack >", "--", "true").Exits(2).Says("--require")

	p.Run("submit", p.WriteFile("job.sub", `
executable = /bin/echo
arguments = $$(Rack) $$([TARGET.Cpus * MY.Factor]) $$(Shelf:none) $$(CUDACapability)
+Factor = 3
request_cpus = 2
request_gpus = 1
gpus_minimum_capability = 7.5
requirements = Rack > Factor && ClusterId == $(Cluster)
output = out.$$(Rack)
queue
arguments = $$(Shelf)
queue
gpus_minimum_memory = 100 GB
queue
`))
	p.Run("wait", "2.0")
	equal(t, "output", p.Run("logs", "2.0").Stdout, "7 6 none 8.0\n")
	p.Await("2.1", "held")
	p.Run("show", "2.1").Says("$$(Shelf) has no value on node", "requirements = Rack > Factor && ClusterId == 2")
	p.Run("why", "2.2").Says("no node has 1 GPU with GlobalMemoryMb >= 102400 (GlobalMemoryMb is 81920)")
}

func TestTriggersFireByThemselves(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{})
	p.Run("submit", p.WriteFile("job.sub", `
executable = /bin/sh
arguments = "-c 'test $ROOST_ATTEMPT = 2 || exec sleep 1000'"
periodic_hold = NumJobStarts == 1 && RemoteWallClockTime > 0
periodic_hold_subcode = 42
periodic_release = HoldReasonSubCode == 42
leave_in_queue = JobStatus == 4
queue
`))
	p.Run("wait", "1")
	p.Kill()
	p.Up(p.Flags()...)
	if kept := p.Jobs("q"); len(kept) != 1 || kept[0].State != "completed" || kept[0].Attempts != 2 {
		t.Fatalf("the queue has %+v", kept)
	}
	p.Run("rm", "1")
	equal(t, "jobs in the queue", len(p.Jobs("q")), 0)
	equal(t, "state", p.Job("1.0").State, "completed")
}
