package classad

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
)

// check takes lines of the form "expression => value".
func check(t *testing.T, env Env, table string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(table)) {
		text, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		if got := env.Eval(mustParse(t, text)).String(); got != want {
			t.Errorf("%s is %s, want %s", text, got, want)
		}
	}
}

func TestOperators(t *testing.T) {
	check(t, Env{}, `
		2 + 3 * 4 - 10 / 4 % 3 => 12
		-9 / 2 => -4
		-9 % 2 => -1
		1 / 4.0 + true => 1.25
		5 % 0 => error
		5.0 / 0 => error
		5.5 % 2 => error
		-true => error
		-9223372036854775808 / -1 => -9223372036854775808
		{6 & 3, 6 | 3, 6 ^ 3, ~6, -16 >> 2, -1 >>> 60, 1 << 65} => {2, 7, 5, -7, -4, 15, 2}
		{2 < 2.5, "b" > "A", "x" == "X", "x" =?= "X", 2 =?= 2.0, 2 isnt 2} => {true, true, true, false, false, false}
		9007199254740993 == 9007199254740992 => false
		"2" < 3 => error
		{u && false, u && true, u || true, u || false, !u, u =?= undefined} => {false, undefined, true, undefined, undefined, true}
		{error && false, false && error, true || error, u && error, true && "a", 2 && 0.5} => {error, false, true, error, error, true}
		{u + error, u * 2, u < 1} => {error, undefined, undefined}
		{0 ? 1 : 2 ? 3 : 4, u ? 1 : 2, "a" ? 1 : 2} => {3, undefined, error}
		{u ?: u ?: 3, false ?: 1, error ?: 1, 5 ?: 1 + 2, 5 ? : 1 + 2} => {3, false, error, 7, 5}
		"a" /* joined */ "\tb\101" // to the end => "a\tbA"
		{{1, 2}[0], {1}[1], {1}[u], "a"[0], [a = 1]["A"], {[a = 1], [a = 2]}.a} => {1, error, undefined, error, 1, {1, 2}}`)
}

func TestScopes(t *testing.T) {
	check(t, Env{
		My: mustRecord(t, `[both = "my"; mine = 1; want = size > mine; loop = loop; 'odd name' = 5;
			inner = [both = "inner"; own = MY.both; up = parent.both; outside = mine; far = theirs]]`),
		Target: mustRecord(t, `[both = "target"; theirs = 2; swapped = {both, MY.both, TARGET.both, mine};
			g0 = [size = 1]; g1 = [size = 8]; parts = {g0, g1}]`),
	}, `
		{both, MY.both, TARGET.both, other["BOTH"], theirs, MY.theirs, TARGET.mine} => {"my", "my", "target", "target", 2, undefined, undefined}
		swapped => {"target", "target", "my", 1}
		{inner.own, inner.up, inner.outside, inner.far, 'Odd Name', nope.x, mine.x} => {"inner", "my", 1, undefined, 5, undefined, error}
		{countMatches(want, parts), countMatches(size > 0, {g0, nope}), countMatches(want, nope), countMatches(want, 1)} => {1, 1, 0, error}
		evalInEachContext(size * 2, TARGET.parts) => {2, 16}
		{unparse(want), unparse(nope), unparse(1), unresolved(want), unresolved(want, "^S")} => {"size > mine", "", error, "size", true}
		{eval(strcat("mi", "ne")), eval("1 +")} => {1, error}
		loop => error
		isError(loop) => error
		true || loop => true`)
}

func TestFunctions(t *testing.T) {
	check(t, Env{}, `
		{ifThenElse(0, error, 2), ifThenElse("a", 1, 2), debug(3), nope(), size(), size(1, 2)} => {2, error, 3, error, error, error}
		{isUndefined(u), isError(1 / 0), isInteger(1.0), isReal(1.0), isBoolean(1), isString(""), isList({}), isClassAd([])} => {true, true, false, true, false, true, true, true}
		{int(-2.9), int(" 12abc"), int("x"), int(u), real("1e2x"), real(true), bool("FALSE"), bool(2)} => {-2, 12, error, undefined, 100.0, 1.0, false, true}
		{floor(-0.5), ceiling("1.1"), round(0.5), round(1.5), floor(u), int(1e300)} => {-1, 2, 0, 2, error, 9223372036854775807}
		{pow(3, 4), pow(-2, 3), pow(4, -1), pow(9, 0.5), pow(0, 0), pow(u, 1)} => {81, -8, 0.25, 3.0, 1, error}
		{quantize(9, 4), quantize(0, 4), quantize(2.5, 2), quantize(5, {2, 8, "a"}), quantize(9, {2, 4}), quantize(9, {"a"})} => {12, 0, 4.0, 8, 12, error}
		{sum({1, u, 2}), sum({}), sum({"a"}), avg({1, 2}), min({3, 2.5}), max({3, 2.5}), max({}), sum(1)} => {3, 0, error, 1.5, 2.5, 3.0, undefined, error}
		{string(2.5), string({1, "a"}), strcat("a", 1, true), strcat("a", u), strcat()} => {"2.500000000000000E+00", "{ 1,\"a\" }", "a1true", undefined, ""}
		{join("-", 1, u, "b"), join(", ", {1, 2}), join({"a", "b"}), join("-", error)} => {"1-b", "1, 2", "ab", error}
		{substr("hello", 1, 3), substr("hello", -2), substr("hello", 1, -3), substr("hello", 9), substr(1, 1)} => {"ell", "lo", "e", "", error}
		{toUpper("aé"), toLower("AB"), size("é"), size({1, 2}), size([a = 1]), strcmp("B", "a"), stricmp("B", "a")} => {"Aé", "ab", 2, 2, 1, -1, 1}
		{versionGT("7.10", "7.9"), versionGE("1", "2"), versionLT("a", "b"), versionLE("2", "2"), versionEQ("1.0", "1"), version_in_range("12.2", "11.8", "12.10")} => {true, false, true, true, false, true}
		{split(" a, b  c"), split("a;;b", ";"), splitUserName("a"), splitSlotName("a"), splitSlotName("s@m")} => {{"a", "b", "c"}, {"a", "", "b"}, {"a", ""}, {"", "a"}, {"s", "m"}}
		{member(2, {"a", 2.0}), identicalMember(2, {2.0}), identicalMember(u, {u}), member(u, {1}), member({}, {})} => {true, false, true, undefined, error}
		{anyCompare(">", {1, 5}, 4), allCompare(">", {1, 5}, 4), allCompare("isnt", {}, 1), anyCompare("+", {1}, 1)} => {true, false, true, error}
		{stringListSize("a; b c;;", ";"), stringListSum("1, 2"), stringListAvg("1,2"), stringListMin("3,2.5"), stringListMax(""), stringListSum("x")} => {2, 3, 1.5, 2.5, undefined, error}
		{stringListMember("B", "a,b"), stringListIMember("B", "a,b"), stringListMember("a", u), stringListsIntersect("a,b", "c b")} => {false, true, false, true}
		{stringListSubsetMatch("a,c", "a,b"), stringListISubsetMatch("A", "a,b"), stringListSubsetMatch(u, "a"), stringListSubsetMatch(u, u)} => {false, true, true, undefined}
		{regexp("^A\\d+$", "a100"), regexp("^A\\d+$", "a100", "i"), regexp("(", ""), regexp("a", u)} => {false, true, error, undefined}
		{regexpMember("b", {"a", "ab"}), regexpMember("b", {u}), regexpMember("b", {1}), stringList_regexpMember("^b", "a,b")} => {true, undefined, error, true}
		{regexps("(.)@(.)", "xa@by", "\\2\\1"), regexps("z", "a", "b"), replace("a", "banana", "o"), replaceAll("a", "banana", "o")} => {"ba", "", "bonana", "bonono"}
		{envV1ToV2("B=1;A=x y"), mergeEnvironment("A='x y' B=1", u, "B=2"), envV1ToV2("A")} => {"'A=x y' B=1", "'A=x y' B=2", error}
		{userHome("a"), userHome("a", "/d"), userMap("m", "a"), userMap("m", "a", "p", "d")} => {undefined, "/d", undefined, "d"}
		{interval(59), interval(61), interval(90061), formatTime(1700000000), formatTime(1700000000, "%F %T %j %U %%")} => {"59", "1:01", "1+01:01:01", "Tue Nov 14 22:13:20 2023", "2023-11-14 22:13:20 318 46 %"}
		{int(absTime("1970-01-02T00:00:00-01:30")), absTime("2024-03-01"), absTime(0, 3600), absTime("x")} => {91800, absTime("2024-03-01T00:00:00+00:00"), absTime("1970-01-01T01:00:00+01:00"), error}
		{real(relTime("1+02:03:04")), real(relTime("2h 5s")), absTime(100) - absTime(10), relTime(5) * 2 > relTime(9), isAbstime(absTime(1) + relTime(1))} => {93784.0, 7205.0, relTime("1:30"), true, true}`)
}

func TestVersionsAreInOrder(t *testing.T) {
	versions := strings.Fields("000 00 01 010 09 0 1 1.2 1.10 9 10 a")
	for i, a := range versions {
		for k, b := range versions {
			if got := CompareVersions(a, b); (got < 0) != (i < k) || (got > 0) != (i > k) {
				t.Errorf("comparing %s with %s gives %d", a, b, got)
			}
		}
	}
}

func TestTheClockIsReadOnlyWhenItIsReached(t *testing.T) {
	for text, want := range map[string]int{"time() + CurrentTime": 1, "MY.CurrentTime": 1, "formatTime()": 1, "false && time() > 0": 0, "1": 0} {
		reads := 0
		Env{Now: func() int64 { reads++; return 7 }}.Eval(mustParse(t, text))
		if reads != want {
			t.Errorf("%s read the clock %d times, want %d", text, reads, want)
		}
	}
	check(t, Env{Now: func() int64 { return 7 }}, "time() + CurrentTime => 14")
}

func TestRandomFollowsTheSeed(t *testing.T) {
	e, seen := mustParse(t, "{random(3), random(3)}"), map[string]bool{}
	for seed := range uint64(200) {
		first := Env{Seed: seed}.Eval(e).String()
		if seen[first] = true; first != (Env{Seed: seed}).Eval(e).String() {
			t.Fatalf("seed %d gives two results", seed)
		}
	}
	if len(seen) != 9 {
		t.Errorf("got %v, want all nine pairs", seen)
	}
}

// doubling defines a0 to a60, each but the first by a format that is given the name before.
func doubling(first, format string) string {
	text := "[a0 = " + first
	for i := range 60 {
		text += fmt.Sprintf("; a%d = ", i+1) + fmt.Sprintf(format, fmt.Sprint("a", i))
	}
	return text + "].a60"
}

func TestEvaluationStopsAtItsLimits(t *testing.T) {
	long := `"` + strings.Repeat("a", 100_000) + `"`
	for name, text := range map[string]string{
		"sums":        doubling("1", "%[1]s + %[1]s"),
		"lists":       doubling("1", "{%[1]s, %[1]s}"),
		"strings":     doubling(`"ab"`, `replaceAll(".", %s, "\\0\\0")`),
		"quotes":      doubling(`"\""`, "string({%s})"),
		"eval":        `[a = "eval(a)"; b = eval(a)].b`,
		"separators":  "join(" + long + strings.Repeat(", 1", 100) + ")",
		"big ads":     "[a = [s = " + long + "]; b = {a" + strings.Repeat(", a", 100) + "}].b",
		"repeats":     `regexp("` + strings.Repeat("a{1000}", 100) + `", "a")`,
		"folding":     `regexp("` + strings.Repeat(`[B-\\x{1E942}]`, 100) + `", "a", "i")`,
		"search":      `regexp("(a|b){500}c", ` + long + ")",
		"each search": `replaceAll("a.*b|a", "` + strings.Repeat("a", 10_000) + `", "")`,
	} {
		steps := 0
		if got := (Env{Spent: &steps}).Eval(mustParse(t, "isString("+text+")")); !got.IsError() || steps <= MaxSteps {
			t.Errorf("%s: got %.50s after %d steps", name, got, steps)
		}
	}
	check(t, Env{}, strings.Repeat(`"a" == "b" || `, 10_000)+"true => true")
}

func TestSyntaxErrors(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "expected a value but the expression ends at position 1",
		"(1":                                  `expected ")" but the expression ends at position 3`,
		"a = 1":                               `expected an operator but found "=" (to compare, write ==) at position 3`,
		"2 GB":                                `expected an operator but found "GB" at position 3`,
		"f(1 2)":                              `expected "," or ")" but found "2" at position 5`,
		"[a = 1, b = 2]":                      `expected ";" or "]" but found "," at position 7`,
		`1 + "a`:                              "unclosed quote at position 5",
		"1 /* a":                              "unclosed comment at position 3",
		"a “b”":                               `unexpected character '“' at position 3`,
		"9223372036854775808":                 "does not fit 64 bits",
		strings.Repeat("(", 500):              "nests more than 200 deep",
		strings.Repeat("!", 500):              "nests more than 200 deep",
		strings.Repeat("a.", 500) + "a":       "nests more than 200 deep",
		strings.Repeat("1", MaxSize+1):        "limit of 256 KiB",
		strings.Repeat("1+", MaxSize/3) + "1": "limit of 256 KiB",
	} {
		_, err := Parse(text)
		if _, ok := errors.AsType[*SyntaxError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestOldSyntax(t *testing.T) {
	for old, want := range map[string]string{
		`"a\nb"`:              `"a\\nb"`,
		`f("say \"hi\"", 1)`:  `f("say \"hi\"", 1)`,
		`"C:\dir\"`:           `"C:\\dir\\"`,
		`regexp("\d\\", "x")`: "",
	} {
		e, err := ParseOld(old)
		if want == "" {
			if err == nil {
				t.Errorf("%s was read as %s", old, e)
			}
		} else if err != nil || e.String() != want || OldString(e) != old || Modernize(old) != want {
			t.Errorf("%s: got %v, %v and %s", old, e, err, Modernize(old))
		}
	}
}

func TestValuesReadBack(t *testing.T) {
	for _, v := range []Value{
		Int(math.MinInt64), Real(0.1), Real(-3), Real(1e300), Real(5e-324), Real(math.Inf(-1)), Real(math.NaN()),
		String("\x00\x1b1\xff\u202e\"\\é"), List(Undefined(), Error(), List(Bool(true))), Nested(mustRecord(t, "['true' = 1; b = {c}]")),
	} {
		if got := (Env{}).Eval(mustParse(t, v.String())); got.String() != v.String() || got.Type() != v.Type() || got.s != v.s {
			t.Errorf("%s reads back as %s", v, got)
		}
	}
}

func TestRecordIgnoresCaseAndKeepsOrder(t *testing.T) {
	var r Record
	r.Set("B", Literal(Int(1)))
	r.Set("a", mustParse(t, "b+1"))
	r.Set("b", Literal(Int(2)))
	if got := (Env{My: &r}).Attr("A"); r.String() != "[B = 2; a = b + 1]" || r.Len() != 2 || got != Int(3) {
		t.Errorf("got %s and %s", &r, got)
	}
}

func TestAnalysis(t *testing.T) {
	e := mustParse(t, `((a || TARGET.b) && (MY.c && A)) && [d = 1; e = d + f].e > Time() && other["g"].h`)
	if got, want := fmt.Sprint(Clauses(e)), `[a || TARGET.b MY.c A [d = 1; e = d + f].e > Time() other["g"].h]`; got != want {
		t.Errorf("the clauses are %s, want %s", got, want)
	}
	want := []Reference{{NoScope, "a"}, {TargetScope, "b"}, {MyScope, "c"}, {NoScope, "f"}, {TargetScope, "g"}}
	if got := References(e); !slices.Equal(got, want) {
		t.Errorf("the references are %v, want %v", got, want)
	}
	if !Calls(e, "TIME") || Calls(e, "a") || Fault(e) != nil {
		t.Errorf("the calls of %s are misjudged", e)
	}
	for _, text := range []string{"1 + nope()", "{size()}", `regexp("(?!a)", b)`} {
		if Fault(mustParse(t, text)) == nil {
			t.Errorf("%s has no fault", text)
		}
	}
	if Clauses(nil) != nil || References(nil) != nil || Calls(nil, "time") || !(Env{}).Eval(nil).IsUndefined() {
		t.Error("nil is not taken as no expression")
	}
}

func TestTheManualListsEveryFunction(t *testing.T) {
	manual, err := os.ReadFile("../../docs/classads.md")
	if err != nil {
		t.Fatal(err)
	}
	for name := range functions {
		if !strings.Contains(lower(string(manual)), "`"+name+"`") {
			t.Errorf("docs/classads.md does not mention %s", name)
		}
	}
}
