package condor

import (
	"fmt"
	"strings"
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestHistory(t *testing.T) {
	p, s := start(t, pool.Options{})
	s.submit(onHold + "queue 2\n")
	s.submit("executable = /bin/sh\narguments = \"-c 'exit 3'\"\nqueue\n")
	p.Await("2.0", "failed")
	s.submit("executable = /bin/sh\narguments = \"-c 'kill -9 $$'\"\nqueue\n")
	p.Await("3.0", "failed")
	s.run("condor_rm 1.1")

	s.prints("condor_history", strings.ReplaceAll(` ID     OWNER          SUBMITTED   RUN_TIME     ST COMPLETED   CMD
1.1     * MM/DD hh:mm              X              /bin/echo hi there
3.0     * MM/DD hh:mm   0+00:mm:ss C  MM/DD hh:mm /bin/sh -c kill -9 $$
2.0     * MM/DD hh:mm   0+00:mm:ss C  MM/DD hh:mm /bin/sh -c exit 3
`, "*", fmt.Sprintf("%-14s", s.Name)))
	for arguments, want := range map[string]string{
		"-af:j JobStatus ExitCode ExitSignal":               "1.1 3 undefined undefined\n3.0 4 undefined 9\n2.0 4 3 undefined\n",
		"-limit 1 -af ClusterId":                            "1\n",
		"-forwards -match 2 -af ClusterId":                  "2\n3\n",
		"-since 3.0 -af ClusterId":                          "1\n",
		"-since 'ExitCode == 3' -af ClusterId":              "1\n3\n",
		"-completedsince 4000000000 -af ClusterId":          "",
		"-constraint ExitBySignal -af ClusterId":            "3\n",
		"1.0 99 -json":                                      "[\n]\n",
		"2.0 -long -limit 1 -attributes ClusterId,ExitCode": "ClusterId = 2\nExitCode = 3\n\n",
		"2 -f %d ExitCode":                                  "3",
		"-f $(condor_config_val -schedd history) -backwards -match 1 2 -format %d ExitCode": "3",
	} {
		s.prints("condor_history "+arguments, want)
	}
	s.refuses("condor_history -file /var/lib/condor/spool/history", "only the pool's own history")
}
