package submitfile

import (
	"errors"
	"fmt"
	"sort"
	"strconv"
	"strings"
	"unicode"
)

// ErrUnsupported marks a file that may be valid for HTCondor but that Roost cannot expand.
var ErrUnsupported = errors.New("this version of Roost does not support")

func unsupported(what, advice string) error {
	if advice != "" {
		what += "; " + advice
	}
	return fmt.Errorf("%w %s", ErrUnsupported, what)
}

// Lines count from 1. These stand for the other places that a message can be about.
const (
	wholeFile   = 0
	commandLine = -1
)

type lineError struct {
	line int
	err  error
}

func (e *lineError) Error() string { return e.err.Error() }
func (e *lineError) Unwrap() error { return e.err }

// atLine gives err a line unless it has one: the innermost line is the one to correct.
func atLine(line int, err error) error {
	if err == nil || lineOf(err) != wholeFile {
		return err
	}
	return &lineError{line, err}
}

func lineOf(err error) int {
	if e, ok := errors.AsType[*lineError](err); ok {
		return e.line
	}
	return wholeFile
}

// blame gives err the macro's line and name.
func (m *macro) blame(err error) error {
	if err == nil || lineOf(err) != wholeFile {
		return err
	}
	return atLine(m.line, fmt.Errorf("%s: %w", m.shown(), err))
}

// cannotRun refuses a job that would not run as its file means it to. A dry run runs nothing, and only warns.
func (p *parser) cannotRun(line int, subject, what, advice string) error {
	err := unsupported(what, advice)
	if !p.DryRun {
		return err
	}
	p.warnOnce(subject+what, line, subject+err.Error())
	return nil
}

func (p *parser) place(line int) string {
	switch line {
	case wholeFile:
		return p.stretches[0].name
	case commandLine:
		return p.stretches[0].name + ", command line"
	}
	s := p.stretches[sort.Search(len(p.stretches), func(i int) bool { return p.stretches[i].first > line })-1]
	if s.unnumbered {
		return s.name
	}
	return s.name + ", line " + strconv.Itoa(line-s.offset)
}

// printable is quote for text that reads better without the marks, if it can do without them.
func printable(s string) string {
	const longest = 500
	if len(s) > longest || !strconv.CanBackquote(s) || strings.ContainsFunc(s, unicode.IsControl) {
		return quote(s)
	}
	return s
}

// quote makes the user's text safe to print and short enough to read.
func quote(s string) string {
	const longest = 80
	if len(s) > longest {
		s = s[:longest] + "..."
	}
	if strconv.CanBackquote(s) && strconv.Quote(s) != `"`+s+`"` {
		return "`" + s + "`" // escaping would obscure a message about quotes or backslashes
	}
	return strconv.Quote(s)
}
