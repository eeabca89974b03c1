package submitfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/roost-sched/roost/internal/classad"
	"github.com/roost-sched/roost/internal/lazy"
)

// branch is an if statement whose endif is still to come.
type branch struct {
	line   int
	active bool // the present arm runs
	// settled means that no later arm may run: one has, or the whole if is being skipped.
	settled bool
	inElse  bool
}

func (p *parser) skipping() bool {
	return len(p.branches) > 0 && !p.branches[len(p.branches)-1].active
}

// conditional executes an if, elif, else or endif.
func (p *parser) conditional(word, condition string, line int) error {
	if word == "if" {
		if len(p.branches) == maxDepth {
			return fmt.Errorf("ifs are nested more than %d deep", maxDepth)
		}
		p.branches = append(p.branches, branch{line: line, settled: p.skipping()})
	}
	if len(p.branches) == p.branchFloor {
		return fmt.Errorf("this %s has no if", word)
	}
	b := &p.branches[len(p.branches)-1]
	switch {
	case (word == "else" || word == "endif") && condition != "" && !isComment(condition):
		return fmt.Errorf("%s must stand alone on its line", word)
	case word == "endif":
		p.branches = p.branches[:len(p.branches)-1]
		return nil
	case b.inElse:
		return fmt.Errorf("this %s comes after the else", word)
	}

	b.inElse = word == "else"
	b.active = !b.settled
	var err error
	if b.active && !b.inElse {
		b.active, err = p.holds(condition, line)
	}
	b.settled = b.settled || b.active
	return err
}

func (p *parser) holds(condition string, line int) (bool, error) {
	if condition == "" {
		return false, errors.New("the condition is missing")
	}
	condition, negated := strings.CutPrefix(condition, "!")
	condition = strings.TrimSpace(condition)
	word, operand := cutName(condition)
	testsDefined := strings.EqualFold(word, "defined")
	if testsDefined {
		condition = operand
	}

	p.reads = reads{}
	text, err := p.expand(condition, line, 0)
	if err != nil {
		return false, err
	}
	var result bool
	switch text = strings.TrimSpace(text); {
	case text == "":
	case !testsDefined:
		result, err = p.truth(text)
	case isName(text):
		result = p.isSet(strings.ToLower(text))
	case isOneReference(condition):
		result = true
	default:
		err = fmt.Errorf("defined takes one name, not %s", quote(text))
	}
	return result != negated, err
}

// CondorVersion is the version of HTCondor that Roost says it is, to "if version" and as condor_version.
const CondorVersion = "23.9.6"

var versionTest = lazy.Regexp(`(?i)^version\s*([<>=!]=|[<>])\s*(\d+\.\d+)(\.\d+)?$`)

func (p *parser) truth(text string) (bool, error) {
	if value, ok := parseBoolean(text); ok {
		return value, p.checkCluster()
	}
	condition := text
	if parts := versionTest().FindStringSubmatch(text); parts != nil {
		ours := CondorVersion
		if parts[3] == "" {
			ours = ours[:strings.LastIndexByte(ours, '.')]
		}
		condition = fmt.Sprint(classad.CompareVersions(ours, parts[2]+parts[3]), parts[1], 0)
	}
	v, err := p.constant(condition)
	value, ok := v.AsBool()
	if err == nil && !ok {
		err = wrongValue(text, v, "true or false")
	}
	return value, err
}

func (p *parser) isSet(key string) bool {
	if m := p.macros[key]; m != nil {
		m.used = true
		return m.value != ""
	}
	_, ok := p.predefined(key)
	return ok
}

func isOneReference(text string) bool {
	_, inside, ok := strings.Cut(text, "(")
	return ok && text[0] == '$' && closingParen(inside) == len(inside)-1
}
