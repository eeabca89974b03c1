package submitfile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func testOptions() Options {
	return Options{
		Name: "job.sub", Dir: "/home/ada", Cluster: "CLUSTERNUMBER",
		Environ: []string{"HOME=/home/ada", "CUDA_HOME=/opt/cuda", "CUDA_KEY=secret", "ODD=$(Process)"},
	}
}

func mustParse(t *testing.T, text string, o Options) *Result {
	t.Helper()
	result, err := Parse([]byte(text), o)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return result
}

// oneJob adds an executable before the lines and a queue statement after them.
func oneJob(lines string) string { return "executable = run\n" + lines + "\nqueue\n" }

// argumentLines shows each job's arguments, with | between arguments and " / " between jobs.
func argumentLines(result *Result) string {
	var jobs []string
	for _, spec := range result.Specs {
		for range spec.Count {
			jobs = append(jobs, strings.Join(spec.Launch.Command[1:], "|"))
		}
	}
	return strings.Join(jobs, " / ")
}

func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestDefaults(t *testing.T) {
	want := &Result{Specs: []*roostv1.JobSpec{{
		Count: 1,
		Terms: &roostv1.Terms{Cpus: 1},
		Launch: &roostv1.Launch{
			Command: []string{"/home/ada/run"}, Dir: "/home/ada",
			Stdin: "/dev/null", Stdout: "/dev/null", Stderr: "/dev/null",
		},
	}}}
	if diff := cmp.Diff(want, mustParse(t, oneJob(""), testOptions()), protocmp.Transform()); diff != "" {
		t.Error(diff)
	}
}

func TestEncodingsAndLineEnds(t *testing.T) {
	const plain = "# é \\\nExecutable=run\n\n\tARGUMENTS = é \\\n  # off \\\n  b\\\n c \\\n\nQueue 2"
	little, big := []byte{0xff, 0xfe}, []byte{0xfe, 0xff}
	for _, u := range utf16.Encode([]rune(plain)) {
		little, big = append(little, byte(u), byte(u>>8)), append(big, byte(u>>8), byte(u))
	}
	for name, text := range map[string]string{
		"plain":    plain,
		"CRLF":     strings.ReplaceAll(plain, "\n", " \r\n"),
		"CR":       strings.ReplaceAll(plain, "\n", "\r"),
		"BOM":      "\ufeff" + plain,
		"UTF-16LE": string(little),
		"UTF-16BE": string(big),
	} {
		if got, want := argumentLines(mustParse(t, text, testOptions())), "é|bc / é|bc"; got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestCommandLineMacrosYieldToTheFile(t *testing.T) {
	o := testOptions()
	o.Macros = []string{"a=1", "B = 2", "c=3"}
	result := mustParse(t, oneJob("b = file\nc = $(c)4\narguments = $(a) $(b) $(c)"), o)
	if got, want := argumentLines(result), "1|file|34"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}

	o.Macros = []string{"request_gpus=-1"}
	if _, err := Parse([]byte(oneJob("")), o); err == nil || !strings.HasPrefix(err.Error(), "job.sub, command line: request_gpus") {
		t.Errorf("got %v, want an error about the command line", err)
	}
}

func TestMistakesAreRefusedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                       "job.sub: there is no queue statement",
		"executable = run":                       "job.sub: there is no queue statement",
		"\x7fELF\x00":                            "job.sub: the file holds a NUL byte",
		"\nqueue":                                "line 2: no executable is set",
		"executable = run\nqueue 0":              "line 2: no job is queued",
		"queue -1":                               `line 1: queue: "-1" is not a whole number`,
		"queue 2 # two":                          "line 1: queue: a comment needs a line of its own",
		"queue x in (\na\nb":                     "line 1: queue: the list is not closed",
		"queue x in (\na\n) b":                   "line 3: queue: nothing may follow",
		"queue x in":                             `line 1: queue: nothing follows "in"`,
		"queue x in [::0] (a)":                   "line 1: queue: a slice's step",
		"queue x in [1] (a b)":                   "line 1: queue: a slice has the form",
		"queue x from absent":                    `line 1: queue: cannot read items from "absent": no such file`,
		"queue x matching a[":                    `line 1: queue: "a[": syntax error`,
		oneJob("output out"):                     `line 2: "output out" is neither`,
		oneJob("+ = 1"):                          `line 2: "+ = 1" is neither`,
		oneJob("MY. = 1"):                        `line 2: "" is not an attribute name`,
		oneJob("if true"):                        "line 2: this if has no endif",
		oneJob("endif"):                          "line 2: this endif has no if",
		oneJob("if 1\nelse\nelif 1\nendif"):      "line 4: this elif comes after the else",
		oneJob("if 0\nelse if 1\nendif"):         "line 3: else must stand alone",
		oneJob(`arguments = a "b"`):              "line 2: arguments: a double quote must be written",
		oneJob(`arguments = "a" b`):              `line 2: arguments: " b" follows the closing`,
		oneJob(`arguments = "a 'b"`):             "line 2: arguments: a single quote is not closed",
		oneJob(`arguments = "a`):                 "line 2: arguments: the closing double quote",
		oneJob(`environment = "A=1 B"`):          `line 2: environment: "B" is not of the form`,
		oneJob("request_gpus = 0.5"):             `line 2: request_gpus: "0.5" is not a whole number`,
		oneJob("request_memory = -1G"):           `line 2: request_memory: "-1G" is not a possible size`,
		oneJob("max_retries = 5000"):             "from 0 to 1000",
		oneJob("kill_sig = SIGNOPE"):             `line 2: kill_sig: "SIGNOPE" is not a signal`,
		oneJob("+MaxRuntime = 0"):                "line 2: +MaxRuntime: ",
		oneJob("universe = vanila"):              `line 2: universe: "vanila" is not a universe`,
		oneJob("args = $CHOICE(2,a,b)"):          "the list has no item 2",
		oneJob("a = $(b)\nb = $(a)\nlog = $(a)"): "line 2: a is defined in terms of itself",
	} {
		_, err := Parse([]byte(text), testOptions())
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, ErrUnsupported) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestUnsupportedConstructsAreRefusedWithTheirLine(t *testing.T) {
	for _, lines := range []string{
		"request_memory = 2 * 1024",
		"request_memory = 1,5GB",
		"request_cpus = MY.Cores",
		"deferral_time = time() + 60",
		"+MaxRuntime = 60*60",
		"hold = ProcId > 3",
		"getenv = (1 > 0)",
		"n = $INT(m)\nm = $(Process) + 1\narguments = $(n)",
		"arguments = $INT(Process,%s)",
		"arguments = $INT(Cluster,%05d)",
		"arguments = $SUBSTR(Cluster,1)",
		"priority = $(Cluster)",
		"arguments = $RANDOM_CHOICE(a,b)",
		"arguments = $Fw(a)",
		"arguments @=end",
		"if $(Process) > 1\nendif",
		"if version >= 8.5\nendif",
		"if defined a && defined b\nendif",
		"include : common.sub",
		"queue 2*3",
		"queue from ls |",
		"universe = docker",
		"container_image = a.sif",
		`+SingularityImage = "a.sif"`,
	} {
		// With a cluster that looks like a number too, so that a dry run foretells the refusal.
		for _, cluster := range []string{"1", "CLUSTERNUMBER"} {
			o := testOptions()
			o.Cluster = cluster
			_, err := Parse([]byte(oneJob(lines)), o)
			if !errors.Is(err, ErrUnsupported) || !strings.HasPrefix(err.Error(), "job.sub, line 2: ") {
				t.Errorf("%q as cluster %s: got %v", lines, cluster, err)
			}
		}
	}
}
