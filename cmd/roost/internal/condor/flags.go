package condor

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/internal/classad"
	"github.com/roost-sched/roost/internal/suggest"
)

// flag is one of HTCondor's: it takes one dash or two, and may be cut short.
type flag struct {
	// spelling is the name, with a | after its shortest form. Aliases follow after spaces.
	spelling string
	// values names the arguments that follow. If it ends in "...", they run up to the next flag.
	values string
	// qualifier describes what may follow the name after a colon. Empty allows nothing.
	qualifier string
	help      string
	set       func(qualifier string, values []string) error
}

func toggle(spelling, help string, on *bool) flag {
	return action(spelling, help, func() { *on = true })
}

func action(spelling, help string, do func()) flag {
	return flag{spelling: spelling, help: help, set: func(string, []string) error { do(); return nil }}
}

func valued(spelling, value, help string, set func(string) error) flag {
	return flag{spelling: spelling, values: value, help: help, set: func(_ string, values []string) error { return set(values[0]) }}
}

func store(into *string) func(string) error {
	return func(s string) error { *into = s; return nil }
}

func appendTo(list *[]string, prefix string) func(string) error {
	return func(s string) error { *list = append(*list, prefix+s); return nil }
}

func storeNumber(into *int, least int) func(string) error {
	return func(s string) (err error) {
		if *into, err = strconv.Atoi(s); err != nil || *into < least {
			return fmt.Errorf("%q is not a whole number of at least %d", s, least)
		}
		return nil
	}
}

func appendExpr(into *[]classad.Expr) func(string) error {
	return func(s string) error {
		e, err := parseExpr(s)
		*into = append(*into, e)
		return err
	}
}

// parseExpr refuses a call of an unknown function, which would otherwise quietly match nothing.
func parseExpr(s string) (classad.Expr, error) {
	e, err := classad.ParseOld(s)
	if err == nil {
		err = classad.Fault(e)
	}
	if err != nil {
		return nil, fmt.Errorf("in the expression %.200q: %w", s, err)
	}
	return e, nil
}

func (f flag) name() string {
	first, _, _ := strings.Cut(f.spelling, " ")
	return strings.Replace(first, "|", "", 1)
}

func (f flag) matches(word string) bool {
	return slices.ContainsFunc(strings.Fields(f.spelling), func(spelling string) bool {
		shortest, rest, _ := strings.Cut(spelling, "|")
		return len(word) >= len(shortest) && strings.HasPrefix(shortest+rest, word)
	})
}

// syntax is a command's flags.
type syntax struct {
	// operands describes the other arguments, for -help.
	operands string
	// flags are tried in order, so of two with the same abbreviation the first has it.
	flags []flag
	// lacking holds the flags of HTCondor's that are refused: from their names to the reason.
	lacking map[string]string
}

// parse obeys the flags in args, and returns the other arguments.
func (c *call) parse(args []string, s syntax) (operands []string, err error) {
	s.flags = append(s.flags,
		flag{spelling: "version", help: "print the version", set: func(string, []string) error { c.sayVersion(); return errDone }},
		flag{spelling: "h|elp", help: "print this", set: func(string, []string) error { c.help(s); return errDone }})
	for len(args) > 0 {
		arg := args[0]
		if args = args[1:]; !isFlag(arg) {
			operands = append(operands, arg)
			continue
		}
		word, qualifier, qualified := strings.Cut(strings.TrimPrefix(arg[1:], "-"), ":")
		i := slices.IndexFunc(s.flags, func(f flag) bool { return f.matches(word) })
		if i < 0 {
			return nil, c.unknownFlag(s, word)
		}
		f := s.flags[i]
		if qualified && f.qualifier == "" {
			return nil, fmt.Errorf("-%s takes nothing after a colon", f.name())
		}
		n := len(strings.Fields(f.values))
		if strings.HasSuffix(f.values, "...") {
			if n = slices.IndexFunc(args, isFlag); n < 0 {
				n = len(args)
			}
		}
		if n > len(args) || n == 0 && f.values != "" {
			return nil, fmt.Errorf("-%s needs %s", f.name(), f.values)
		}
		if err := f.set(qualifier, args[:n]); err != nil {
			return nil, fmt.Errorf("-%s: %w", f.name(), err)
		}
		args = args[n:]
	}
	return operands, nil
}

// isFlag is false of "-" alone, which names stdin or stdout.
func isFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

func (c *call) unknownFlag(s syntax, word string) error {
	var names, refusals []string
	for _, f := range s.flags {
		names = append(names, f.name())
	}
	for group, reason := range s.lacking {
		for name := range strings.FieldsSeq(group) {
			refusal := fmt.Errorf("-%s is not supported: %s", name, reason)
			if name == word {
				return refusal
			}
			if strings.HasPrefix(name, word) {
				refusals = append(refusals, refusal.Error())
			}
		}
	}
	if len(refusals) == 1 && !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, word) }) {
		return errors.New(refusals[0])
	}
	if closest, ok := suggest.Closest(word, names); ok {
		return fmt.Errorf("unrecognized argument -%s; did you mean -%s?", word, closest)
	}
	return fmt.Errorf("unrecognized argument -%s; see %s -help", word, c.name)
}

func (c *call) help(s syntax) {
	c.sayf("%s", strings.TrimSpace("Usage: "+c.name+" [FLAG...] "+s.operands))
	c.sayf("")
	for _, f := range s.flags {
		usage := "-" + strings.ReplaceAll(strings.ReplaceAll(f.spelling, "|", ""), " ", ", -")
		if f.qualifier != "" {
			usage += "[:" + f.qualifier + "]"
		}
		c.sayf("  %-37s %s", usage+" "+f.values, f.help)
	}
}
