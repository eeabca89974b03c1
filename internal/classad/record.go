package classad

import (
	"iter"
	"strings"
)

// An Ad gives names to expressions.
type Ad interface {
	// Lookup returns the attribute, or nil. The name arrives in lower case.
	Lookup(lower string) Expr
}

// A Record is an Ad that keeps its attributes in order. The zero Record is empty and ready for use.
type Record struct {
	names  []string
	values []Expr
	index  map[string]int
}

// Set adds an attribute, or replaces the expression of one whose name differs at most in case.
// A nil expression is stored as undefined.
func (r *Record) Set(name string, e Expr) {
	if e == nil {
		e = Literal(Undefined())
	}
	key := lower(name)
	if i, ok := r.index[key]; ok {
		r.values[i] = e
		return
	}
	if r.index == nil {
		r.index = map[string]int{}
	}
	r.index[key] = len(r.names)
	r.names, r.values = append(r.names, name), append(r.values, e)
}

// Lookup returns the attribute with this name in any case, or nil.
func (r *Record) Lookup(name string) Expr {
	if r == nil {
		return nil
	}
	if i, ok := r.index[lower(name)]; ok {
		return r.values[i]
	}
	return nil
}

// All yields the attributes in the order in which they were first set.
func (r *Record) All() iter.Seq2[string, Expr] {
	return func(yield func(string, Expr) bool) {
		for i := range r.Len() {
			if !yield(r.names[i], r.values[i]) {
				return
			}
		}
	}
}

// Len returns the number of attributes.
func (r *Record) Len() int {
	if r == nil {
		return 0
	}
	return len(r.names)
}

// String returns the record as ParseRecord reads it: [a = 1; b = 2].
func (r *Record) String() string {
	var p printer
	p.record(r)
	return p.String()
}

// lower folds ASCII letters only, as HTCondor does.
func lower(s string) string { return shiftLetters(s, 'A', 'a') }

func upper(s string) string { return shiftLetters(s, 'a', 'A') }

func shiftLetters(s string, from, to byte) string {
	for i := range len(s) {
		if s[i]-from >= 26 {
			continue
		}
		var b strings.Builder
		b.Grow(len(s))
		b.WriteString(s[:i])
		for ; i < len(s); i++ {
			c := s[i]
			if c-from < 26 {
				c += to - from
			}
			b.WriteByte(c)
		}
		return b.String()
	}
	return s
}
