package submitfile

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/internal/limits"
)

// macro is an assignment. Keywords, attributes and queue variables are all macros.
type macro struct {
	name      string // as first written
	key       string // in lower case
	value     string // expanded when used, not when assigned
	line      int
	used      bool
	expanding bool

	// What it last expanded to as a keyword or attribute, and for which job: $RANDOM_CHOICE() must not
	// give a job's attribute one value and the request that names it another.
	expanded     string
	expandedFor  int
	holdsCluster bool
	parsed       *expression
}

func (m *macro) isAttribute() bool { return strings.HasPrefix(m.key, attributePrefix) }

const attributePrefix = "my."

// position is where the job being built lies in the submission and in its queue statement.
type position struct{ process, step, row int }

// reads records which of the values that are not in the file an expansion has looked at.
type reads struct {
	// process means that the next job of the same item may differ.
	process bool
	// cluster means that the text may hold a placeholder, on which nothing can be computed.
	cluster bool
}

// define returns the macro of that name, which it creates empty if there is none.
func (p *parser) define(name string) (*macro, error) {
	key := strings.ToLower(name)
	if m := p.macros[key]; m != nil {
		return m, nil
	}
	if len(name) > limits.NameBytes {
		return nil, fmt.Errorf("the name %s is longer than %d bytes", quote(name), limits.NameBytes)
	}
	m := &macro{name: name, key: key}
	if attribute, ok := strings.CutPrefix(key, attributePrefix); ok {
		if attribute == "" || strings.Contains(attribute, ".") {
			return nil, fmt.Errorf("%s is not an attribute name", quote(name[len(attributePrefix):]))
		}
		m.used = true
		p.attributes = append(p.attributes, m)
	}
	p.macros[key] = m
	p.bindKeyword(m)
	return m, nil
}

func (p *parser) assign(name, value string, line int) error {
	m, err := p.define(name)
	if err != nil {
		return err
	}
	if value, err = p.replaceSelf(m, value); err != nil {
		return err
	}
	m.value, m.line = value, line
	p.noteMentions(value)
	p.warnIfIgnored(m)
	return nil
}

// replaceSelf puts m's present value where its next one refers to it, so that
// "flags = $(flags) -v" appends instead of recursing.
func (p *parser) replaceSelf(m *macro, value string) (string, error) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(value, "$(")
		if !found {
			if out.Len() == 0 {
				return value, nil
			}
			return out.String() + value, nil
		}
		out.WriteString(before)
		end := -1
		if strings.EqualFold(after[:nameLength(after)], m.key) && !strings.HasSuffix(before, "$") {
			end = closingParen(after)
			if err := p.budget.spend(len(m.value) + scanned(after, end)); err != nil {
				return "", err
			}
		}
		name, fallback, _ := strings.Cut(after[:max(end, 0)], ":")
		if !isName(name) {
			out.WriteString("$(")
			value = after
			continue
		}
		if m.value != "" {
			fallback = m.value
		}
		if out.WriteString(fallback); out.Len() > limits.LaunchBytes {
			return "", errValueTooLong
		}
		value = after[end+1:]
	}
}

// closingParen finds the ) that closes a ( standing just before s, or returns -1.
func closingParen(s string) int {
	open := 1
	for i := range len(s) {
		switch s[i] {
		case '(':
			open++
		case ')':
			if open--; open == 0 {
				return i
			}
		}
	}
	return -1
}

// scanned is how much of s closingParen has read to return end.
func scanned(s string, end int) int {
	if end < 0 {
		return len(s)
	}
	return end
}

// value expands a keyword or attribute for the current job.
func (p *parser) value(m *macro) (string, error) {
	if m.expandedFor != p.serial {
		p.reads.cluster = false
		value, err := p.expandMacro(m, 0)
		if err != nil {
			return "", err
		}
		m.expanded, m.expandedFor, m.holdsCluster = strings.TrimSpace(value), p.serial, p.reads.cluster
	}
	p.reads.cluster = m.holdsCluster
	return m.expanded, p.budget.spend(len(m.expanded) / parseCost)
}

func (p *parser) expandMacro(m *macro, depth int) (string, error) {
	if m.expanding {
		return "", atLine(m.line, fmt.Errorf("%s is defined in terms of itself", m.name))
	}
	m.used, m.expanding = true, true
	value, err := p.expand(m.value, m.line, depth)
	m.expanding = false
	return value, atLine(m.line, err)
}

// expand replaces the references in text, which is from the given line. What only resembles a
// reference, such as a shell's $HOME or $(date +%s), stays.
func (p *parser) expand(text string, line, depth int) (string, error) {
	if depth > maxDepth {
		return "", fmt.Errorf("macros are nested more than %d deep", maxDepth)
	}
	if err := p.budget.spend(len(text)); err != nil {
		return "", err
	}
	if strings.IndexByte(text, '$') < 0 {
		return text, nil
	}
	var out strings.Builder
	out.Grow(len(text))
	for {
		before, after, found := strings.Cut(text, "$")
		out.WriteString(before)
		if out.Len() > limits.LaunchBytes {
			return "", errValueTooLong
		}
		if !found {
			return out.String(), nil
		}
		value, rest, err := p.reference(after, line, depth+1)
		if err == nil {
			err = p.budget.spend(len(value))
		}
		if err != nil {
			return "", err
		}
		out.WriteString(value)
		text = rest
	}
}

// reference expands what follows a $ and returns the text after it.
func (p *parser) reference(text string, line, depth int) (value, rest string, err error) {
	if strings.HasPrefix(text, "$(") {
		return "$$", text[1:], nil
	}
	function := text[:nameLength(text)]
	inside, ok := strings.CutPrefix(text[len(function):], "(")
	if !ok {
		return "$", text, nil
	}
	end := closingParen(inside)
	if err := p.budget.spend(scanned(inside, end)); err != nil || end < 0 {
		return "$", text, err
	}
	c := call{parser: p, function: function, body: inside[:end], line: line, depth: depth}
	if value, ok, err = c.result(); !ok {
		return "$", text, err
	}
	return value, inside[end+1:], err
}

// lookup expands the macro of that name. The file's own macros hide the predefined ones.
func (p *parser) lookup(name string, depth int) (value string, defined bool, err error) {
	key := strings.ToLower(name)
	if m := p.macros[key]; m != nil {
		value, err = p.expandMacro(m, depth)
		return value, true, err
	}
	value, defined = p.predefined(key)
	return value, defined, nil
}

func (p *parser) predefined(key string) (string, bool) {
	switch key {
	case "cluster", "clusterid":
		p.reads.cluster = true
		return p.Cluster, true
	case "process", "procid":
		p.reads.process = true
		return strconv.Itoa(p.position.process), true
	case "jobid":
		p.reads = reads{process: true, cluster: true}
		return p.Cluster + "." + strconv.Itoa(p.position.process), true
	case "step":
		p.reads.process = true
		return strconv.Itoa(p.position.step), true
	case "row", "itemindex":
		return strconv.Itoa(p.position.row), true
	case "node": // as HTCondor's own dry run shows it
		if p.parallel {
			return "#pArAlLeLnOdE#", true
		}
	case "dollar":
		return "$", true
	case "request_cpus", "islinux":
		return "1", true
	case "iswindows", "ismacos":
		return "0", true
	case "submit_file":
		return p.Name, true
	case "submit_time":
		return strconv.FormatInt(p.now.Unix(), 10), true
	case "year":
		return p.now.Format("2006"), true
	case "month":
		return p.now.Format("01"), true
	case "day":
		return p.now.Format("02"), true
	case "opsys":
		return "LINUX", true
	case "arch":
		return strings.NewReplacer("amd64", "X86_64", "arm64", "aarch64").Replace(runtime.GOARCH), true
	}
	return "", false
}
