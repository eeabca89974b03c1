package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/roost-sched/roost/cmd/roost/internal/text"
)

// console is where commands print. Whatever goes through its methods is safe for a terminal; only
// a job's own output is written to stdout and stderr directly.
type console struct {
	stdout, stderr io.Writer
	// out buffers stdout. It keeps the first error, which execute reports.
	out *bufio.Writer
}

func newConsole(stdout, stderr io.Writer) console {
	return console{stdout: stdout, stderr: stderr, out: bufio.NewWriterSize(stdout, 64<<10)}
}

// width returns that of the terminal, or 0 if stdout is not one.
func (c console) width() int {
	if file, ok := c.stdout.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil {
			return width
		}
	}
	return 0
}

// sayf prints one line on stdout.
func (c console) sayf(format string, args ...any) {
	fmt.Fprintln(c.out, text.Line(fmt.Sprintf(format, args...)))
}

// printBlock prints text that has lines of its own.
func (c console) printBlock(s string) {
	if s != "" {
		fmt.Fprintln(c.out, strings.TrimSuffix(text.Block(s), "\n"))
	}
}

func (c console) printTable(t *text.Table) { t.Print(c.out, c.width()) }

// printJSON prints one value, indented.
func (c console) printJSON(v any) error { return c.encode(v, "  ") }

func (c console) encode(v any, indent string) error {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	_, err := c.out.Write(text.JSON(b.Bytes()))
	return err
}

// hintf prints on stderr, after all that is pending for stdout. Lines after the first are indented,
// so that a line break in a user's text cannot pass for a message of Roost's.
func (c console) hintf(format string, args ...any) {
	_ = c.out.Flush()
	fmt.Fprintln(c.stderr, strings.ReplaceAll(text.Block(fmt.Sprintf(format, args...)), "\n", "\n  "))
}

// notef is hintf with the program's name in front.
func (c console) notef(format string, args ...any) { c.hintf("roost: "+format, args...) }

func (c console) warn(warnings ...string) {
	for _, warning := range warnings {
		c.notef("warning: %s", warning)
	}
}

// details lists the facts about one thing, a label and a value to a line.
type details struct{ *text.Table }

func newDetails() details { return details{text.NewTable(text.Column{}, text.Column{})} }

// add leaves out a fact with no value.
func (d details) add(label, value string) {
	if value != "" {
		d.Add("  "+label, value)
	}
}

// printDetails cuts nothing, since it is where one reads what a table has cut.
func (c console) printDetails(d details) { d.Print(c.out, 0) }
