package condor

import (
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestHoldReleaseAndRemove(t *testing.T) {
	_, s := start(t, pool.Options{})
	s.submit(sleeper + "queue 3\n")
	s.submit(onHold + "queue 2\n")
	s.awaits("condor_q -af JobStatus", "2\n2\n2\n5\n5\n")

	s.prints("condor_hold 1.0", "Job 1.0 held\n")
	s.refuses("condor_hold 1.0", "Job 1.0 already held\n")
	s.refuses("condor_release 1.1", "Job 1.1 not held to be released\n")
	s.prints("condor_hold 1", "All jobs in cluster 1 have been held\n")
	s.refuses("condor_hold 1", "Couldn't find/hold all jobs in cluster 1\n")
	s.prints("condor_release 1 -constraint 'ProcId > 0'", "All jobs matching constraint ((ProcId > 0) && (ClusterId == 1)) have been released\n")
	s.awaits("condor_q -af JobStatus", "5\n2\n2\n5\n5\n")
	s.prints("condor_hold "+s.Name, "All jobs of user \""+s.Name+"\" have been held\n")

	s.refuses("condor_rm 99.0", "Job 99.0 not found\n")
	s.refuses("condor_rm 99", "Couldn't find/remove all jobs in cluster 99\n")
	s.refuses("condor_rm -forcex 2.0", "Job 2.0 not in `X' state")
	s.run("condor_rm -reason 'wrong input' 2.0 99.0").Says("Job 2.0 marked for removal\n", "Job 99.0 not found\n")
	s.prints("condor_history 2.0 -af JobStatus RemoveReason", "3 removed by "+s.Name+": wrong input\n")
	s.refuses("condor_rm 2.0", "Job 2.0 not found\n")
	s.run("condor_rm -forcex 2.0")

	s.refuses("condor_rm", "did not specify any jobs")
	s.refuses(`condor_rm ""`, "is empty")
	s.refuses("condor_rm -all 1", "-all does not go with")
	s.refuses("condor_rm 1.0 -constraint true", "-constraint does not go with")
	s.refuses("condor_rm -constraint 'Nope == 1'", "Couldn't find/remove")
	s.refuses("condor_rm -name schedd.elsewhere.invalid 1", "neither this machine nor")
	s.refuses(`condor_rm 1 -reason "$(printf %2000s)"`, "limit of 1024 bytes")
	s.prints("condor_q -af:j JobStatus", "1.0 5\n1.1 5\n1.2 5\n2.1 5\n")
	s.prints("condor_rm -all", "All jobs have been marked for removal\n")
	s.awaits("condor_q -af ProcId", "")
}

func TestAJobThatIsSlowToStopShowsItsFateAtOnce(t *testing.T) {
	p, s := start(t, pool.Options{Policy: "batch: {grace: 10m}\n"})
	p.Script(`trap '' TERM; echo up >up; until [ -e stop ]; do sleep 0.1; done`)
	s.AwaitFile("up")
	s.prints("condor_hold 1.0 && condor_q -af JobStatus HoldReasonCode && condor_release 1.0", "Job 1.0 held\n5 undefined\nJob 1.0 released\n")
	s.prints("condor_rm 1.0 && condor_q -af JobStatus", "Job 1.0 marked for removal\n3\n")
	forced := s.Spawn("/bin/sh", "-c", "condor_rm -forcex 1.0 && condor_q -af JobStatus")
	s.WriteFile("stop", "")
	if got := forced.Wait().Exits(0).Stdout; got != "Job 1.0 removed locally (remote state unknown)\n" {
		t.Errorf("-forcex and then condor_q printed %q", got)
	}
}

func TestAConstraintReachesMoreJobsThanOneRequestMayName(t *testing.T) {
	_, s := start(t, pool.Options{})
	s.submit(onHold + "queue 10005\n")
	s.run("condor_rm -constraint 'ProcId > 1'")
	s.prints("condor_q -af ProcId", "0\n1\n")
}
