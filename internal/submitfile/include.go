package submitfile

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/internal/limits"
)

// The limits on include and use together. Their text counts towards the size of the file.
const (
	maxInsertions     = 1000
	maxInsertionDepth = 20
)

// A stretch is a run of lines from one source. Lines are numbered in the order in which they
// are read, whichever file they are in, and the stretches tell where each number came from.
type stretch struct {
	first  int
	name   string
	offset int // a line's number less its number within its source
	// unnumbered means that the name is all there is to say.
	unnumbered bool
}

// insert runs text as if it stood in place of the present statement.
func (p *parser) insert(from stretch, text string) error {
	outer, resumed, floor := p.lines, p.stretches[len(p.stretches)-1], p.branchFloor
	from.first, from.offset = outer.line+1, outer.line
	p.stretches = append(p.stretches, from)
	p.lines, p.branchFloor = lineReader{rest: text, line: outer.line}, len(p.branches)
	if err := p.runLines(); err != nil {
		return err
	}
	resumed.first, resumed.offset = p.lines.line+1, resumed.offset+p.lines.line-outer.line
	p.stretches = append(p.stretches, resumed)
	p.lines.rest, p.branchFloor = outer.rest, floor
	return nil
}

// insertWithinLimits is insert for text that the file itself has asked for.
func (p *parser) insertWithinLimits(name, text string) error {
	p.insertions++
	p.sourceBytes += len(text)
	switch {
	case p.insertionDepth == maxInsertionDepth:
		return fmt.Errorf("include and use are nested more than %d deep; does %s include itself?", maxInsertionDepth, name)
	case p.insertions > maxInsertions:
		return fmt.Errorf("a file may have at most %d include and use statements", maxInsertions)
	case p.sourceBytes > limits.SubmitFileBytes:
		return fmt.Errorf("a submit file and what it includes may have at most %d MiB", limits.SubmitFileBytes>>20)
	}
	p.insertionDepth++
	defer func() { p.insertionDepth-- }()
	return p.insert(stretch{name: name}, text)
}

// directive splits what follows the first word of "word options : argument", and expands the argument.
func (p *parser) directive(word, rest string, line int) (options, argument string, err error) {
	options, argument, found := strings.Cut(rest, ":")
	if !found {
		return "", "", fmt.Errorf("%s needs a colon before its argument", word)
	}
	p.reads = reads{}
	argument, err = p.expand(argument, line, 0)
	return strings.ToLower(strings.TrimSpace(options)), strings.TrimSpace(argument), err
}

func (p *parser) include(rest string, line int) error {
	options, name, err := p.directive("include", rest, line)
	switch {
	case err != nil:
		return err
	case strings.Contains(options, "command") || strings.HasSuffix(name, "|"):
		return unsupported("including the output of a command", "write it to a file and include that")
	case options != "" && options != "ifexist" && options != "ifexists":
		return fmt.Errorf("include takes ifexist before the colon, but not %s", quote(options))
	case name == "":
		return errors.New("include names no file")
	}
	text, err := readFile(absolute(p.Dir, name))
	if options != "" && errors.Is(err, fs.ErrNotExist) {
		return p.budget.spendOnFile(diskCost)
	} else if err != nil {
		return fmt.Errorf("cannot include %s: %w", quote(name), err)
	}
	return p.insertWithinLimits(printable(name), text)
}

// use runs templates: "use template : One, Two(a, b)". HTCondor has them in its configuration, for which
// a macro or a variable of the environment stands here.
func (p *parser) use(rest string, line int) error {
	category, list, err := p.directive("use", rest, line)
	if err != nil {
		return err
	}
	if category != "template" {
		return fmt.Errorf("a submit file can use a template, but not %s", quote(category))
	}
	for _, call := range splitOutsideBrackets(list) {
		name, arguments := cutName(call)
		if arguments != "" && (arguments[0] != '(' || closingParen(arguments[1:]) != len(arguments)-2) || name == "" {
			return fmt.Errorf("%s is not of the form NAME or NAME(ARGUMENTS)", quote(call))
		}
		text, ok := p.template(name)
		if !ok {
			return fmt.Errorf("there is no template %.80s; define it as the macro SUBMIT_TEMPLATE_%.80[1]s", name)
		}
		if arguments != "" {
			arguments = arguments[1 : len(arguments)-1]
		}
		if text, err = p.fillTemplate(text, arguments); err != nil {
			return err
		}
		if err := p.insertWithinLimits("template "+printable(name), text); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) template(name string) (string, bool) {
	if m := p.macros["submit_template_"+strings.ToLower(name)]; m != nil {
		m.used = true
		return m.value, true
	}
	for _, entry := range p.Environ {
		if variable, text, _ := strings.Cut(entry, "="); strings.EqualFold(variable, "_CONDOR_SUBMIT_TEMPLATE_"+name) {
			return text, true
		}
	}
	return "", false
}

// fillTemplate replaces $(1), $(1:default), $(1?) for whether it is given, $(1+) for it and all
// after it, and $(0#) for their number. $(0) is all of them.
func (p *parser) fillTemplate(text, all string) (string, error) {
	var arguments []string
	if strings.TrimSpace(all) != "" {
		arguments = splitOutsideBrackets(all)
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "$(")
		out.WriteString(before)
		if !found {
			return out.String(), nil
		}
		digits := len(after) - len(strings.TrimLeft(after, "0123456789"))
		n, err := strconv.Atoi(after[:digits])
		end := -1
		if err == nil {
			end = closingParen(after)
			if err := p.budget.spend(scanned(after, end) + len(all)); err != nil {
				return "", err
			}
		}
		if end < 0 {
			out.WriteString("$(")
			text = after
			continue
		}
		chosen := arguments[min(max(n-1, 0), len(arguments)):]
		form := after[digits:end]
		if n > 0 && form != "+" && form != "#" {
			chosen = chosen[:min(1, len(chosen))]
		}
		value := strings.Join(chosen, ",")
		switch fallback, hasFallback := strings.CutPrefix(form, ":"); {
		case form == "#":
			value = strconv.Itoa(len(chosen))
		case form == "?":
			value = strconv.Itoa(min(len(value), 1))
		case hasFallback && value == "":
			value = fallback
		}
		out.WriteString(value)
		text = after[end+1:]
	}
}

// splitOutsideBrackets splits at the commas that no bracket or double quote encloses, and trims the parts.
func splitOutsideBrackets(text string) []string {
	var parts []string
	open, start, quoted := 0, 0, false
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '(' || c == '{' || c == '[':
			open++
		case c == ')' || c == '}' || c == ']':
			open--
		case c == ',' && open <= 0:
			parts, start = append(parts, strings.TrimSpace(text[start:i])), i+1
		}
	}
	return append(parts, strings.TrimSpace(text[start:]))
}
