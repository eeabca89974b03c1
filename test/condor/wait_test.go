package condor

import (
	"os"
	"testing"
)

func TestWaitFollowsALog(t *testing.T) {
	s := offline(t)
	event := func(head, text string) string { return head + " 2026-01-02 03:04:05 " + text + "\n...\n" }
	s.WriteFile("log", event("000 (007.000.000)", "Job submitted from host: <a>")+event("000 (007.001.000)", "Job submitted from host: <a>")+
		event("001 (007.000.000)", "Job executing on host: <b>")+event("005 (007.000.000)", "Job terminated.")+event("012 (007.001.000)", "Job was held."))

	s.prints("condor_wait -status log 7.0", "7.0.0 submitted\n7.0.0 executing on host <b>\n7.0.0 completed\nAll jobs done.\n")
	s.prints("condor_wait -num 1 log", "Specified number of jobs (1) done.\n")
	s.try("condor_wait -wait 0 log 7").Exits(1).Says("Time expired.\n")
	s.run("condor_wait log 8").Says("All jobs done.\n", "WARNING: log has no such job")
	s.refuses("condor_wait nope", "no such file")
	s.refuses("printf 'hello\n...\n' >other; condor_wait other", "not a job event log")

	waiting := s.Spawn("/bin/sh", "-c", "exec condor_wait -echo log")
	waiting.Await("Job was held.")
	log, err := os.OpenFile(s.Path("log"), os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	if _, err := log.WriteString(event("009 (007.001.000)", "Job was aborted.")); err != nil {
		t.Fatal(err)
	}
	waiting.Wait().Exits(0).Says("Job was aborted.\n...\nAll jobs done.\n")

	// A later pool uses the same numbers again.
	if _, err := log.WriteString(event("000 (007.000.000)", "Job submitted from host: <a>")); err != nil {
		t.Fatal(err)
	}
	s.try("condor_wait -wait 0 log").Exits(1)
}
