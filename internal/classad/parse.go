package classad

import (
	"strconv"
	"strings"
)

// The limits of parsing.
const (
	// MaxSize is the most bytes that an expression may have, as written and in its canonical text.
	MaxSize = 256 << 10
	// MaxDepth is how deeply an expression may nest. A run of binary operators is one level.
	MaxDepth = 200
)

// Parse reads an expression in the new ClassAd syntax, whose strings have backslash escapes.
// An error is a *SyntaxError.
func Parse(text string) (Expr, error) { return parse(text, newSyntax) }

// ParseOld reads an expression as submit files have it: a backslash in a string escapes only a quote.
func ParseOld(text string) (Expr, error) { return parse(text, oldSyntax) }

// Modernize rewrites text that ParseOld accepts for Parse. Unlike printing what was parsed, it leaves
// each number as it is spelled.
func Modernize(text string) string {
	var out printer
	l := lexer{text: text, syntax: oldSyntax}
	end := 0
	for l.advance(); l.token.kind != endToken; l.advance() {
		if end > 0 && l.token.at > end {
			out.print(" ")
		}
		if end = l.next; l.token.kind == stringToken {
			out.quote(l.token.text, '"')
		} else {
			out.print(text[l.token.at:end])
		}
	}
	return out.String()
}

// ParseRecord reads an ad in the new syntax: [a = 1; b = 2].
func ParseRecord(text string) (*Record, error) {
	e, err := Parse(text)
	if err != nil {
		return nil, err
	}
	r, ok := e.(*recordExpr)
	if !ok {
		return nil, &SyntaxError{Cause: "expected an ad, such as [a = 1; b = 2],"}
	}
	return &r.Record, nil
}

func parse(text string, s syntax) (Expr, error) {
	if len(text) > MaxSize {
		return nil, errTooLong()
	}
	p := parser{lexer: lexer{text: text, syntax: s}}
	p.advance()
	e := p.expression()
	if p.token.kind != endToken {
		p.expected("an operator")
	}
	if p.err != nil {
		return nil, p.err
	}
	// Printing makes no text more than eight times longer, and what is accepted must read back.
	if len(text) > MaxSize/8 && len(e.String()) > MaxSize {
		return nil, errTooLong()
	}
	return e, nil
}

func errTooLong() error {
	return &SyntaxError{Offset: MaxSize, Cause: "the expression passes the limit of " + strconv.Itoa(MaxSize>>10) + " KiB"}
}

type parser struct {
	lexer
	depth int
}

func (p *parser) at(symbol string) bool { return p.token.kind == symbolToken && p.token.text == symbol }

func (p *parser) accept(symbol string) bool {
	ok := p.at(symbol)
	if ok {
		p.advance()
	}
	return ok
}

func (p *parser) expect(symbol string) {
	if !p.accept(symbol) {
		p.expected(strconv.Quote(symbol))
	}
}

func (p *parser) expected(what string) {
	switch {
	case p.token.kind == endToken:
		p.fail(p.token.at, "expected %s but the expression ends", what)
	case p.at("="):
		p.fail(p.token.at, `expected %s but found "=" (to compare, write ==)`, what)
	default:
		p.fail(p.token.at, "expected %s but found %.40q", what, p.token.text)
	}
}

func (p *parser) descend() {
	if p.depth++; p.depth > MaxDepth {
		p.fail(p.token.at, "the expression nests more than %d deep", MaxDepth)
	}
}

func (p *parser) expression() Expr {
	p.descend()
	e := p.binary(1)
	if p.accept("?") {
		choice := &choiceExpr{test: e}
		if !p.at(":") {
			choice.yes = p.expression()
		}
		p.expect(":")
		choice.no = p.expression()
		e = choice
	}
	p.depth--
	return e
}

var precedence = map[string]int{
	"||": 1, "&&": 2, "|": 3, "^": 4, "&": 5,
	"==": 6, "!=": 6, "=?=": 6, "=!=": 6,
	"<": 7, "<=": 7, ">": 7, ">=": 7,
	"<<": 8, ">>": 8, ">>>": 8,
	"+": 9, "-": 9, "*": 10, "/": 10, "%": 10,
}

func (p *parser) precedence() int {
	if p.token.kind != symbolToken {
		return 0
	}
	return precedence[p.token.text]
}

// binary reads operators whose precedence is at least lowest.
func (p *parser) binary(lowest int) Expr {
	e := p.unary()
	for level := p.precedence(); level >= lowest; level = p.precedence() {
		chain := &chainExpr{operands: []Expr{e}}
		for p.precedence() == level {
			chain.ops = append(chain.ops, p.token.text)
			p.advance()
			chain.operands = append(chain.operands, p.binary(level+1))
		}
		e = chain
	}
	return e
}

func (p *parser) unary() Expr {
	op := p.token.text
	if !p.accept("-") && !p.accept("+") && !p.accept("!") && !p.accept("~") {
		return p.elvis(p.postfix(p.primary()))
	}
	if op == "-" && p.token.kind == numberToken && strings.Trim(p.token.text, "0") != "" { // -0 would print without its sign
		return p.elvis(p.postfix(p.number("-")))
	}
	p.descend()
	e := &unaryExpr{op: op, operand: p.unary()}
	p.depth--
	return e
}

// elvis reads a ?: b, which binds more tightly than any other operator between two operands.
func (p *parser) elvis(first Expr) Expr {
	if !p.accept("?:") {
		return first
	}
	p.descend()
	e := &chainExpr{operands: []Expr{first, p.unary()}, ops: []string{"?:"}}
	p.depth--
	return e
}

func (p *parser) postfix(e Expr) Expr {
	for depth := p.depth; ; p.descend() {
		switch {
		case p.accept("."):
			name := p.name()
			e = &selectExpr{from: e, name: name, lower: lower(name)}
		case p.accept("["):
			e = &indexExpr{from: e, index: p.expression()}
			p.expect("]")
		default:
			p.depth = depth
			return e
		}
	}
}

func (p *parser) name() string {
	name := p.token.text
	if p.token.kind != nameToken {
		p.expected("a name")
	}
	p.advance()
	return name
}

func (p *parser) primary() Expr {
	switch t := p.token; {
	case t.kind == numberToken:
		return p.number("")
	case t.kind == keywordToken:
		p.advance()
		return &literalExpr{keywords[lower(t.text)]}
	case t.kind == stringToken:
		var b strings.Builder
		for ; p.token.kind == stringToken; p.advance() { // adjacent strings are one, as in C
			b.WriteString(p.token.text)
		}
		return &literalExpr{String(b.String())}
	case t.kind == nameToken:
		p.advance()
		if p.accept("(") {
			return &callExpr{name: t.text, lower: lower(t.text), args: p.items(")")}
		}
		return &nameExpr{name: t.text, lower: lower(t.text)}
	case p.accept("."):
		name := p.name()
		return &nameExpr{name: name, lower: lower(name), rooted: true}
	case p.accept("("):
		e := &parenExpr{p.expression()}
		p.expect(")")
		return e
	case p.accept("{"):
		return &listExpr{p.items("}")}
	case p.accept("["):
		return p.record(t.at)
	}
	p.expected("a value")
	return nil
}

func (p *parser) number(sign string) Expr {
	t := p.token
	var v Value
	if span(t.text, isDigit) < len(t.text) {
		r, err := strconv.ParseFloat(sign+t.text, 64)
		if err != nil {
			p.fail(t.at, "the number %.40s is out of range", t.text)
		}
		v = Real(r)
	} else {
		n, err := strconv.ParseInt(sign+t.text, 10, 64)
		if err != nil {
			p.fail(t.at, "the integer %.40s does not fit 64 bits", t.text)
		}
		v = Int(n)
	}
	p.advance()
	return &literalExpr{v}
}

func (p *parser) items(closer string) []Expr {
	var items []Expr
	for p.err == nil && !p.accept(closer) {
		items = append(items, p.expression())
		if !p.accept(",") && !p.at(closer) {
			p.expected(`"," or ` + strconv.Quote(closer))
		}
	}
	return items
}

func (p *parser) record(start int) Expr {
	e := &recordExpr{}
	for p.err == nil && !p.accept("]") {
		if p.accept(";") {
			continue
		}
		name := p.name()
		p.expect("=")
		e.Set(name, p.expression())
		if !p.at(";") && !p.at("]") {
			p.expected(`";" or "]"`)
		}
	}
	e.size = p.token.at - start
	return e
}
