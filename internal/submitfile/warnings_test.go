package submitfile

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestWarnings(t *testing.T) {
	o := testOptions()
	o.DryRun = true
	for lines, want := range map[string][]string{
		"should_transfer_files = NO\nnotification = Never\nstream_output = true\nrequirements =\n+Site = 1": nil,
		"a = 1\nb = 2\nif defined b\nendif\nif false\nargs = $(a)\nendif\noutput = $(optional)":             nil,

		"os = 9\nRequirements = Os == $(os)\nqueue 2\nrequirements = x": {"line 3: Requirements is ignored"},
		"PeriodicHold = x\nshould_transfer_files = YES":                 {"line 2: PeriodicHold is ignored", "line 3: should_transfer_files is ignored"},
		"queue transfer_input_files in (a b)":                           {"line 2: transfer_input_files is ignored"},
		"request_gpu = 1\nlog = $(Process)\nqueue 3":                    {"did you mean request_gpus?", "line 3: log: no event log"},
		"colour = red":                      {"line 2: colour is not a keyword"},
		"request_cpus = 1\nRequestCpus = 2": {"line 3: RequestCpus is overridden by request_cpus"},
		"output = $(Prcess)":                {"line 2: $(Prcess) is not defined and expands to nothing; did you mean $(process)?"},
		"output = $ENV(NONE)":               {"line 2: $ENV(NONE) is not set"},
		"output = $$(Name)":                 {"line 2: $$(...) is passed on as written"},
		"args = a\u00a0b":                   {"line 2: args holds a no-break space"},
		"queue 0":                           {"line 2: this queue statement makes no job"},
		"universe = docker\ndocker_image = a": {
			"line 2: universe: this version of Roost does not support the docker universe",
			"line 3: docker_image: this version of Roost does not support container images",
		},
	} {
		got := mustParse(t, oneJob(lines), o).Warnings
		matches := len(got) == len(want)
		for i := 0; matches && i < len(got); i++ {
			matches = strings.Contains(got[i], want[i])
		}
		if !matches {
			t.Errorf("%q: got %q, want %q", lines, got, want)
		}
	}
}

func TestAKeywordAfterTheLastQueueIsPointedOut(t *testing.T) {
	got := mustParse(t, oneJob("request_gpus = 1")+"request_gpus = 2", testOptions()).Warnings
	if len(got) != 1 || !strings.HasPrefix(got[0], "job.sub, line 4: request_gpus is set after the last queue") {
		t.Errorf("got %q", got)
	}
}

func TestWarningsAreCapped(t *testing.T) {
	var lines strings.Builder
	for i := range maxWarnings + 7 {
		fmt.Fprintf(&lines, "unused%d = 1\n", i)
	}
	got := mustParse(t, oneJob(lines.String()), testOptions()).Warnings
	if len(got) != maxWarnings+1 || got[maxWarnings] != "job.sub: 7 more warnings are not shown" {
		t.Errorf("got %d warnings, the last %q", len(got), got[len(got)-1])
	}
}

func TestTheManualListsEveryKeywordThatActs(t *testing.T) {
	manual, err := os.ReadFile("../../docs/submit-files.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range keywordNames {
		if ignoredByKey[name] == nil && !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("docs/submit-files.md does not mention %s", name)
		}
	}
}
