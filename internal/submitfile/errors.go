package submitfile

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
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

func (p *parser) place(line int) string {
	name := cmp.Or(p.Name, "submit file")
	switch line {
	case wholeFile:
		return name
	case commandLine:
		return name + ", command line"
	}
	return name + ", line " + strconv.Itoa(line)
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
