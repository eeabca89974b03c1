package description

import (
	"fmt"
	"strings"
)

// relation is one (attribute = value ...) of xRSL. The attribute is in lower case, without underscores.
type relation struct {
	attribute, operator string
	values              []value
}

// value is a text, or a list in parentheses.
type value struct {
	text   string
	list   []value
	isList bool
}

// rsl reads xRSL's syntax. Its first fault ends the text, and so every loop.
type rsl struct {
	text string
	at   int
	err  error
	// variables are those of rsl_substitution, and substituted is how much they have added so far.
	variables   map[string]string
	substituted int
}

const (
	blanks = " \t\r\n\v\f"
	// reserved ends a literal that has no quotes.
	reserved = blanks + `+&|()=<>!"'^#$`
)

func (p *rsl) fail(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf("line %d of the xRSL: %s", 1+strings.Count(p.text[:p.at], "\n"), fmt.Sprintf(format, args...))
	}
	p.at = len(p.text)
}

// peek returns the next byte that is neither blank nor in a comment, or 0 at the end.
func (p *rsl) peek() byte {
	for p.at < len(p.text) {
		switch rest := p.text[p.at:]; {
		case strings.IndexByte(blanks, rest[0]) >= 0:
			p.at++
		case strings.HasPrefix(rest, "(*"):
			if end := strings.Index(rest[2:], "*)"); end < 0 {
				p.fail("this comment has no end")
			} else {
				p.at += 2 + end + 2
			}
		default:
			return rest[0]
		}
	}
	return 0
}

func (p *rsl) take(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.at++
	return true
}

func (p *rsl) expect(c byte) {
	if !p.take(c) {
		p.surprise(fmt.Sprintf("%q", c))
	}
}

func (p *rsl) surprise(want string) {
	if p.peek() == 0 {
		p.fail("it ends where %s should be", want)
	} else {
		p.fail("%.20q stands where %s should be", p.text[p.at:], want)
	}
}

// conjunction reads what follows an &, or a lone relation. Nested ones are flattened.
func (p *rsl) conjunction(depth int) (relations []relation) {
	if depth > maxDepth {
		p.fail("it is nested more than %d deep", maxDepth)
	}
	for p.take('(') {
		switch {
		case p.take('&'):
			relations = append(relations, p.conjunction(depth+1)...)
		case p.peek() == '|':
			p.fail("a choice (|) is for the client to make, not the site")
		default:
			relations = append(relations, p.relation())
		}
		p.expect(')')
	}
	return relations
}

func (p *rsl) relation() (r relation) {
	r.attribute = strings.ReplaceAll(strings.ToLower(p.literal()), "_", "")
	p.peek()
	for _, operator := range []string{"!=", "<=", ">=", "=", "<", ">"} {
		if strings.HasPrefix(p.text[p.at:], operator) {
			r.operator = operator
			p.at += len(operator)
			break
		}
	}
	if r.operator == "" {
		p.surprise(`"="`)
	}
	if r.attribute != "rslsubstitution" {
		r.values = p.values(0)
		return r
	}
	// Each pair may use those before it.
	for p.take('(') {
		name := p.literal()
		p.variables[name] = p.word()
		p.expect(')')
	}
	return r
}

func (p *rsl) values(depth int) (values []value) {
	if depth > maxDepth {
		p.fail("it is nested more than %d deep", maxDepth)
	}
	for p.peek() != ')' && p.peek() != 0 {
		if p.take('(') {
			values = append(values, value{list: p.values(depth + 1), isList: true})
			p.expect(')')
		} else {
			values = append(values, value{text: p.word()})
		}
	}
	return values
}

// word reads literals and variables that are joined by #, or that touch a variable.
func (p *rsl) word() string {
	var word strings.Builder
	for {
		variable := p.take('$')
		if variable {
			word.WriteString(p.variable())
		} else {
			word.WriteString(p.literal())
		}
		rest := p.text[p.at:]
		touches := strings.HasPrefix(rest, "$") || variable && rest != "" && strings.IndexByte(reserved, rest[0]) < 0
		if !touches && !p.take('#') {
			return word.String()
		}
	}
}

func (p *rsl) variable() string {
	p.expect('(')
	name := p.literal()
	text, ok := p.variables[name]
	if !ok {
		p.fail("$(%.60s) is not set by an rsl_substitution before it", name)
	}
	if p.substituted += len(text); p.substituted > MaxBytes {
		p.fail("its substitutions add up to more than %d KiB", MaxBytes>>10)
	}
	p.expect(')')
	return text
}

func (p *rsl) literal() string {
	switch c := p.peek(); {
	case c == '"' || c == '\'':
		return p.quoted(1, string(c), string(c))
	case c == '^' && p.at+1 < len(p.text): // ^*text*^, with any delimiter
		delimiter := p.text[p.at+1 : p.at+2]
		if delimiter[0] >= 0x80 {
			p.fail("the delimiter after ^ must be ASCII")
			return ""
		}
		return p.quoted(2, delimiter+"^", "")
	}
	rest := p.text[p.at:]
	end := strings.IndexAny(rest, reserved)
	if end < 0 {
		end = len(rest)
	}
	if p.at += end; end == 0 {
		p.surprise("a name or a value")
	}
	return rest[:end]
}

// quoted reads up to a closing mark. If that is followed by again, it stands for itself.
func (p *rsl) quoted(opening int, closing, again string) string {
	var text strings.Builder
	for rest := p.text[p.at+opening:]; ; {
		part, after, closed := strings.Cut(rest, closing)
		if !closed {
			p.fail("this quotation has no end")
			return ""
		}
		text.WriteString(part)
		if again == "" || !strings.HasPrefix(after, again) {
			p.at = len(p.text) - len(after)
			return text.String()
		}
		text.WriteString(closing)
		rest = after[len(again):]
	}
}
