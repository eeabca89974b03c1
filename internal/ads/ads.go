// Package ads shows jobs, nodes and GPUs as ClassAds, with HTCondor's names and values. It is pure.
// docs/matching.md and docs/triggers.md list the attributes.
package ads

import (
	"iter"
	"strings"

	"github.com/roost-sched/roost/internal/classad"
)

// Listed is an ad that can say what it holds.
type Listed interface {
	classad.Ad
	All() iter.Seq2[string, classad.Expr]
}

func integer[N ~int | ~int32 | ~int64 | ~uint32 | ~uint64](n N) classad.Expr {
	return classad.Literal(classad.Int(int64(n)))
}

func number(r float64) classad.Expr { return classad.Literal(classad.Real(r)) }
func boolean(b bool) classad.Expr   { return classad.Literal(classad.Bool(b)) }

// text is nil for an empty string, which leaves the attribute undefined.
func text(s string) classad.Expr {
	return when(s != "", classad.Literal(classad.String(s)))
}

func list(items []string) classad.Expr { return text(strings.Join(items, ",")) }

func when(known bool, e classad.Expr) classad.Expr {
	if !known {
		return nil
	}
	return e
}

// Parsed returns a stored expression. That is nil for an empty source, and error for one that admission would have refused.
func Parsed(source string) classad.Expr {
	if source == "" {
		return nil
	}
	e, err := classad.Parse(source)
	if err != nil {
		return classad.Literal(classad.Error())
	}
	return e
}

// fill sets those of the attributes that are not nil.
func fill(r *classad.Record, attributes []pair) {
	for _, a := range attributes {
		if a.value != nil {
			r.Set(a.name, a.value)
		}
	}
}

type pair struct {
	name  string
	value classad.Expr
}
