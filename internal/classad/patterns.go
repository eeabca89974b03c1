package classad

import (
	"regexp"
	resyntax "regexp/syntax"
	"strings"
)

var patternFunctions = map[string]function{
	"regexp":       {"ss|s", func(c *invocation) Value { return c.matchAny(c.args[0].s, c.optional(2, ""), c.args[1:2]) }},
	"regexpmember": {"sl|s", func(c *invocation) Value { return c.matchAny(c.args[0].s, c.optional(2, ""), c.args[1].c.items) }},
	"stringlist_regexpmember": {"SS|SS", func(c *invocation) Value {
		items := c.stringList(1, 2)
		if len(items) == 0 {
			return Undefined()
		}
		return c.matchAny(c.args[0].s, c.optional(3, ""), stringValues(items))
	}},
	"regexps": {"sss|s", func(c *invocation) Value { return c.substitute(c.optional(3, "")) }},
	"replace": {"sss|s", func(c *invocation) Value {
		return c.substitute(c.optional(3, "") + "f")
	}},
	"replaceall": {"sss|s", func(c *invocation) Value { return c.substitute(c.optional(3, "") + "fg") }},
}

// A pattern is a regular expression with the size of its program, by which matching is paid for.
type pattern struct {
	*regexp.Regexp
	size int
}

// compile pays for each stage before it runs, since a short pattern can make much work of either.
func (ev *evaluator) compile(text, options string) (pattern, bool) {
	for _, flag := range []string{"i", "m", "s"} {
		if strings.Contains(lower(options), flag) {
			text = "(?" + flag + ")" + text
		}
	}
	// Unicode classes are long tables, and a range that ends beyond ASCII is case-folded rune by rune.
	const classCost, wideRangeCost = 500, 10_000
	cost := 4*len(text) + classCost*(strings.Count(text, `\p`)+strings.Count(text, `\P`)) + wideRangeCost*strings.Count(text, `-\x{`)
	for i := 1; i < len(text); i++ {
		if text[i-1] == '-' && text[i] >= 0x80 {
			cost += wideRangeCost
		}
	}
	if !ev.spend(cost) {
		return pattern{}, false
	}
	tree, err := resyntax.Parse(text, resyntax.Perl)
	if err != nil {
		return pattern{}, false
	}
	size := programSize(tree)
	if !ev.spend(4 * size) {
		return pattern{}, false
	}
	re, err := regexp.Compile(text)
	return pattern{re, size}, err == nil
}

func programSize(re *resyntax.Regexp) int {
	size := 1 + len(re.Rune)
	for _, sub := range re.Sub {
		size += programSize(sub)
	}
	if re.Op == resyntax.OpRepeat {
		size *= max(re.Min, re.Max) + 1
	}
	return min(size, MaxSteps)
}

// scanCost is the steps of one search through s.
func (p pattern) scanCost(s string) int { return 1 + p.size*(len(s)+1)/8 }

func (ev *evaluator) matchAny(text, options string, targets []Value) Value {
	p, ok := ev.compile(text, options)
	if !ok {
		return Error()
	}
	result := Bool(false)
	for _, target := range targets {
		switch {
		case target.IsUndefined():
			result = target
		case target.kind != stringKind || !ev.spend(p.scanCost(target.s)):
			return Error()
		case p.MatchString(target.s):
			return Bool(true)
		}
	}
	return result
}

// substitute puts the third argument, with \0 to \9 for the groups, in place of the first match, or with g of each.
// With f the text around the matches is kept.
func (c *invocation) substitute(options string) Value {
	p, ok := c.compile(c.args[0].s, options)
	if !ok {
		return Error()
	}
	target, full := c.args[1].s, strings.ContainsAny(options, "fF")
	// Each search may read the whole target and carries every group along, so only as many are made as can be paid for.
	cost := p.scanCost(target) * (1 + p.NumSubexp()/8)
	searches := (MaxSteps-c.steps)/cost + 1
	if !strings.ContainsAny(options, "gG") {
		searches = 1
	}
	if !c.spend(cost) {
		return Error()
	}
	var out strings.Builder
	write := func(s string) {
		if c.allocate(len(s)) {
			out.WriteString(s)
		}
	}
	end := 0
	for _, match := range p.FindAllStringSubmatchIndex(target, searches) {
		if !c.spend(cost + len(c.args[2].s)/4) {
			return Error()
		}
		if full {
			write(target[end:match[0]])
		}
		end = match[1]
		for s := c.args[2].s; s != ""; s = s[1:] {
			if len(s) < 2 || s[0] != '\\' || !isDigit(s[1]) {
				write(s[:1])
				continue
			}
			s = s[1:]
			if group := 2 * int(s[0]-'0'); group >= len(match) {
				return Error()
			} else if match[group] >= 0 {
				write(target[match[group]:match[group+1]])
			}
		}
	}
	if full {
		write(target[end:])
	}
	return String(out.String())
}
