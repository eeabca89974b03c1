// Package classad is HTCondor's ClassAd expression language.
//
// It is pure: the time and the seed of random() are given to it. The scheduler
// evaluates what users wrote, so both parsing and evaluation have fixed limits,
// and no input makes either panic.
package classad

import (
	"iter"
	"math"
	"slices"
)

type kind uint8

const (
	undefinedKind kind = iota
	errorKind
	boolKind
	intKind
	realKind
	stringKind
	listKind
	adKind
	absTimeKind
	relTimeKind
)

var kindNames = [...]string{"undefined", "error", "boolean", "integer", "real", "string", "list", "classad", "abstime", "reltime"}

// A Value is the result of an expression. It is immutable, and the zero Value is undefined.
type Value struct {
	kind kind
	zone int32 // of an absolute time, in seconds east of UTC
	n    int64 // a boolean, an integer, an absolute time, or the bits of a real or a relative time
	s    string
	c    *compound
}

// A compound is the content of a list or of a nested ad.
type compound struct {
	items  []Value
	record *recordExpr
	outer  *scope // where the ad was written, and so where the names that it lacks are looked up
	size   int    // about the length of its text
}

// Undefined returns the value of an attribute that does not exist.
func Undefined() Value { return Value{} }

// Error returns the value of an operation that makes no sense.
func Error() Value { return Value{kind: errorKind} }

// Bool returns a boolean.
func Bool(b bool) Value {
	if b {
		return Value{kind: boolKind, n: 1}
	}
	return Value{kind: boolKind}
}

// Int returns an integer.
func Int(n int64) Value { return Value{kind: intKind, n: n} }

// Real returns a real number.
func Real(r float64) Value { return Value{kind: realKind, n: int64(math.Float64bits(r))} }

// String returns a string.
func String(s string) Value { return Value{kind: stringKind, s: s} }

// List returns a list.
func List(items ...Value) Value { return listOf(slices.Clone(items)) }

// Nested returns a copy of the record as a value, for an ad inside an ad.
func Nested(r *Record) Value {
	e := &recordExpr{}
	for name, value := range r.All() {
		e.Set(name, value)
	}
	e.size = len(e.Record.String())
	return adOf(e, nil)
}

func listOf(items []Value) Value {
	c := &compound{items: items}
	for _, item := range items {
		c.size += item.size()
	}
	return Value{kind: listKind, c: c}
}

func adOf(e *recordExpr, outer *scope) Value {
	return Value{kind: adKind, c: &compound{record: e, outer: outer, size: e.size}}
}

// size is what the value counts for in an evaluation's budget of bytes.
func (v Value) size() int {
	const overhead = 40
	if v.c != nil {
		return overhead + v.c.size
	}
	return overhead + len(v.s)
}

// Type names the value's type: undefined, error, boolean, integer, real, string, list, classad, abstime or reltime.
func (v Value) Type() string { return kindNames[v.kind] }

// IsUndefined reports whether the value is undefined.
func (v Value) IsUndefined() bool { return v.kind == undefinedKind }

// IsError reports whether the value is error.
func (v Value) IsError() bool { return v.kind == errorKind }

func (v Value) isNumber() bool { return v.kind == boolKind || v.kind == intKind || v.kind == realKind }

func (v Value) float() float64 { return math.Float64frombits(uint64(v.n)) }

// AsBool returns a boolean, or whether a number is other than zero.
func (v Value) AsBool() (b, ok bool) {
	r, ok := v.AsReal()
	return r != 0, ok
}

// AsInt returns a number or a boolean as an integer, rounded towards zero.
func (v Value) AsInt() (int64, bool) {
	switch v.kind {
	case boolKind, intKind:
		return v.n, true
	case realKind:
		return truncate(v.float()), true
	}
	return 0, false
}

// truncate saturates, where Go's conversion would differ between processors.
func truncate(r float64) int64 {
	switch {
	case r >= math.MaxInt64:
		return math.MaxInt64
	case r > math.MinInt64:
		return int64(r)
	}
	return math.MinInt64
}

// AsReal returns a number or a boolean as a real.
func (v Value) AsReal() (float64, bool) {
	switch v.kind {
	case boolKind, intKind:
		return float64(v.n), true
	case realKind:
		return v.float(), true
	}
	return 0, false
}

// AsString returns the content of a string.
func (v Value) AsString() (string, bool) { return v.s, v.kind == stringKind }

// AsList returns the items of a list.
func (v Value) AsList() ([]Value, bool) {
	if v.kind != listKind {
		return nil, false
	}
	return slices.Clone(v.c.items), true
}

// AsAd returns the attributes of a nested ad, unevaluated.
func (v Value) AsAd() (iter.Seq2[string, Expr], bool) {
	if v.kind != adKind {
		return nil, false
	}
	return v.c.record.All(), true
}

// String returns the value in ClassAd syntax.
func (v Value) String() string { return Literal(v).String() }

// Native returns the value as encoding/json can write it. Undefined and error are nil; a nested ad,
// a time and a real that is not finite are their text.
func (v Value) Native() any {
	switch v.kind {
	case undefinedKind, errorKind:
		return nil
	case boolKind:
		return v.n != 0
	case intKind:
		return v.n
	case stringKind:
		return v.s
	case listKind:
		items := make([]any, len(v.c.items))
		for i, item := range v.c.items {
			items[i] = item.Native()
		}
		return items
	case realKind:
		if r := v.float(); !math.IsInf(r, 0) && !math.IsNaN(r) {
			return r
		}
	}
	return v.String()
}

// Text returns what the language's string() makes of the value, but undefined and error as their names.
func (v Value) Text() string {
	switch v.kind {
	case stringKind:
		return v.s
	case absTimeKind, relTimeKind:
		return timeText(v)
	}
	return format(Literal(v), inString)
}
