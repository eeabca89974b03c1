package classad

import (
	"fmt"
	"slices"
	"strings"
)

// A function is a built-in. Its parameters have a letter each:
//
//	s  a string
//	S  a string, for which undefined is as wrong as any other type
//	t  any value, converted as by string()
//	i  an integer
//	l  a list
//	v  any value but undefined and error
//	a  any value at all
//	x  an expression, which the function evaluates if it wants to
//
// Those after a | are optional, and a final * repeats the last. Unless its letter says otherwise,
// an undefined argument makes the result undefined. One of the wrong type makes it an error.
type function struct {
	parameters string
	apply      func(c *invocation) Value
}

// An invocation is one call of a function.
type invocation struct {
	*evaluator
	scope *scope
	exprs []Expr
	args  []Value
}

// functions is by name in lower case.
var functions map[string]function

func init() {
	functions = map[string]function{
		"ifthenelse":        {"xxx", func(c *invocation) Value { return c.choose(c.exprs[0], c.exprs[1], c.exprs[2], c.scope) }},
		"debug":             {"a", func(c *invocation) Value { return c.args[0] }},
		"eval":              {"t", evalText},
		"unparse":           {"x", unparse},
		"unresolved":        {"x|S", unresolved},
		"evalineachcontext": {"xa", evalInEachContext},
		"countmatches":      {"xa", countMatches},

		"isundefined": is(undefinedKind), "iserror": is(errorKind), "isboolean": is(boolKind),
		"isinteger": is(intKind), "isreal": is(realKind), "isstring": is(stringKind), "islist": is(listKind),
		"isclassad": is(adKind), "isabstime": is(absTimeKind), "isreltime": is(relTimeKind),
	}
	for _, group := range []map[string]function{numberFunctions, stringFunctions, listFunctions, patternFunctions, timeFunctions} {
		for name, f := range group {
			functions[name] = f
		}
	}
}

func is(k kind) function {
	return function{"a", func(c *invocation) Value { return Bool(c.args[0].kind == k) }}
}

// letters returns the letters of the parameters, and whether the function takes so many arguments.
func (f function) letters(arguments int) (string, bool) {
	letters, repeats := strings.CutSuffix(f.parameters, "*")
	required, optional, _ := strings.Cut(letters, "|")
	return required + optional, arguments >= len(required) && (repeats || arguments <= len(required)+len(optional))
}

// Fault names a call in the expression that is an error whatever the ads hold: of a function that does not
// exist, with the wrong number of arguments, or with a pattern that cannot be used. It returns nil if there is none.
func Fault(e Expr) error {
	patterns := &evaluator{}
	for call := range calls(e) {
		f, ok := functions[call.lower]
		if !ok {
			return fmt.Errorf("there is no function %.40q", call.name)
		}
		if _, ok := f.letters(len(call.args)); !ok {
			return fmt.Errorf("%s() has the wrong number of arguments", call.name)
		}
		if _, ok := patternFunctions[call.lower]; !ok {
			continue
		}
		if v, _ := Constant(call.args[0]); v.kind == stringKind {
			if _, ok := patterns.compile(v.s, ""); !ok {
				return fmt.Errorf("the pattern %.40q is malformed, too large, or uses look-around or a back-reference", v.s)
			}
		}
	}
	return nil
}

func (ev *evaluator) call(e *callExpr, s *scope) Value {
	f, known := functions[e.lower]
	letters, fits := f.letters(len(e.args))
	if !known || !fits || !ev.spend(len(e.args)) {
		return Error()
	}

	c := &invocation{evaluator: ev, scope: s, exprs: e.args, args: make([]Value, len(e.args))}
	var undefined, wrong bool
	for i, arg := range e.args {
		letter := letters[min(i, len(letters)-1)]
		if letter == 'x' {
			continue
		}
		v := ev.eval(arg, s)
		if v.c != nil {
			ev.spend(len(v.c.items)) // the function may read it through
		}
		switch {
		case letter == 'a':
		case v.IsUndefined() && letter != 'S':
			undefined = true
		case letter == 't' && !v.IsError():
			v = ev.text(v)
		case letter == 'v':
			wrong = wrong || v.IsError()
		default:
			wrong = wrong || v.kind != parameterKinds[letter]
		}
		c.args[i] = v
	}
	switch {
	case wrong || ev.exhausted:
		return Error()
	case undefined:
		return Undefined()
	}
	return f.apply(c)
}

var parameterKinds = [128]kind{'s': stringKind, 'S': stringKind, 't': stringKind, 'i': intKind, 'l': listKind}

// optional returns a string argument, or the fallback if the call has none there.
func (c *invocation) optional(i int, fallback string) string {
	if i < len(c.args) {
		return c.args[i].s
	}
	return fallback
}

// built pays for a string whose length the arguments bound.
func (ev *evaluator) built(s string) Value {
	if !ev.allocate(len(s)) {
		return Error()
	}
	return String(s)
}

// text converts a value as string() does.
func (ev *evaluator) text(v Value) Value {
	switch {
	case v.IsUndefined() || v.IsError() || v.kind == stringKind:
		return v
	case !ev.allocate(v.size()):
		return Error()
	}
	return ev.built(v.Text())
}

func evalText(c *invocation) Value {
	if !c.spend(len(c.args[0].s)) {
		return Error()
	}
	e, err := Parse(c.args[0].s)
	if err != nil {
		return Error()
	}
	return c.eval(e, c.scope)
}

// definition returns the expression that the first argument names, if that is a reference.
func (c *invocation) definition() (e Expr, home *scope, isReference bool) {
	switch ref := c.exprs[0].(type) {
	case *nameExpr:
		e, home = c.resolve(ref.lower, c.scope, true)
	case *selectExpr:
		if home = namedScope(ref.from, c.scope); home != nil {
			e, home = c.resolve(ref.lower, home, false)
		} else if from := c.eval(ref.from, c.scope); from.kind == adKind {
			e, home = c.resolve(ref.lower, from.inside(), false)
		}
	default:
		return nil, nil, false
	}
	return e, home, true
}

func unparse(c *invocation) Value {
	e, _, ok := c.definition()
	if !ok {
		return Error()
	}
	return c.built(format(e, inString))
}

func unresolved(c *invocation) Value {
	e, home, ok := c.definition()
	switch {
	case !ok:
		return Error()
	case e == nil:
		return Undefined()
	}
	var names []string
	seen := map[Reference]bool{}
	for todo := []Expr{e}; len(todo) > 0 && c.spend(len(todo[0].String())); todo = todo[1:] {
		for _, ref := range References(todo[0]) {
			key := Reference{NoScope, lower(ref.Name)}
			own, _ := c.resolve(key.Name, home, false)
			external := own == nil || ref.Scope == TargetScope
			if external {
				key.Scope = TargetScope
			}
			switch {
			case seen[key]:
			case external:
				names = append(names, ref.Name)
			default:
				todo = append(todo, own)
			}
			seen[key] = true
		}
	}
	slices.SortFunc(names, func(a, b string) int { return strings.Compare(lower(a), lower(b)) })
	if len(c.args) == 1 {
		return c.built(strings.Join(names, ","))
	}
	return c.matchAny(c.args[1].s, "i", stringValues(names))
}

// inEachContext evaluates the first argument, or the expression that it names, inside each of a list of ads.
func (c *invocation) inEachContext() []Value {
	e, _, _ := c.definition()
	if e == nil {
		e = c.exprs[0]
	}
	results := make([]Value, len(c.args[1].c.items))
	for i, ad := range c.args[1].c.items {
		switch ad.kind {
		case adKind:
			inside := ad.inside()
			inside.matched = true
			results[i] = c.eval(e, inside)
		case undefinedKind:
		default:
			results[i] = Error()
		}
	}
	return results
}

func evalInEachContext(c *invocation) Value {
	switch c.args[1].kind {
	case undefinedKind:
		return Undefined()
	case listKind:
		return c.list(c.inEachContext())
	}
	return Error()
}

func countMatches(c *invocation) Value {
	switch c.args[1].kind {
	case undefinedKind:
		return Int(0)
	case listKind:
		var n int64
		for _, v := range c.inEachContext() {
			if b, _ := v.AsBool(); b {
				n++
			}
		}
		return Int(n)
	}
	return Error()
}
