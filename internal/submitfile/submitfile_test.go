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
			Stdin: "/dev/null", Stdout: "/dev/null", Stderr: "/dev/null", StagingMode: stageIfNeeded,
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

func TestAppendedLinesAndQueueFromTheCommandLine(t *testing.T) {
	for _, c := range []struct {
		text, queue string
		appended    []string
		want        string
	}{
		{"args = 1\nqueue\nargs = 2\nqueue", "", []string{"args = $(args)x"}, "1x / 2x"},
		{"args = $(Item)", "in (a b)", nil, "a / b"},
		{"", "", []string{"Queue 2", "args = $(Step)"}, "0 / 1"},
		{"args = $(x)", "x from -", nil, "piped"},
		{"queue", "2", nil, "job.sub, line 2: the command line has a queue statement too; remove one of them"},
		{"queue", "", []string{"oops"}, `job.sub, command line: "oops" is neither NAME = VALUE nor a queue statement`},
		{"queue\n\noops", "", []string{"a = 1", "b = 2"}, `job.sub, line 4: "oops" is neither NAME = VALUE nor a queue statement`},
	} {
		o := testOptions()
		o.Append, o.Queue, o.Stdin = c.appended, c.queue, strings.NewReader("piped\n")
		result, err := Parse([]byte("executable = run\n"+c.text), o)
		if err != nil && err.Error() != c.want {
			t.Errorf("%v: got %v", c, err)
		} else if err == nil && (argumentLines(result) != c.want || result.Warnings != nil) {
			t.Errorf("%v: got %q and %q", c, argumentLines(result), result.Warnings)
		}
	}
}

func TestInclude(t *testing.T) {
	o := testOptions()
	o.Dir = writeFiles(t, map[string]string{
		"outer": "\ufeffa = 1\r\ninclude : d/inner\r\nb = $(b)3", "d/inner": "b = 2\n",
		"bad": "\n\nhold = maybe", "self": "include : self", "open": "if true", "close": "endif",
		"wide": strings.Repeat("include : wider\n", 40), "wider": strings.Repeat("include : d/inner\n", 40),
	})
	for lines, want := range map[string]string{
		"f = outer\nINCLUDE : $(f)\ninclude ifexist : absent\nargs = $(a) $(b)": "1|23",
		"include : outer\ninclude : bad":                                        "bad, line 3: hold: ",
		"include : outer\nhold = maybe":                                         "job.sub, line 3: hold: ",
		"include : self":                                                        "self, line 1: include and use are nested more than 20 deep",
		"include : open\nendif":                                                 "open, line 1: this if has no endif",
		"if true\ninclude : close":                                              "close, line 1: this endif has no if",
		"include : wide":                                                        "wider, line 15: a file may have at most 1000 include",
	} {
		result, err := Parse([]byte(oneJob(lines)), o)
		if err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", lines, err, want)
		} else if err == nil && argumentLines(result) != want {
			t.Errorf("%q: got %q, want %q", lines, argumentLines(result), want)
		}
	}
}

func TestMistakesAreRefusedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                           "job.sub: there is no queue statement",
		"executable = run":                           "job.sub: there is no queue statement",
		"\x7fELF\x00":                                "job.sub: the file holds a NUL byte",
		"\nqueue":                                    "line 2: no executable is set",
		"executable = run\nqueue 0":                  "line 2: no job is queued",
		"queue -1":                                   `line 1: queue: "-1" is not a whole number`,
		"queue 2 # two":                              "line 1: queue: a comment needs a line of its own",
		"queue x in (\na\nb":                         "line 1: queue: the list is not closed",
		"queue x in (\na\n) b":                       "line 3: queue: nothing may follow",
		"queue x in":                                 `line 1: queue: nothing follows "in"`,
		"queue x in [::0] (a)":                       "line 1: queue: a slice's step",
		"queue x in [1] (a b)":                       "line 1: queue: a slice has the form",
		"queue x from absent":                        `line 1: queue: cannot read items from "absent": no such file`,
		"queue x matching a[":                        `line 1: queue: "a[": syntax error`,
		oneJob("output out"):                         `line 2: "output out" is neither`,
		oneJob("+ = 1"):                              `line 2: "+ = 1" is neither`,
		oneJob("MY. = 1"):                            `line 2: "" is not an attribute name`,
		oneJob("if true"):                            "line 2: this if has no endif",
		oneJob("endif"):                              "line 2: this endif has no if",
		oneJob("if 1\nelse\nelif 1\nendif"):          "line 4: this elif comes after the else",
		oneJob("if 0\nelse if 1\nendif"):             "line 3: else must stand alone",
		oneJob(`arguments = a "b"`):                  "line 2: arguments: a double quote must be written",
		oneJob(`arguments = "a" b`):                  `line 2: arguments: " b" follows the closing`,
		oneJob(`arguments = "a 'b"`):                 "line 2: arguments: a single quote is not closed",
		oneJob(`arguments = "a`):                     "line 2: arguments: the closing double quote",
		oneJob(`environment = "A=1 B"`):              `line 2: environment: "B" is not of the form`,
		oneJob("request_gpus = 0.5"):                 `line 2: request_gpus: "0.5" is not a whole number`,
		oneJob("request_memory = -1G"):               `line 2: request_memory: "-1G" is not a possible size`,
		oneJob("max_retries = 5000"):                 "from 0 to 1000",
		oneJob("kill_sig = SIGNOPE"):                 `line 2: kill_sig: "SIGNOPE" is not a signal`,
		oneJob("request_memory = 1,5GB"):             `line 2: request_memory: cannot read "1,5GB"`,
		oneJob("request_memory = lots"):              `line 2: request_memory: "lots" evaluates to undefined; give a size`,
		oneJob(`request_memory = "2GB"`):             "is not a size",
		oneJob("request_cpus = 3/2.0"):               "it evaluates to 1.5",
		oneJob("request_cpus = MY.A\n+A = (1"):       "line 3: +A: cannot read",
		oneJob(`requirements = OpSys = "LINUX"`):     `found "=" (to compare, write ==) at position 7`,
		oneJob("+Project = two words"):               "text needs double quotes",
		oneJob("hold = maybe"):                       "line 2: hold: ",
		oneJob("cron_minute = 61"):                   "line 2: cron_minute: cannot use the cron schedule",
		oneJob("universe = docker"):                  "the docker universe needs docker_image",
		oneJob("request_gpus = 1\ncuda_version = x"): "is not a CUDA version",
		oneJob("should_transfer_files = maybe"):      "is not YES, NO or IF_NEEDED",
		oneJob("should_transfer_files = NO\ntransfer_input_files = a"):                          "line 3: transfer_input_files: no file is copied",
		oneJob("should_transfer_files = IF_NEEDED\nwhen_to_transfer_output = ON_EXIT_OR_EVICT"): "needs should_transfer_files = YES",
		oneJob("transfer_output_remaps = a"):                                                    `"a" is not of the form NAME = PATH`,
		oneJob("args = $INT(Process,%s)"):                                                       `"%s" is not a format`,
		oneJob("args = $INT(nope)"):                                                             "is not a number",
		oneJob("args = $RANDOM_INTEGER(2,1)"):                                                   "the minimum must not be above",
		oneJob("args @=end"):                                                                    "line 2: the value is not closed",
		oneJob("if maybe\nendif"):                                                               `line 2: "maybe" is not true or false`,
		oneJob("a = 1\nerror : a is $(a)"):                                                      "line 3: the file reports an error: a is 1",
		oneJob("include : absent"):                                                              `line 2: cannot include "absent": no such file`,
		oneJob("use template : Absent"):                                                         "line 2: there is no template Absent",
		oneJob("use feature : GPUs"):                                                            `line 2: a submit file can use a template, but not "feature"`,
		oneJob("queue from -"):                                                                  "standard input is already taken",
		oneJob("+MaxRuntime = 0"):                                                               "line 2: +MaxRuntime: ",
		oneJob("universe = vanila"):                                                             `line 2: universe: "vanila" is not a universe`,
		oneJob("args = $CHOICE(2,a,b)"):                                                         "the list has no item 2",
		oneJob("a = $(b)\nb = $(a)\nlog = $(a)"):                                                "line 2: a is defined in terms of itself",
	} {
		_, err := Parse([]byte(text), testOptions())
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, ErrUnsupported) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestUnsupportedConstructsAreRefusedWithTheirLine(t *testing.T) {
	for _, lines := range []string{
		"arguments = $INT(Cluster,%05d)",
		"arguments = $SUBSTR(Cluster,1)",
		"arguments = $EVAL($(Cluster) + 1)",
		"priority = $(Cluster)",
		"request_cpus = ClusterId % 2",
		"request_cpus = MY.A + MY.B\n+A = $(Cluster)\n+B = 1",
		"include : ls |",
		"include command : ls",
		"queue from ls |",
		"universe = parallel",
		"transfer_input_files = a, osdf:///b",
		`transfer_output_remaps = "a = s3://b"`,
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
