package condor

import (
	"os"
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestSubmit(t *testing.T) {
	p, s := start(t, pool.Options{})
	s.WriteFile("three.sub", "executable = /bin/echo\narguments = $(word) $(Cluster).$(Process)\noutput = out.$(Process)\nqueue 3\n")
	s.prints("condor_submit word=hello three.sub", "Submitting job(s)...\n3 job(s) submitted to cluster 1.\n")
	p.Run("wait", "1")
	if got := s.ReadFile("out.2"); got != "hello 1.2\n" {
		t.Errorf("the job wrote %q", got)
	}

	s.WriteFile("bare", "\ufeffExecutable = /bin/echo\r\nHold = True\r\npriority = 1\r\n")
	s.prints("condor_submit --terse bare -batch-name 'my batch' -a priority=5 -append '+X = 2' -queue arguments in a, b", "2.0 - 2.1\n")
	s.prints("condor_q 2 -af JobBatchName JobPrio X Arguments", "my batch 5 2 a\nmy batch 5 2 b\n")
	s.prints("(cat bare; echo queue) | condor_submit -terse", "3.0 - 3.0\n")
	s.prints("condor_submit -terse - -queue 2 <bare", "4.0 - 4.1\n")
	s.prints("condor_submit -terse executable=/bin/true hold=true -queue 1 <three.sub", "5.0 - 5.0\n")
	s.run("condor_submit -verbose bare -queue 1").Says("Submitting job(s)\n** Proc 6.0:\n", "\nCmd = \"/bin/echo\"\n")

	// Tools read stdout by position, so a warning must not be there.
	warned := s.run("condor_submit bare -a 'request_gpsu = 1' -queue 1")
	if warned.Says("WARNING: ", "request_gpsu"); warned.Stdout != "Submitting job(s).\n1 job(s) submitted to cluster 7.\n" {
		t.Errorf("want the usual two lines from %v", warned)
	}

	for line, phrase := range map[string]string{
		"bare":                                "no queue statement",
		"three.sub -queue 1":                  "queue",
		"nope.sub":                            "no such file",
		"bare three.sub":                      "give one submit file",
		"-maxjobs 2 three.sub":                "-maxjobs allows 2",
		"executable=/bin/nope -queue 1":       "/bin/nope: no such file",
		"bare -a initialdir=nowhere -queue 1": "nowhere: no such file",
		"bare -a request_gpus=-1 -queue 1":    "request_gpus",
		"-spool three.sub":                    "-spool is not supported",
		"-i three.sub":                        "roost shell",
	} {
		s.refuses("condor_submit "+line, phrase)
	}
	s.prints("condor_submit -terse -disable executable=/bin/nope hold=true -queue 1", "8.0 - 8.0\n")
	s.run("condor_submit bare -a output=nowhere/out -a should_transfer_files=yes -a transfer_input_files=gone -q 1").Says("WARNING: cannot write", "WARNING: cannot transfer", "cluster 9.")
	for _, program := range []string{"executable=/on/the/node -a transfer_executable=false", "executable=three.sub"} {
		s.run("condor_submit bare -a should_transfer_files=yes -a " + program + " -queue 1").Omits("WARNING")
	}
}

func TestDryRunNeedsNoPool(t *testing.T) {
	s := offline(t)
	s.WriteFile("a.sub", "executable = /bin/echo\narguments = $(Process)\nrequest_memory = 2G\nlog = a.log\nqueue 2\n")
	s.run("condor_submit -dry-run - a.sub").Says("Dry-Run job(s)\n", "\nRequestMemory=2048\n",
		"\n\nArguments=\"1\"\n", "\nProcId=1\n\n2 job(s) dry-run to cluster 1.\n")
	s.prints("condor_submit -dry a.ads a.sub && grep -c Cmd= a.ads", "Dry-Run job(s)..\n2 job(s) dry-run to cluster 1.\n1\n")
	if _, err := os.Stat(s.Path("a.log")); err == nil {
		t.Error("a dry run made the log")
	}
	s.refuses("condor_submit a.sub", "roost up")
}
