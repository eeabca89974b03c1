package classad

import "strings"

var listFunctions = map[string]function{
	"size":            {"v", size},
	"member":          {"vl", func(c *invocation) Value { return c.contains("==") }},
	"identicalmember": {"al", func(c *invocation) Value { return c.contains("=?=") }},
	"anycompare":      {"sla", func(c *invocation) Value { return c.compareEach(true) }},
	"allcompare":      {"sla", func(c *invocation) Value { return c.compareEach(false) }},

	"sum": {"l", func(c *invocation) Value { return sum(c.args[0].c.items) }},
	"avg": {"l", func(c *invocation) Value { return average(c.args[0].c.items) }},
	"min": {"l", func(c *invocation) Value { return extreme("<", c.args[0].c.items) }},
	"max": {"l", func(c *invocation) Value { return extreme(">", c.args[0].c.items) }},

	"stringlistsize": {"S|S", func(c *invocation) Value { return Int(int64(len(c.stringList(0, 1)))) }},
	"stringlistsum":  {"S|S", func(c *invocation) Value { return sum(c.numberList()) }},
	"stringlistavg":  {"S|S", func(c *invocation) Value { return toReal(average(c.numberList())) }},
	"stringlistmin":  {"S|S", func(c *invocation) Value { return extreme("<", c.numberList()) }},
	"stringlistmax":  {"S|S", func(c *invocation) Value { return extreme(">", c.numberList()) }},

	"stringlistmember":       {"aa|a", func(c *invocation) Value { return c.subset(false, asItIs) }},
	"stringlistimember":      {"aa|a", func(c *invocation) Value { return c.subset(false, lower) }},
	"stringlistsubsetmatch":  {"aa|a", func(c *invocation) Value { return c.subset(true, asItIs) }},
	"stringlistisubsetmatch": {"aa|a", func(c *invocation) Value { return c.subset(true, lower) }},
	"stringlistsintersect":   {"ss|s", intersect},
}

func size(c *invocation) Value {
	switch v := c.args[0]; v.kind {
	case stringKind:
		return Int(int64(len(v.s)))
	case listKind:
		return Int(int64(len(v.c.items)))
	case adKind:
		return Int(int64(v.c.record.Len()))
	}
	return Error()
}

// satisfies reports whether "a op b" is true, and pays for the comparison.
func (ev *evaluator) satisfies(op string, a, b Value) bool {
	return ev.spend((len(a.s)+len(b.s))/bytesPerStep) && binary(op, a, b) == Bool(true)
}

func (c *invocation) contains(op string) Value {
	if c.args[0].c != nil {
		return Error()
	}
	for _, item := range c.args[1].c.items {
		if c.satisfies(op, item, c.args[0]) {
			return Bool(true)
		}
	}
	return Bool(false)
}

// compareEach looks for an item of which the comparison is the decisive truth value.
func (c *invocation) compareEach(decisive bool) Value {
	op := c.args[0].s
	if symbol := wordOperators[op]; symbol != "" {
		op = symbol
	}
	if level := precedence[op]; level != precedence["=="] && level != precedence["<"] {
		return Error()
	}
	for _, item := range c.args[1].c.items {
		if binary(op, item, c.args[2]).IsError() {
			return Error()
		}
		if c.satisfies(op, item, c.args[2]) == decisive {
			return Bool(decisive)
		}
	}
	return Bool(!decisive)
}

// fold combines the items that are not undefined, and counts them.
func fold(items []Value, combine func(a, b Value) Value) (result Value, count int) {
	for _, item := range items {
		switch {
		case item.IsUndefined():
			continue
		case !item.isNumber():
			return Error(), 1
		case count == 0:
			result = item
		default:
			result = combine(result, item)
		}
		count++
	}
	return result, count
}

func add(a, b Value) Value { return arithmetic("+", a, b) }

func sum(items []Value) Value {
	if total, count := fold(items, add); count > 0 {
		return total
	}
	return Int(0)
}

func average(items []Value) Value {
	if total, count := fold(items, add); count > 0 {
		return arithmetic("/", total, Real(float64(count)))
	}
	return Int(0)
}

// extreme is a real if any item is.
func extreme(op string, items []Value) Value {
	result, _ := fold(items, func(a, b Value) Value {
		if a.kind == realKind || b.kind == realKind {
			a, b = toReal(a), toReal(b)
		} else {
			a, b = Int(a.n), Int(b.n)
		}
		if comparison(op, b, a) == Bool(true) {
			return b
		}
		return a
	})
	return result
}

// stringList splits argument i at the delimiters that another argument may give. Empty items are dropped.
func (c *invocation) stringList(i, delimiters int) []string {
	delimiter := byteSet(c.optional(delimiters, ", "))
	var items []string
	for s := c.args[i].s; s != "" && c.spend(1); {
		n := span(s, func(b byte) bool { return !delimiter[b] })
		if item := strings.Trim(s[:n], spaces); item != "" {
			items = append(items, item)
		}
		s = s[min(n+1, len(s)):]
	}
	return items
}

func (c *invocation) numberList() []Value {
	var numbers []Value
	for _, item := range c.stringList(0, 1) {
		v, rest := leadingNumber(item)
		if rest != "" {
			v = toReal(v)
		}
		numbers = append(numbers, v)
	}
	return numbers
}

func stringValues(all []string) []Value {
	values := make([]Value, len(all))
	for i, s := range all {
		values[i] = String(s)
	}
	return values
}

func asItIs(s string) string { return s }

func setOf(items []string, key func(string) string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[key(item)] = true
	}
	return set
}

// subset tells whether the first argument, or each of its items, is in the second. One undefined argument counts as empty.
func (c *invocation) subset(firstIsList bool, key func(string) string) Value {
	for _, arg := range c.args {
		if arg.kind != stringKind && !arg.IsUndefined() {
			return Error()
		}
	}
	if c.args[0].IsUndefined() && c.args[1].IsUndefined() {
		return Undefined()
	}
	if len(c.args) == 3 && c.args[2].IsUndefined() {
		c.args = c.args[:2]
	}
	wanted := []string{c.args[0].s}
	if firstIsList {
		wanted = c.stringList(0, 2)
	}
	set := setOf(c.stringList(1, 2), key)
	for _, item := range wanted {
		if !set[key(item)] {
			return Bool(false)
		}
	}
	return Bool(true)
}

func intersect(c *invocation) Value {
	set := setOf(c.stringList(1, 2), asItIs)
	for _, item := range c.stringList(0, 2) {
		if set[item] {
			return Bool(true)
		}
	}
	return Bool(false)
}
