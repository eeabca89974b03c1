package submitfile

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/internal/limits"
)

func TestQueueForms(t *testing.T) {
	o := testOptions()
	o.Dir = writeFiles(t, map[string]string{
		"rows": "\ufeff1 , 2 3\r\n\r\n4,,\r\n5",
		"b.in": "", "a.in": "", ".hidden.in": "", "d.in/x.in": "",
	})
	for text, want := range map[string]string{
		"args = $(Process).$(Step)\nqueue 2\nn = 1\nQUEUE $(n)":             "0.0 / 1.1 / 2.0",
		"args = $(Item)$(Row)$(ItemIndex)$(Step)\nqueue 2 in (a, b)":        "a000 / a001 / b110 / b111",
		"args = $(x)\nqueue\u00a0x\u00a0in a\u00a0b":                        "a / b",
		"args = $(x)\nqueue x in a b,c":                                     "a / b / c",
		"args = $(x)\nl = a b\nqueue x in($(l))":                            "a / b",
		"args = $(x)\nqueue x in (a\n# no\nb c\n)":                          "a / b / c",
		"args = $(x)$(Row)\nqueue x in [1::2] (a b c d)":                    "b1 / d3",
		"args = $(x)\nqueue x in [-2:-1] (a b c d)":                         "c",
		"args = $(x)$(Row)\nx = old\nqueue x in (a b)\nqueue":               "a0 / b1 / old0",
		"args = <$(x)><$(y)>\nqueue x,y from rows":                          "<1><2|3> / <4><,> / <5><>",
		"args = $(x)\nn = 1\nqueue max({$(n), 2}) x in (a)":                 "a / a",
		"args = $(Step)\nqueue 2*1+1":                                       "0 / 1 / 2",
		"args = $(b) $(a)\nqueue from table (\na, b\n1 x, 2,3\n)":           "2,3|1|x",
		"args = $(b)\nqueue a, b from TABLE [:1] rows":                      "2|3",
		"args = $(x)\nif false\nqueue x in (\nelse\n)\nendif\nqueue x in a": "a",
		"args = $(x)\nqueue x from [2:] rows":                               "5",
		"z = lazy\nqueue x arguments from (\n1 -a $(z)\n2 (b) $(x)\n)":      "-a|lazy / (b)|2",
		"args = $(Item)\nqueue matching *.in a.*":                           "a.in / b.in / d.in/",
		"args = $(f)\nqueue f matching files [:1] ./*.in":                   "./a.in",
		"args = $(f)\nqueue f matching dirs *.in":                           "d.in/",
		"args = $(f)\nqueue f matching [!a].in */*.in":                      "b.in / d.in/ / d.in/x.in",
	} {
		if got := argumentLines(mustParse(t, "executable = run\n"+text, o)); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestEqualJobsCollapse(t *testing.T) {
	for text, want := range map[string][]uint32{
		"output = $(Cluster)\nqueue 1000000":            {1000000},
		"description = $(Process)\nqueue 1000000":       {1000000},
		"args = $(x)\nqueue 250000 x in (a a b a)":      {500000, 250000, 250000},
		"args = $CHOICE(Process,a,a,b)\nqueue 3\n":      {2, 1},
		"queue\nqueue 2\nhold = true\nqueue\nqueue 0\n": {3, 1},
	} {
		specs := mustParse(t, "executable = run\n"+text, testOptions()).Specs
		var got []uint32
		for _, spec := range specs {
			got = append(got, spec.Count)
			if spec.Terms != specs[0].Terms {
				t.Errorf("%q: equal terms are not shared", text)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got counts %v, want %v", text, got, want)
		}
	}
}

func TestAnArrayIsExpandedOnce(t *testing.T) {
	text := []byte("executable = run\noutput = $(Cluster).out\nqueue 1000000")
	if n := testing.AllocsPerRun(1, func() { _, _ = Parse(text, testOptions()) }); n > 1000 {
		t.Errorf("got %v allocations, want a number that does not grow with the jobs", n)
	}
}

// chain defines m0 to mN, each but the first by a format that is given the number before.
func chain(first, format string, n int) string {
	text := "m0 = " + first + "\n"
	for i := range n {
		text += fmt.Sprintf("m%d = ", i+1) + fmt.Sprintf(format, i) + "\n"
	}
	return text + fmt.Sprintf("arguments = $(m%d)", n)
}

func TestLimits(t *testing.T) {
	long := func(n int) string { return strings.Repeat("x", n) }
	for _, c := range []struct{ name, text, want string }{
		{"file", long(limits.SubmitFileBytes + 1), "at most 16 MiB"},
		{"count", "queue 99999999999999999999", "line 1: queue: a submission may have at most 1,000,000 jobs"},
		{"counts together", oneJob("queue 1000000"), "line 3: a submission may have at most"},
		{"count times items", "queue 600000 in (a b)", "line 1: a submission may have at most"},
		{"result", oneJob("args = $(Process) " + long(100_000) + "\nqueue 1000"), "line 3: the first 671 jobs"},
		{"argument", oneJob("args = " + long(limits.ArgumentBytes+1)), "longer than 131071 bytes"},
		{"path", oneJob("output = " + long(limits.PathBytes+1)), "line 2: output: the path is longer"},
		{"name", oneJob("batch_name = " + long(limits.NameBytes+1)), "line 2: batch_name: the name is longer"},
		{"depth", oneJob(chain("x", "$(m%d)", 200)), "nested more than 100 deep"},
		{"doubling", oneJob(chain(long(100_000), "$(m%[1]d)$(m%[1]d)", 40)), "line 8: the value expands to more than 4 MiB"},
		{"doubling nothing", oneJob(chain("", "$(m%[1]d)$(m%[1]d)", 60)), "too many steps"},
		{"doubling itself", "a = x\n" + strings.Repeat("a = $(a)$(a)\n", 60), "line 24: the value expands"},
		{"open references", oneJob("args = " + strings.Repeat("$(", 100_000)), "line 2: the value takes too many steps"},
		{"expression", oneJob("rank = " + strings.Repeat("(", 300)), "line 2: rank: cannot read"},
		{"long expression", oneJob(`+a = "` + long(limits.ExpressionBytes) + `"`), "line 2: +a: an expression may have at most"},
		{"evaluation", oneJob("+a = a + a\nrequest_cpus = a"), "line 3: request_cpus: \"a\" is not a whole number"},
		{"ifs", strings.Repeat("if 1\n", 200), "line 101: ifs are nested"},
	} {
		_, err := Parse([]byte(c.text), testOptions())
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	const head = "executable = train\nrequest_gpus = 1\nrequest_memory = 8GB\noutput = out/$(Cluster).$(Process)\n"
	var statements, items strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&statements, "arguments = --seed %d --rate 0.1\nqueue\n", i)
		fmt.Fprintf(&items, "--seed %d --rate 0.1\n", i)
	}
	for _, c := range []struct{ name, text string }{
		{"100000 statements", head + statements.String()},
		{"100000 items", head + "queue arguments from (\n" + items.String() + ")"},
		{"1000000 equal jobs", "executable = train\nqueue 1000000"},
	} {
		b.Run(c.name, func(b *testing.B) {
			text := []byte(c.text)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Parse(text, testOptions()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
