package condor

import (
	"strings"
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

// These make the calls that workflow tools make. test/interop runs the tools themselves.

func TestWaitingOnTheLogAtOnce(t *testing.T) {
	_, s := start(t, pool.Options{})
	s.WriteFile("a.sub", "executable = /bin/echo\narguments = $(Process)\noutput = out.$(Process)\nlog = a.log\nqueue 2\n")
	s.prints("condor_submit -terse a.sub && condor_wait a.log && cat out.0 out.1", "1.0 - 1.1\nAll jobs done.\n0\n1\n")
}

// Parsl keeps a job's last state if condor_q lacks it, and judges a cancel by -forcex alone.
func TestJobsLeftInTheQueue(t *testing.T) {
	_, s := start(t, pool.Options{})
	s.submit("leave_in_queue = TRUE\nexecutable = /bin/true\nqueue\n" + sleeper + "queue\nhold = true\nqueue\n")
	s.awaits("condor_q 1.0 1.1 1.2 -af:jr JobStatus", "1.0 4\n1.1 2\n1.2 5\n")
	s.refuses("condor_rm -forcex 1.0", "not in `X' state")
	s.refuses("condor_hold 1.0", "already completed")
	s.run("condor_rm 1.0 1.1 1.2")
	s.prints("condor_q -af:jr JobStatus", "1.1 3\n1.2 3\n")
	s.run("condor_rm -forcex 1.0 1.1").Omits("not ")
	s.prints("condor_q -af ProcId", "2\n")
	s.prints("condor_rm -forcex -all", "All jobs have been removed locally (remote state unknown)\n")
	s.prints("condor_q -af ProcId; condor_history -af:j JobStatus | sort", "1.0 4\n1.1 3\n1.2 3\n")
}

// Nextflow reads a job's state as the sixth word of its line, up to the first blank line.
func TestNextflowsCalls(t *testing.T) {
	p, s := start(t, pool.Options{})
	s.WriteFile(".command.run", "#!/bin/sh\nsleep 600\n")
	s.WriteFile(".command.condor", `universe = vanilla
executable = .command.run
log = .condor.log
getenv = true
request_cpus = 2
machine_count = 1
request_memory = 2 GB
request_disk = 100 MB
periodic_remove = (RemoteWallClockTime - CumulativeSuspensionTime) > 3600
queue
`)
	s.prints("chmod +x .command.run && condor_submit --terse .command.condor", "1.0 - 1.0\n")
	p.Await("1.0", "running")
	_, rows, _ := strings.Cut(s.run("condor_q -nobatch").Stdout, " CMD\n")
	rows, _, _ = strings.Cut(rows, "\n\n")
	if words := strings.Fields(rows); len(words) != 9 || words[0] != "1.0" || words[5] != "R" {
		t.Errorf("the rows are %q", rows)
	}
	s.prints("condor_q -af RequestCpus RequestMemory RequestDisk", "2 2048 102400\n")
}
