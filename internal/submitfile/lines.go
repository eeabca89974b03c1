package submitfile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// decode returns a file's text with \n line ends and no byte order mark. Bytes that are not
// UTF-8 pass through, since they may be part of a path.
func decode(data []byte) (string, error) {
	if bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff}) {
		var err error
		data, err = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(data)
		if err != nil {
			return "", fmt.Errorf("reading UTF-16: %w", err)
		}
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return "", errors.New("the file holds a NUL byte, so it is not text; save it as UTF-8")
	}
	text := strings.TrimPrefix(string(data), "\ufeff")
	text = strings.TrimSuffix(text, "\x1a")           // the end-of-file mark of DOS
	text = strings.ReplaceAll(text, "\n\ufeff", "\n") // left by joining files with cat
	text = strings.ReplaceAll(text, "\r\n", "\n")
	return strings.ReplaceAll(text, "\r", "\n"), nil
}

// lineReader yields statements: lines without comments and blanks, and with continuations joined.
type lineReader struct {
	rest string
	line int
}

// next returns a statement and the line on which it starts.
func (r *lineReader) next() (statement string, line int, ok bool) {
	for r.rest != "" {
		statement = r.physical()
		if isComment(statement) {
			continue
		}
		line = r.line
		if strings.HasSuffix(statement, `\`) {
			statement = r.join(statement)
		}
		if statement != "" {
			return statement, line, true
		}
	}
	return "", 0, false
}

// join appends the lines that continue text. A comment among them adds nothing but, as in
// HTCondor, needs a backslash of its own for the statement to go on.
func (r *lineReader) join(text string) string {
	var joined strings.Builder
	for {
		part, continues := strings.CutSuffix(text, `\`)
		if !isComment(part) {
			joined.WriteString(part)
		}
		if !continues || r.rest == "" {
			return strings.TrimSpace(joined.String())
		}
		text = r.physical()
	}
}

// until returns the lines before the one that is end, as they are but for their indentation.
func (r *lineReader) until(end string) (string, error) {
	var lines []string
	for r.rest != "" {
		line := r.physical()
		if line == end {
			return strings.Join(lines, "\n"), nil
		}
		lines = append(lines, line)
	}
	return "", fmt.Errorf("the value is not closed: end it with the line %s", quote(end))
}

func (r *lineReader) physical() string {
	var text string
	text, r.rest, _ = strings.Cut(r.rest, "\n")
	r.line++
	return strings.TrimSpace(text)
}

func isComment(line string) bool { return strings.HasPrefix(line, "#") }

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// nameLength is the length of the macro name with which s begins.
func nameLength(s string) int {
	for i := range len(s) {
		if c := s[i]; !isLetter(c) && (c < '0' || c > '9') && c != '_' && c != '.' {
			return i
		}
	}
	return len(s)
}

func isName(s string) bool { return s != "" && nameLength(s) == len(s) }

func cutName(s string) (name, rest string) {
	n := nameLength(s)
	return s[:n], strings.TrimSpace(s[n:])
}

// cutAssignment splits NAME = VALUE, and spells +Name as MY.Name, the macro that it sets.
func cutAssignment(s string) (name, value string, ok bool) {
	s, plus := strings.CutPrefix(s, "+")
	name, rest := cutName(s)
	value, ok = strings.CutPrefix(rest, "=")
	if !ok || name == "" {
		return "", "", false
	}
	if plus {
		name = "MY." + name
	}
	return name, strings.TrimSpace(value), true
}
