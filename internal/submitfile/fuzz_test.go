package submitfile

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/internal/classad"
	"github.com/roost-sched/roost/internal/limits"
)

// readsDisk matches the files that could open any path on the machine that runs the fuzzer.
var readsDisk = regexp.MustCompile(`(?i)from(\s*[^(\s]|\s*$)|matching|include|queue.*\$`)

func FuzzParse(f *testing.F) {
	for _, lines := range []string{
		`arguments = "a 'b c' ""d"""` + "\nenvironment = A=1;B=2\ngetenv = CUDA*, !*KEY",
		"a = $(a:x) \\\n y\noutput = $(a).$Fnx(a).$INT(Step,%02d).$SUBSTR(a,1,-1).$CHOICE(0,a)",
		"if defined a\nrequest_memory = 1.5GB\nelif $(b)\n+MaxRuntime = 5\nelse\nhold = true\nendif",
		"+A = {1, \"x\\y\"}[0]\nrequest_cpus = MY.A + $EVAL(2*1)\nrequirements = regexp(\"a\", Name) && $(Cluster) > 1\nretry_until = 3",
		"request_gpus = 1\nrequire_gpus = a\ngpus_minimum_memory = 1G\ncron_hour = 1-3\ntransfer_output_remaps = \"a=b;c\\;=d\"",
		"SUBMIT_TEMPLATE_t @=x\nargs = $(1:a) $$([b c]) $RANDOM_CHOICE($(0))\n@x\nuse template : t(1,2)\nwarning : w",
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
			if !strings.HasPrefix(err.Error(), "job.sub") && !strings.HasPrefix(err.Error(), "template ") || strings.ContainsAny(err.Error(), "\n\x1b") {
				t.Fatalf("the error %q is not one plain line that names the file", err)
			}
			return
		}
		jobs := 0
		for _, spec := range result.Specs {
			jobs += int(spec.Count)
			l := spec.Launch
			if spec.Count == 0 || spec.Terms.Cpus == 0 || !strings.Contains(l.Command[0], "/") || !path.IsAbs(l.Dir) || l.Stdout == "" || l.Stderr == "" {
				t.Fatalf("the job is incomplete: %v", spec)
			}
			stored := slices.AppendSeq([]string{spec.Terms.Requirements, spec.Terms.Rank, spec.Terms.RequireGpus}, maps.Values(l.Attributes))
			for _, text := range append(stored, spec.Terms.Triggers.GetRetryUntil()) {
				if _, err := classad.Parse(text); text != "" && err != nil {
					t.Fatalf("the stored expression %q does not parse: %v", text, err)
				}
			}
		}
		if jobs == 0 || jobs > limits.JobsPerSubmission {
			t.Fatalf("got %d jobs", jobs)
		}
	})
}
