package submitfile

import (
	"fmt"
	"testing"
)

func checkArguments(t *testing.T, cases map[string]string) {
	t.Helper()
	for lines, want := range cases {
		if got := argumentLines(mustParse(t, oneJob(lines), testOptions())); got != want {
			t.Errorf("%q: got %q, want %q", lines, got, want)
		}
	}
}

func TestMacros(t *testing.T) {
	checkArguments(t, map[string]string{
		"arguments = $(A)\na = $(b)\nb = late":                       "late",
		"arguments = <$(none)> $(none:d) $(none:$(neither:e f))":     "<>|d|e|f",
		"a =\nb = set\narguments = $(a:d) $(b:d)":                    "d|set",
		"a = 1\na = $(A) 2\na = $(a:x)3 $(ab)\narguments = $(a)":     "1|23",
		"a = $(a:first)!\narguments = $(a)":                          "first!",
		"n = 2\nv2 = two\narguments = $(v$(n))":                      "two",
		"arguments = $(Cluster) $(ClusterId).$(ProcId) $(JobId)":     "CLUSTERNUMBER|CLUSTERNUMBER.0|CLUSTERNUMBER.0",
		"Process = 7\narguments = $(Process)":                        "7",
		"arguments = $(DOLLAR)(Process) $$(Name:$(Step))":            "$(Process)|$$(Name:0)",
		"arguments = $HOME ${x} $(date +%s) $f(x) 5$ $(open":         "$HOME|${x}|$(date|+%s)|$f(x)|5$|$(open",
		"arguments = $ENV(HOME) $ENV(NONE:d) $ENV(NONE) $ENV(ODD)":   "/home/ada|d|UNDEFINED|$(Process)",
		"+Tag = \"t\"\narguments = $F(MY.Tag) $(SUBMIT_FILE) # text": "t|job.sub|#|text",
	})
}

func TestFunctions(t *testing.T) {
	const f = "f = d/e/n.tar.gz\narguments = "
	checkArguments(t, map[string]string{
		f + "$Fp(f) $Fd(f) $Fn(f) $Fx(f) $Fnx(f) $Fpn(f)":                                                  "d/e/|e/|n.tar|.gz|n.tar.gz|d/e/n.tar",
		f + "$Fdb(f) $Fpb(f) $Fxb(f) $Ffp(f) $Fqan(f)":                                                     "e|d/e|gz|/home/ada/d/e/|'n.tar'",
		f + "$BASENAME(f) $BASENAME(f,.tar.gz) $DIRNAME(f)":                                                "n.tar.gz|n|d/e/",
		f + "$SUBSTR(f,4) $SUBSTR(f,-2) $SUBSTR(f,2,1) $SUBSTR(f,4,-3)":                                    "n.tar.gz|gz|e|n.tar",
		f + "<$SUBSTR(f,99)> $(Cluster)-$INT(Step,%03d) $INT(Cluster)":                                     "<>|CLUSTERNUMBER-000|CLUSTERNUMBER",
		"r = 2.5\narguments = $INT(r) $REAL(r) $REAL(7,%.2f) $INT(31,%x)":                                  "2|2.5|7.00|1f",
		"arguments = $INT(9007199254740993)":                                                               "9007199254740993",
		"n = $(Process) + 1\nargs = $INT(n,%03d) $INT(2*3) $REAL(n) $REAL(1/3.0,%g) $INT(max({1,2}),%d%%)": "001|6|1|0.333333|2%",
		`args = $EVAL(1.5*2) $EVAL(strcat("a","b")) $EVAL(nope) $EVAL(1 < 2)`:                              "3.000000000000000E+00|ab|undefined|true",
		"s = \"abc\"\nt = a-b\nargs = $STRING(s) $STRING(s,<%.2s>) $STRING(t)":                             "abc|<ab>|a-b",
		"l = q, q\nargs = $RANDOM_CHOICE(l) $RANDOM_CHOICE(a) $RANDOM_INTEGER(5,9,7)":                      "q|a|5",
		f + `$Fdd(f) $Fddd(f) $Fddb(f) $Fw(f) $Fun(a\b.c)`:                                                 `d/e/|d/e/|d/e|d\e\n.tar.gz|b`,
		f + "$Fdx(f) <$Fx(.rc)> $Fn(.rc) $Ff(./a) $REAL(2,%g)":                                             "e/n.tar.gz|<>|.rc|/home/ada/a|2.0",
		"l = a, b\ni = 1\narguments = $CHOICE(i,l) $CHOICE(Step,x,y)":                                      "b|x",
	})
}

func TestConditionals(t *testing.T) {
	const arms = "\nargs = yes\nelse\nargs = no\nendif"
	checkArguments(t, map[string]string{
		"a = 1\nif defined a" + arms:           "yes",
		"a =\nif defined a" + arms:             "no",
		"a = x/y\nif defined $(a)" + arms:      "yes",
		"if version >= 8.10" + arms:            "yes",
		"if version > " + CondorVersion + arms: "no",
		"n = 2\nif $(n) > 1" + arms:            "yes",
		"IF ! Defined a" + arms:                "yes",
		"a = True\nif $(a)" + arms:             "yes",
		"if $(none)" + arms:                    "no",
		"if 0\nargs = first\nelif 2" + arms:    "yes",
		"if 1\nargs = first\nelif x" + arms:    "first",

		"args = kept\nif no\nif 1 > 0\nelse\nargs = lost\nqueue\nendif\nendif": "kept",
	})
}

func TestArgumentSyntaxes(t *testing.T) {
	checkArguments(t, map[string]string{
		`arguments = a   'b c' \"d\" e\f`:           `a|'b|c'|"d"|e\f`,
		`arguments = "a 'b  c' '' ""d"" e\f"`:       `a|b  c||"d"|e\f`,
		`arguments = "'it''s' x'y z'w '""q'"`:       `it's|xy zw|"q`,
		`arguments = a$$([x + 1]) $$([y ?: "b c"])`: `a$$([x + 1])|$$([y ?: "b c"])`,
		`arguments = "$$([strcat(""a "", x)]) b"`:   `$$([strcat("a ", x)])|b`,
		"arguments @=end\n a\n b\n@end":             "a|b",
		`arguments = ""`:                            ``,
		`shell = grep "a  b" x | wc >$(Step)`:       `-c|grep "a  b" x | wc >0`,
	})
}

func TestTemplates(t *testing.T) {
	const template = "SUBMIT_TEMPLATE_T @=end\nif $(2?)\nargs = $(args) $(0#) $(2) $(2+)\nelse\nargs = $(1:none)\nendif\n@end\n"
	checkArguments(t, map[string]string{
		template + "use template : T":                     "none",
		template + "use TEMPLATE : t(a), T(x, f(1,2), z)": "a|3|f(1,2)|f(1,2),z",
	})
}

func TestEachJobDrawsItsOwnRandomNumberOnce(t *testing.T) {
	seen := map[uint32]bool{}
	for _, spec := range mustParse(t, "executable = run\n+N = $RANDOM_INTEGER(2,6,2)\nrequest_cpus = N\nqueue 200", testOptions()).Specs {
		if seen[spec.Terms.Cpus] = true; fmt.Sprint(spec.Terms.Cpus) != spec.Launch.Attributes["N"] {
			t.Fatalf("the request and the attribute differ: %v", spec)
		}
	}
	if len(seen) != 3 || !seen[2] || !seen[4] || !seen[6] {
		t.Errorf("got %v, want 2, 4 and 6", seen)
	}
}
