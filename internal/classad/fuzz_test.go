package classad

import (
	"maps"
	"slices"
	"testing"
	"unicode/utf8"
)

func FuzzParse(f *testing.F) {
	for _, text := range []string{
		`a ?: -1.5e3 * (b[0] >>> 2) isnt .c ? "x\n\101" 'q' : {1, [d = MY.e; f = 2].f}`,
		`---0 + 1 .a - -2 . b /* c */ ? : TARGET["g"]`,
		`replaceAll("(a)|b", "abc", "\\1", "i") == strcat(absTime("2024-01-02"), relTime("1:02"))`,
	} {
		f.Add(text)
	}
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		f.Add(name + `(s, l, 1)`)
	}
	my, _ := ParseRecord(`[a = 1; b = {a, 2.5}; s = "a,b"; l = {[x = 1], "a"}; loop = loop]`)
	f.Fuzz(func(t *testing.T, text string) {
		env := Env{My: my, Target: my}
		if old, err := ParseOld(text); err == nil {
			if e, err := Parse(Modernize(text)); len(text) < MaxSize/8 && (err != nil || e.String() != old.String()) {
				t.Fatalf("%q is %s in the old syntax, but modernized it is %v (%v)", text, old, e, err)
			}
		}
		e, err := Parse(text)
		if err != nil {
			return
		}
		canonical := e.String()
		again := mustParse(t, canonical)
		if again.String() != canonical || !utf8.ValidString(canonical) {
			t.Fatalf("%q prints as %q, and then as %q", text, canonical, again)
		}
		if first, second := env.Eval(e).String(), env.Eval(again).String(); first != second {
			t.Fatalf("%q is %s, but %q is %s", text, first, canonical, second)
		}
		_, _, _ = Clauses(e), References(e), Fault(e)
	})
}

// TestNoArgumentsPanic calls every function with every kind of value in its first three places.
func TestNoArgumentsPanic(t *testing.T) {
	values := mustParse(t, `{u, error, true, 0, -9223372036854775808, real("nan"), "", "a", {}, {1, "a"}, [], absTime(1), relTime(1)}`).(*listExpr).items
	for name := range functions {
		var try func(args []Expr)
		try = func(args []Expr) {
			call := &callExpr{name: name, lower: name, args: args}
			if _, err := Parse(Env{}.Eval(call).String()); err != nil {
				t.Fatalf("the value of %s does not read back: %v", call, err)
			}
			for _, v := range values {
				if len(args) < 3 {
					try(append(slices.Clip(args), v))
				}
			}
		}
		try(nil)
	}
}
