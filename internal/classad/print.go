package classad

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type syntax int

const (
	newSyntax syntax = iota
	// In oldSyntax a backslash in a string escapes nothing but a quote.
	oldSyntax
	// inString is what string() and unparse() give: reals have sixteen digits, and lists HTCondor's spacing.
	inString
)

// OldString returns the expression as ParseOld reads it. That syntax has no escapes,
// so a control character in a string is written as it is.
func OldString(e Expr) string { return format(e, oldSyntax) }

func format(e Expr, s syntax) string {
	p := printer{syntax: s}
	p.expr(e)
	return p.String()
}

type printer struct {
	strings.Builder
	syntax syntax
}

// print writes strings and expressions.
func (p *printer) print(parts ...any) {
	for _, part := range parts {
		switch part := part.(type) {
		case string:
			p.WriteString(part)
		case Expr:
			p.expr(part)
		}
	}
}

func (p *printer) expr(e Expr) {
	switch e := e.(type) {
	case *literalExpr:
		p.scalar(e.value)
	case *nameExpr:
		if e.rooted {
			p.print(".")
		}
		p.name(e.name)
	case *selectExpr:
		p.expr(e.from)
		if _, ok := e.from.(*literalExpr); ok {
			p.print(" ") // or the dot would join a number
		}
		p.print(".")
		p.name(e.name)
	case *indexExpr:
		p.print(e.from, "[", e.index, "]")
	case *parenExpr:
		p.print("(", e.inner, ")")
	case *unaryExpr:
		p.print(e.op, e.operand)
	case *chainExpr:
		p.expr(e.operands[0])
		for i, op := range e.ops {
			p.print(" ", op, " ", e.operands[i+1])
		}
	case *choiceExpr:
		if e.yes == nil {
			p.print(e.test, " ? : ", e.no)
		} else {
			p.print(e.test, " ? ", e.yes, " : ", e.no)
		}
	case *callExpr:
		p.name(e.name)
		p.print("(")
		p.items(e.args)
		p.print(")")
	case *listExpr:
		p.print("{", p.pad())
		p.items(e.items)
		p.print(p.pad(), "}")
	case *recordExpr:
		p.record(&e.Record)
	}
}

func (p *printer) pad() string {
	if p.syntax == inString {
		return " "
	}
	return ""
}

func (p *printer) items(items []Expr) {
	separator := ", "
	if p.syntax == inString {
		separator = ","
	}
	for i, item := range items {
		if i > 0 {
			p.print(separator)
		}
		p.expr(item)
	}
}

func (p *printer) record(r *Record) {
	p.print("[", p.pad())
	separator := ""
	for name, value := range r.All() {
		p.print(separator)
		p.name(name)
		p.print(" = ", value)
		separator = "; "
	}
	p.print(p.pad(), "]")
}

func (p *printer) name(name string) {
	if IsName(name) {
		p.print(name)
	} else {
		p.quote(name, '\'')
	}
}

func (p *printer) scalar(v Value) {
	switch v.kind {
	case undefinedKind, errorKind:
		p.print(v.Type())
	case boolKind:
		p.print(strconv.FormatBool(v.n != 0))
	case intKind:
		p.print(strconv.FormatInt(v.n, 10))
	case realKind:
		p.real(v.float())
	case absTimeKind:
		p.print(`absTime("`, timeText(v), `")`)
	case relTimeKind:
		p.print(`relTime("`, timeText(v), `")`)
	case stringKind:
		if p.syntax == oldSyntax {
			p.print(`"`, strings.ReplaceAll(v.s, `"`, `\"`), `"`)
		} else {
			p.quote(v.s, '"')
		}
	}
}

func (p *printer) real(r float64) {
	switch {
	case math.IsNaN(r):
		p.print(`real("NaN")`)
	case math.IsInf(r, 1):
		p.print(`real("INF")`)
	case math.IsInf(r, -1):
		p.print(`real("-INF")`)
	case p.syntax == inString && r != 0:
		p.print(strconv.FormatFloat(r, 'E', 15, 64))
	case r != 0 && (math.Abs(r) < 1e-4 || math.Abs(r) >= 1e15):
		p.print(strconv.FormatFloat(r, 'E', -1, 64))
	case r == math.Trunc(r):
		p.print(strconv.FormatFloat(r, 'f', 1, 64))
	default:
		p.print(strconv.FormatFloat(r, 'f', -1, 64))
	}
}

// quote escapes whatever is not printable UTF-8, so the text is fit for a terminal and for a proto string.
func (p *printer) quote(s string, quote rune) {
	p.WriteRune(quote)
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		switch i := strings.IndexRune(escaped, r); {
		case r == quote || r == '\\':
			p.print(`\`, s[:size])
		case i >= 0:
			p.print(`\`, escapes[i:i+1])
		case r == utf8.RuneError && size == 1 || !unicode.IsGraphic(r):
			for _, b := range []byte(s[:size]) {
				fmt.Fprintf(p, `\%03o`, b)
			}
		default:
			p.WriteString(s[:size])
		}
		s = s[size:]
	}
	p.WriteRune(quote)
}
