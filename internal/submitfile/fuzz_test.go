package submitfile

import (
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/roost-sched/roost/internal/limits"
)

// readsDisk matches the files that could open any path on the machine that runs the fuzzer.
var readsDisk = regexp.MustCompile(`(?i)from(\s*[^(\s]|\s*$)|matching`)

func FuzzParse(f *testing.F) {
	for _, lines := range []string{
		`arguments = "a 'b c' ""d"""` + "\nenvironment = A=1;B=2\ngetenv = CUDA*, !*KEY",
		"a = $(a:x) \\\n y\noutput = $(a).$Fnx(a).$INT(Step,%02d).$SUBSTR(a,1,-1).$CHOICE(0,a)",
		"if defined a\nrequest_memory = 1.5GB\nelif $(b)\n+MaxRuntime = 5\nelse\nhold = true\nendif",
		"queue 2 a,b from (\n1 2\n3,4\n)\nqueue in [::2] (x y z)",
	} {
		f.Add(oneJob(lines))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if readsDisk.MatchString(text) {
			t.Skip("names a file")
		}
		result, err := Parse([]byte(text), testOptions())
		if err != nil {
			if !strings.HasPrefix(err.Error(), "job.sub") || strings.ContainsAny(err.Error(), "\n\x1b") {
				t.Fatalf("the error %q is not one plain line that names the file", err)
			}
			return
		}
		jobs := 0
		for _, spec := range result.Specs {
			jobs += int(spec.Count)
			l := spec.Launch
			if spec.Count == 0 || spec.Terms.Cpus == 0 || !path.IsAbs(l.Command[0]) || !path.IsAbs(l.Dir) || l.Stdout == "" || l.Stderr == "" {
				t.Fatalf("the job is incomplete: %v", spec)
			}
		}
		if jobs == 0 || jobs > limits.JobsPerSubmission {
			t.Fatalf("got %d jobs", jobs)
		}
	})
}
