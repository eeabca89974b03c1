package classad

import (
	"iter"
	"slices"
)

// An Expr is a parsed expression. It is immutable and safe for concurrent use; nil means none.
type Expr interface {
	// String returns canonical text that Parse reads back.
	String() string
	isExpr()
}

type (
	// A literalExpr holds any value but a list or an ad.
	literalExpr struct{ value Value }
	nameExpr    struct {
		name, lower string
		rooted      bool // written .name, which skips the nested ads around it
	}
	selectExpr struct {
		from        Expr
		name, lower string
	}
	indexExpr struct{ from, index Expr }
	parenExpr struct{ inner Expr }
	unaryExpr struct {
		op      string
		operand Expr
	}
	// A chainExpr is a run of binary operators of one precedence, applied from the left.
	// It is flat so that a thousand alternatives are not a thousand levels deep.
	chainExpr struct {
		operands []Expr
		ops      []string // ops[i] follows operands[i]
	}
	// A choiceExpr is test ? yes : no. Without yes it is test, unless that is undefined.
	choiceExpr struct{ test, yes, no Expr }
	callExpr   struct {
		name, lower string
		args        []Expr
	}
	listExpr   struct{ items []Expr }
	recordExpr struct {
		Record
		size int
	}
)

func (*literalExpr) isExpr() {}
func (*nameExpr) isExpr()    {}
func (*selectExpr) isExpr()  {}
func (*indexExpr) isExpr()   {}
func (*parenExpr) isExpr()   {}
func (*unaryExpr) isExpr()   {}
func (*chainExpr) isExpr()   {}
func (*choiceExpr) isExpr()  {}
func (*callExpr) isExpr()    {}
func (*listExpr) isExpr()    {}
func (*recordExpr) isExpr()  {}

func (e *literalExpr) String() string { return format(e, newSyntax) }
func (e *nameExpr) String() string    { return format(e, newSyntax) }
func (e *selectExpr) String() string  { return format(e, newSyntax) }
func (e *indexExpr) String() string   { return format(e, newSyntax) }
func (e *parenExpr) String() string   { return format(e, newSyntax) }
func (e *unaryExpr) String() string   { return format(e, newSyntax) }
func (e *chainExpr) String() string   { return format(e, newSyntax) }
func (e *choiceExpr) String() string  { return format(e, newSyntax) }
func (e *callExpr) String() string    { return format(e, newSyntax) }
func (e *listExpr) String() string    { return format(e, newSyntax) }
func (e *recordExpr) String() string  { return format(e, newSyntax) }

// Literal returns the expression whose value is v.
func Literal(v Value) Expr {
	switch v.kind {
	case listKind:
		e := &listExpr{items: make([]Expr, len(v.c.items))}
		for i, item := range v.c.items {
			e.items[i] = Literal(item)
		}
		return e
	case adKind:
		return v.c.record
	}
	return &literalExpr{v}
}

// Constant returns the value of an expression that is a single number, string, boolean, undefined or error.
func Constant(e Expr) (Value, bool) {
	if l, ok := e.(*literalExpr); ok {
		return l.value, true
	}
	return Value{}, false
}

// Clauses returns the terms that && joins at the top of the expression, looking through parentheses.
func Clauses(e Expr) []Expr {
	e = unwrap(e)
	if e == nil {
		return nil
	}
	chain, ok := e.(*chainExpr)
	if !ok || chain.ops[0] != "&&" {
		return []Expr{e}
	}
	var clauses []Expr
	for _, operand := range chain.operands {
		clauses = append(clauses, Clauses(operand)...)
	}
	return clauses
}

func unwrap(e Expr) Expr {
	for {
		paren, ok := e.(*parenExpr)
		if !ok {
			return e
		}
		e = paren.inner
	}
}

// A Scope is the ad in which a reference asks for its attribute.
type Scope int

// The scopes of Name, MY.Name and TARGET.Name.
const (
	NoScope Scope = iota
	MyScope
	TargetScope
)

// A Reference is an attribute that an expression names, spelled as it first appears.
type Reference struct {
	Scope Scope
	Name  string
}

// String returns the reference as it is written in an expression.
func (r Reference) String() string {
	return [...]string{NoScope: "", MyScope: "MY.", TargetScope: "TARGET."}[r.Scope] + r.Name
}

// References returns the attributes that the expression names outside its own nested ads, each once.
// Names that are computed, as by eval(), are not among them.
func References(e Expr) []Reference {
	f := referenceFinder{seen: map[Reference]bool{}}
	f.visit(e, nil)
	return f.found
}

type referenceFinder struct {
	found []Reference
	seen  map[Reference]bool
}

func (f *referenceFinder) add(scope Scope, name string) {
	if key := (Reference{scope, lower(name)}); !f.seen[key] {
		f.seen[key] = true
		f.found = append(f.found, Reference{scope, name})
	}
}

func (f *referenceFinder) visit(e Expr, nested []*recordExpr) {
	local := func(name string) bool {
		return slices.ContainsFunc(nested, func(r *recordExpr) bool { return r.Lookup(name) != nil })
	}
	switch e := e.(type) {
	case *nameExpr:
		if scopeNamed(e) == NoScope && (e.rooted || !local(e.lower)) {
			f.add(NoScope, e.name)
		}
	case *selectExpr:
		if scope := scopeNamed(e.from); scope != NoScope && (scope == TargetScope || !local(e.lower)) {
			f.add(scope, e.name)
		}
	case *indexExpr:
		if v, _ := Constant(e.index); v.kind == stringKind && scopeNamed(e.from) != NoScope {
			f.add(scopeNamed(e.from), v.s)
		}
	case *recordExpr:
		nested = append(nested, e)
	}
	for child := range children(e) {
		f.visit(child, nested)
	}
}

func scopeNamed(e Expr) Scope {
	if name, ok := e.(*nameExpr); ok {
		switch name.lower {
		case "my", "self":
			return MyScope
		case "target", "other":
			return TargetScope
		}
	}
	return NoScope
}

// Calls reports whether the expression calls the function, whose name may be in any case.
func Calls(e Expr, name string) bool {
	name = lower(name)
	for call := range calls(e) {
		if call.lower == name {
			return true
		}
	}
	return false
}

func calls(e Expr) iter.Seq[*callExpr] {
	return func(yield func(*callExpr) bool) {
		for todo := []Expr{e}; len(todo) > 0; todo = todo[1:] {
			if call, ok := todo[0].(*callExpr); ok && !yield(call) {
				return
			}
			todo = slices.AppendSeq(todo, children(todo[0]))
		}
	}
}

func children(e Expr) iter.Seq[Expr] {
	var all []Expr
	switch e := e.(type) {
	case *selectExpr:
		all = []Expr{e.from}
	case *indexExpr:
		all = []Expr{e.from, e.index}
	case *parenExpr:
		all = []Expr{e.inner}
	case *unaryExpr:
		all = []Expr{e.operand}
	case *chainExpr:
		all = e.operands
	case *choiceExpr:
		all = []Expr{e.test, e.yes, e.no}
		if e.yes == nil {
			all = []Expr{e.test, e.no}
		}
	case *callExpr:
		all = e.args
	case *listExpr:
		all = e.items
	case *recordExpr:
		all = e.values
	}
	return slices.Values(all)
}
