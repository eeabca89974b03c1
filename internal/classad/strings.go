package classad

import (
	"cmp"
	"slices"
	"strings"
)

var stringFunctions = map[string]function{
	"string":  {"t", func(c *invocation) Value { return c.args[0] }},
	"strcat":  {"|t*", func(c *invocation) Value { return c.join("", c.args) }},
	"join":    {"a*", join},
	"substr":  {"si|i", substr},
	"toupper": {"t", func(c *invocation) Value { return c.built(upper(c.args[0].s)) }},
	"tolower": {"t", func(c *invocation) Value { return c.built(lower(c.args[0].s)) }},
	"strcmp":  {"tt", func(c *invocation) Value { return Int(int64(strings.Compare(c.args[0].s, c.args[1].s))) }},
	"stricmp": {"tt", func(c *invocation) Value { return Int(int64(strings.Compare(lower(c.args[0].s), lower(c.args[1].s)))) }},

	"versioncmp": {"tt", func(c *invocation) Value { return Int(int64(CompareVersions(c.args[0].s, c.args[1].s))) }},
	"versiongt":  versionIs(">"), "versionge": versionIs(">="), "versioneq": versionIs("=="),
	"versionlt": versionIs("<"), "versionle": versionIs("<="),
	"version_in_range": {"ttt", func(c *invocation) Value {
		return Bool(CompareVersions(c.args[1].s, c.args[0].s) <= 0 && CompareVersions(c.args[0].s, c.args[2].s) <= 0)
	}},

	"split": {"S|S", split},
	"splitusername": {"S", func(c *invocation) Value {
		user, domain, _ := strings.Cut(c.args[0].s, "@")
		return c.list([]Value{String(user), String(domain)})
	}},
	"splitslotname": {"S", func(c *invocation) Value {
		slot, machine, found := strings.Cut(c.args[0].s, "@")
		if !found {
			slot, machine = "", slot
		}
		return c.list([]Value{String(slot), String(machine)})
	}},

	"envv1tov2":        {"s", envV1ToV2},
	"mergeenvironment": {"|a*", mergeEnvironment},

	// These ask the machine's accounts and HTCondor's map files, which pure code cannot. They answer
	// as HTCondor does where neither is configured.
	"userhome": {"a|s", func(c *invocation) Value { return c.fallback(1) }},
	"usermap":  {"vv|aa", func(c *invocation) Value { return c.fallback(3) }},
}

func (c *invocation) fallback(i int) Value {
	if i < len(c.args) {
		return c.args[i]
	}
	return Undefined()
}

// join skips undefined items.
func (ev *evaluator) join(separator string, items []Value) Value {
	parts := make([]string, 0, len(items))
	for _, item := range items {
		if item = ev.text(item); item.IsError() || !ev.allocate(len(item.s)+len(separator)) {
			return Error()
		}
		if !item.IsUndefined() {
			parts = append(parts, item.s)
		}
	}
	if len(parts) == 0 && len(items) > 0 {
		return Undefined()
	}
	return String(strings.Join(parts, separator))
}

func join(c *invocation) Value {
	separator, items := c.args[0], c.args[1:]
	switch {
	case len(items) == 0 && separator.kind == listKind:
		separator, items = String(""), separator.c.items
	case len(items) == 1 && items[0].kind == listKind:
		items = items[0].c.items
	}
	if separator = c.text(separator); separator.IsError() || separator.IsUndefined() && len(items) == 0 {
		return separator
	}
	return c.join(separator.s, items)
}

func substr(c *invocation) Value {
	clamp := func(i int64, s string) int64 {
		if i < 0 {
			i += int64(len(s))
		}
		return min(max(i, 0), int64(len(s)))
	}
	s := c.args[0].s
	s = s[clamp(c.args[1].n, s):]
	if len(c.args) == 3 {
		s = s[:clamp(c.args[2].n, s)]
	}
	return String(s)
}

func versionIs(op string) function {
	return function{"tt", func(c *invocation) Value { return compare(op, int64(CompareVersions(c.args[0].s, c.args[1].s)), 0) }}
}

// CompareVersions orders strings with the numbers in them taken by value, so 7.9 is before 7.10.
// A number with leading zeros counts as a fraction: 000, 00, 01, 010, 09, 0, 1, 9, 10.
func CompareVersions(a, b string) int {
	differ := 0
	for differ < min(len(a), len(b)) && a[differ] == b[differ] {
		differ++
	}
	start := differ
	for start > 0 && isDigit(a[start-1]) {
		start--
	}
	x, y := a[start:start+span(a[start:], isDigit)], b[start:start+span(b[start:], isDigit)]
	order := 0
	switch shared := a[start:differ]; {
	case x == "" || y == "":
	case x[0] != '0' && y[0] != '0':
		order = cmp.Compare(len(x), len(y))
	case shared != "" && strings.Trim(shared, "0") == "" && (x == shared || y == shared):
		order = cmp.Compare(len(y), len(x))
	}
	return cmp.Or(order, strings.Compare(a[differ:], b[differ:]))
}

func byteSet(s string) (set [256]bool) {
	for i := range len(s) {
		set[s[i]] = true
	}
	return set
}

// split takes a run of delimiters as one, but a delimiter other than a space that repeats within a run marks an empty item.
func split(c *invocation) Value {
	s, delimiter := c.args[0].s, byteSet(c.optional(1, ", \t"))
	var items []Value
	for s != "" && c.spend(1) {
		n := span(s, func(b byte) bool { return !delimiter[b] })
		if n > 0 {
			items = append(items, String(s[:n]))
		}
		var last byte
		for s = s[n:]; s != "" && delimiter[s[0]]; s = s[1:] {
			if strings.IndexByte(spaces, s[0]) >= 0 {
				continue
			}
			if s[0] == last && c.spend(1) {
				items = append(items, String(""))
			}
			last = s[0]
		}
	}
	return c.list(items)
}

func envV1ToV2(c *invocation) Value {
	var entries []string
	for entry := range strings.SplitSeq(c.args[0].s, ";") {
		if entry = strings.TrimLeft(entry, spaces); entry != "" && c.spend(1) {
			entries = append(entries, entry)
		}
	}
	return c.environment(entries)
}

func mergeEnvironment(c *invocation) Value {
	var entries []string
	for _, arg := range c.args {
		if arg.kind != stringKind && !arg.IsUndefined() {
			return Error()
		}
		var word []byte
		quoted := false
		for s := arg.s + " "; s != ""; s = s[1:] {
			switch {
			case quoted && strings.HasPrefix(s, "''"):
				word, s = append(word, '\''), s[1:]
			case s[0] == '\'':
				quoted = !quoted
			case quoted || strings.IndexByte(spaces, s[0]) < 0:
				word = append(word, s[0])
			case len(word) > 0 && c.spend(1):
				entries, word = append(entries, string(word)), word[:0]
			}
		}
		if quoted {
			return Error()
		}
	}
	return c.environment(entries)
}

// environment writes NAME=VALUE entries in HTCondor's new syntax, sorted, with the last value of each name.
func (ev *evaluator) environment(entries []string) Value {
	values := map[string]string{}
	var names []string
	for _, entry := range entries {
		name, _, found := strings.Cut(entry, "=")
		if !found || name == "" {
			return Error()
		}
		if strings.ContainsAny(entry, spaces+"'") {
			entry = "'" + strings.ReplaceAll(entry, "'", "''") + "'"
		}
		names, values[name] = append(names, name), entry
	}
	slices.Sort(names)
	names = slices.Compact(names)
	for i, name := range names {
		names[i] = values[name]
	}
	return ev.built(strings.Join(names, " "))
}
