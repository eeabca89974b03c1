package submitfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/internal/lazy"
	"github.com/roost-sched/roost/internal/limits"
)

// item is one row of a queue statement. Its index is its place before slicing.
type item struct {
	text  string
	index int
}

// maxItems leaves room for a slice to pick a submission out of a longer list.
const maxItems = 4 * limits.JobsPerSubmission

var (
	errTooManyItems = fmt.Errorf("the list has more than %d items", maxItems)

	slicePattern = lazy.Regexp(`^\[\s*(-?\d{1,9})?\s*:\s*(-?\d{1,9})?\s*(?::\s*(-?\d{1,9})?\s*)?\]`)
	tablePattern = lazy.Regexp(`^\w+(\s+\S|\()`)
	// A pattern after matching may begin with a bracket too, but goes on without a space.
	badSlicePattern = lazy.Regexp(`^\[[^\]]*\][\s(]`)
)

func (p *parser) items(q *queueStatement) ([]item, error) {
	source, kind := q.source, anyEntry
	if q.verb == "matching" {
		kind, source = cutEntryKind(source)
	}
	if word, rest := cutName(source); q.verb == "from" && strings.EqualFold(word, "table") && tablePattern().MatchString(source) {
		q.table, source = true, rest
	}
	bounds := slicePattern().FindStringSubmatch(source)
	if bounds != nil {
		source = strings.TrimSpace(source[len(bounds[0]):])
	} else if badSlicePattern().MatchString(source) {
		return nil, errors.New("a slice has the form [start:end] or [start:end:step]")
	}
	if q.verb == "matching" && kind == anyEntry {
		kind, source = cutEntryKind(source)
	}

	var rows []string
	var err error
	switch {
	case source == "":
		err = fmt.Errorf("nothing follows %q", q.verb)
	case source[0] == '(':
		rows, err = p.inlineRows(source[1:])
	case q.verb == "from":
		rows, err = p.fileRows(source, q.line)
	default:
		rows = []string{source}
	}
	if err == nil && q.verb != "from" {
		rows = splitList(strings.Join(rows, " "))
	}
	if err == nil && q.verb == "matching" {
		rows, err = p.match(rows, kind)
	}
	if err != nil {
		return nil, err
	}
	if q.table && len(q.variables) == 0 && len(rows) > 0 {
		if q.variables, err = columnNames(rows[0]); err != nil {
			return nil, err
		}
		rows = rows[1:]
	}
	if len(rows) > maxItems {
		return nil, errTooManyItems
	}
	return slice(rows, bounds)
}

func columnNames(header string) ([]string, error) {
	names := strings.Split(header, ",")
	for i := range names {
		if names[i] = strings.TrimSpace(names[i]); !isName(names[i]) {
			return nil, fmt.Errorf("a table's first row must name its columns, and %s is not a name", quote(names[i]))
		}
	}
	return names, nil
}

// inlineRows reads a list in parentheses, of which first is what follows the opening one.
func (p *parser) inlineRows(first string) ([]string, error) {
	first, closed := strings.CutSuffix(first, ")")
	var rows []string
	if first = strings.TrimSpace(first); first != "" {
		rows = append(rows, first)
	}
	for !closed {
		row, line, ok := p.lines.next()
		switch {
		case !ok:
			return nil, errors.New("the list is not closed: put ) at its end, on a line of its own if the list has several")
		case row[0] != ')':
			rows = append(rows, row)
		case row != ")" && !isComment(strings.TrimSpace(row[1:])):
			return nil, atLine(line, errors.New("nothing may follow the ) that closes the list"))
		default:
			closed = true
		}
	}
	return rows, nil
}

func (p *parser) fileRows(name string, line int) ([]string, error) {
	var text string
	var err error
	switch {
	case strings.HasSuffix(name, "|"):
		return nil, unsupported("items from a command", "pipe its output to the submit command and write: from -")
	case name != "-":
		text, err = readFile(absolute(p.Dir, name))
	case p.Stdin == nil:
		err = errors.New("standard input is already taken")
	default:
		text, err = readAll(p.Stdin)
		p.Stdin = nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read items from %s: %w", quote(name), err)
	}
	// The same long file may be named by many statements.
	if err := p.budget.spendOnFile(len(text) + stepCost*strings.Count(text, "\n")); err != nil {
		return nil, err
	}
	var rows []string
	for row := range strings.Lines(text) {
		if row = strings.TrimSpace(row); row == "" {
			continue
		}
		if len(rows) == maxItems {
			return nil, errTooManyItems
		}
		if isComment(row) {
			p.warnOnce("comment in "+name, line, quote(name)+" has lines that start with #: they are items, as in HTCondor, not comments")
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func readFile(name string) (text string, err error) {
	f, err := os.Open(name)
	if err == nil {
		defer f.Close()
		text, err = readAll(f)
	}
	if e, ok := errors.AsType[*os.PathError](err); ok {
		err = e.Err // the caller names the file as the user wrote it
	}
	return text, err
}

func readAll(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, limits.RequestBytes+1))
	if err != nil {
		return "", err
	}
	if len(data) > limits.RequestBytes {
		return "", fmt.Errorf("it is larger than %d MiB", limits.RequestBytes>>20)
	}
	return decode(data)
}

// slice picks rows by the submatches of slicePattern, or all of them if there are none.
func slice(rows, bounds []string) ([]item, error) {
	values := [3]int{0, len(rows), 1}
	for i := 1; i < len(bounds); i++ {
		if n, err := strconv.Atoi(bounds[i]); err == nil {
			values[i-1] = n
		}
	}
	start, end, step := clampIndex(values[0], len(rows)), clampIndex(values[1], len(rows)), values[2]
	if step < 1 {
		return nil, errors.New("a slice's step must be 1 or more")
	}
	items := make([]item, 0, max(end-start, 0)/step+1)
	for i := start; i < end; i += step {
		items = append(items, item{rows[i], i})
	}
	return items, nil
}

// absolute resolves name from dir. It keeps "..", which after a symbolic link means something
// other than what cleaning the path would make of it.
func absolute(dir, name string) string {
	if !path.IsAbs(name) {
		name = strings.TrimSuffix(dir, "/") + "/" + name
	}
	if strings.Contains(name, "..") {
		return name
	}
	return path.Clean(name)
}
