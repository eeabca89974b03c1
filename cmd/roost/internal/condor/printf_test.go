package condor

import (
	"strings"
	"testing"

	"github.com/roost-sched/roost/internal/classad"
)

// Each row is what HTCondor 23.9.6 prints for the expressions below.
func TestPrintf(t *testing.T) {
	ad, err := classad.ParseRecord(`[Foo = "a b"; Bar = 1 + 2; R = 2.5]`)
	if err != nil {
		t.Fatal(err)
	}
	expressions := []string{"Foo", "Bar", "R", "Nope", "true", "1/0", `"12"`, "3700"}
	for format, want := range map[string]string{
		"<%d>":    ",<3>,<2>,,<1>,,,<3700>",
		"%ld":     ",3,2,,1,,,3700",
		"%x":      ",3,2,,1,,,e74",
		"%s":      "a b,1 + 2,2.5,,,,12,",
		"%-4s|":   "a b |,1 + 2|,2.5 |,    ,    ,    ,12  |,    ",
		"%f":      ",3.000000,2.500000,,1.000000,,,3700.000000",
		"%5.1f":   "     ,  3.0,  2.5,     ,  1.0,     ,     ,3700.0",
		"%g":      ",3,2.5,,1,,,3700",
		"%v":      "a b,3,2.5,undefined,true,error,12,3700",
		"%V":      `"a b",3,2.5,undefined,true,error,"12",3700`,
		"%r":      `"a b",1 + 2,2.5,undefined,true,1 / 0,"12",3700`,
		"%T":      ",  0+00:00:03,  0+00:00:02,,  0+00:00:01,,,  0+01:01:40",
		`a%%%d\t`: ",a%3\t,a%2\t,,a%1\t,,,a%3700\t",
		"x":       "x,x,x,x,x,x,x,x",
	} {
		p, err := parsePrintf(format)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, s := range expressions {
			e, err := parseExpr(s)
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, p.apply(classad.Env{My: ad}, e))
		}
		if strings.Join(got, ",") != want {
			t.Errorf("%s gives %q, want %q", format, strings.Join(got, ","), want)
		}
	}
}

func FuzzPrintf(f *testing.F) {
	for _, seed := range []string{"%d", `%-8.2f\n`, "%%", "%", "%.s", "%+#010llx"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, format string) {
		p, err := parsePrintf(format)
		if err != nil {
			return
		}
		p.before, p.after = "", ""
		if got := p.apply(classad.Env{My: &classad.Record{}}, classad.Literal(classad.Int(65))); strings.Contains(got, "%!") {
			t.Errorf("%q gives %q", format, got)
		}
	})
}
