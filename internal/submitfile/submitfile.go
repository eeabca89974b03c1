// Package submitfile expands an HTCondor submit file into the jobs it describes.
//
// A file is a program that runs from top to bottom. Assignments fill a table of macros, and
// each queue statement reads the keywords from that table once per job. Whatever the package
// does not implement is an error that wraps [ErrUnsupported] or, if the job can run without
// it, a warning. docs/submit-files.md describes the language.
//
// A new keyword is a row in keywords.go, a new $FUNCTION() a case in functions.go. Every place
// where HTCondor evaluates a ClassAd expression goes through literals.go.
package submitfile

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/roost-sched/roost/internal/limits"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// Options is what a submit file's meaning depends on besides its text.
type Options struct {
	// Name is the file's name, for messages and $(SUBMIT_FILE).
	Name string
	// Dir is the absolute submit directory. Queue statements look for files from there.
	Dir string
	// Macros are NAME=VALUE from the command line. The file's own assignments win.
	Macros []string
	// Cluster is what $(Cluster) expands to: "1" for a dry run, else the placeholder that the
	// negotiator replaces. It must hold no space, quote, dot, slash or semicolon.
	Cluster string
	// Environ is the submitter's environment, for $ENV() and getenv lists.
	Environ []string
	// DryRun makes an unsupported universe or a container image a warning instead of an error.
	DryRun bool
}

// Result is an expanded submit file.
type Result struct {
	// Specs are the jobs in order. They share their equal parts, so clone one before changing
	// it alone.
	Specs []*roostv1.JobSpec
	// Warnings name what the file asks for and will not get, in the order of its lines.
	Warnings []string
}

// parser is the state of one file as it runs.
type parser struct {
	Options
	now      time.Time
	lines    lineReader
	macros   map[string]*macro // by key
	branches []branch

	// spellings holds, for each of keywords, its macros in the order of the keyword's names.
	spellings  [][]*macro
	attributes []*macro

	position position
	parallel bool // the job being built is of the parallel universe
	reads    reads
	budget   budget
	lastEnv  environmentCache
	output   output
	warnings warnings
}

// Parse expands a submit file. It reads the files and directories that queue statements name,
// and checks no other path.
func Parse(text []byte, o Options) (*Result, error) {
	p := &parser{
		Options:   o,
		now:       time.Now(),
		macros:    map[string]*macro{},
		spellings: make([][]*macro, len(keywords)),
		output:    output{terms: map[terms]*roostv1.Terms{}},
		warnings:  newWarnings(),
	}
	if err := p.run(text); err != nil {
		return nil, fmt.Errorf("%s: %w", p.place(lineOf(err)), err)
	}
	return &Result{Specs: p.output.specs, Warnings: p.report()}, nil
}

func (p *parser) run(text []byte) error {
	if len(text) > limits.SubmitFileBytes {
		return fmt.Errorf("a submit file may have at most %d MiB", limits.SubmitFileBytes>>20)
	}
	source, err := decode(text)
	if err != nil {
		return err
	}
	p.lines = lineReader{rest: source}

	for _, arg := range p.Macros {
		name, value, ok := cutAssignment(strings.TrimSpace(arg))
		if !ok {
			return atLine(commandLine, fmt.Errorf("%s is not of the form NAME=VALUE", quote(arg)))
		}
		if err := p.assign(name, value, commandLine); err != nil {
			return atLine(commandLine, err)
		}
	}
	for {
		statement, line, ok := p.lines.next()
		if !ok {
			break
		}
		if err := p.execute(statement, line); err != nil {
			return atLine(line, err)
		}
	}

	switch {
	case len(p.branches) > 0:
		return atLine(p.branches[len(p.branches)-1].line, errors.New("this if has no endif"))
	case p.output.lastQueue == 0:
		return errors.New(`there is no queue statement, so no job; end the file with the line "queue"`)
	case p.output.jobs == 0:
		return atLine(p.output.lastQueue, errors.New("no job is queued: the count is 0 or there are no items"))
	}
	return nil
}

func (p *parser) execute(statement string, line int) error {
	p.budget.renew()
	if name, value, ok := cutAssignment(statement); ok {
		if p.skipping() {
			p.noteMentions(value)
			return nil
		}
		return p.assign(name, value, line)
	}

	word, rest := cutName(statement)
	p.noteMentions(rest)
	switch word = strings.ToLower(word); {
	case word == "if", word == "elif", word == "else", word == "endif":
		return p.conditional(word, rest, line)
	case p.skipping():
		return nil
	case word == "queue":
		return p.queue(rest, line)
	case word == "include", word == "use", word == "error" && strings.HasPrefix(rest, ":"), word == "warning":
		return unsupported("the "+word+" statement", "")
	case strings.HasPrefix(rest, "@="):
		return unsupported("values of several lines written with @=", `end each line with \ instead`)
	}
	return fmt.Errorf("%s is neither NAME = VALUE nor a queue statement", quote(statement))
}
