//go:build interop

package interop

import (
	"strings"
	"testing"
)

func TestHTCondorReadsTheLog(t *testing.T) {
	theirs := "CONDOR_CONFIG=ONLY_ENV " + conda(t, "htcondor") + "/"
	u := withCondor(t, "read_log.py")
	u.WriteFile("jobs.sub", `executable = /bin/sh
log = jobs.log
arguments = "-c 'exit 3'"
queue
arguments = "-c 'kill -9 $$'"
queue
arguments = "-c 'sleep 600'"
queue
`)
	sh(u, "condor_submit jobs.sub").Exits(0)
	sh(u, theirs+"condor_wait -wait 80 jobs.log 1.0").Exits(0).Says("All jobs done.")
	u.Await("1.2", "running")
	sh(u, "condor_hold 1.2").Exits(0)
	u.Await("1.2", "held")
	sh(u, theirs+"condor_wait -wait 1 jobs.log").Exits(1).Says("Time expired.")
	sh(u, "condor_release 1.2").Exits(0)
	u.Await("1.2", "running")
	sh(u, "condor_rm 1.2").Exits(0)
	sh(u, theirs+"condor_wait -wait 80 jobs.log").Exits(0).Says("All jobs done.")
	sh(u, theirs+"condor_check_userlogs jobs.log").Exits(0).Says("Log(s) are okay")

	got := map[string]string{}
	for line := range strings.Lines(sh(u, theirs+"python read_log.py jobs.log").Exits(0).Stdout) {
		id, event, _ := strings.Cut(strings.TrimSpace(line), " ")
		got[id] += event + "; "
	}
	for id, want := range map[string]string{
		"1.0": "SUBMIT; EXECUTE; JOB_TERMINATED ReturnValue=3; ",
		"1.1": "SUBMIT; EXECUTE; JOB_TERMINATED TerminatedBySignal=9; ",
		"1.2": "SUBMIT; EXECUTE; JOB_EVICTED; JOB_HELD HoldReasonCode=1; JOB_RELEASED; EXECUTE; JOB_EVICTED; JOB_ABORTED; ",
	} {
		if got[id] != want {
			t.Errorf("HTCondor reads job %s as %q, want %q\n%s", id, got[id], want, u.ReadFile("jobs.log"))
		}
	}
}
