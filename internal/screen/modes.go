// Package screen knows just enough of terminals' control sequences to hand a running program from
// one terminal to another: which modes it has set, and which of its bytes ask for an answer.
package screen

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
)

const (
	escape = 0x1b
	// longestParameters bounds what is held of one sequence. Longer ones set no mode that matters.
	longestParameters = 64
)

// tracked lists the DEC private modes that outlive the output that set them, in the order in which
// to set them again: alternate screens, cursor keys, wrapping, the cursor, mouse and focus reports,
// and bracketed paste.
var tracked = [...]int{47, 1047, 1049, 1, 7, 25, 1000, 1002, 1003, 1004, 1005, 1006, 1015, 2004}

const alternateScreens = 3 // the first of tracked

func onByDefault(mode int) bool { return mode == 7 || mode == 25 }

// Modes follows a program's output. The zero value is a terminal in its default state, and a copy
// goes on from where the original was.
type Modes struct {
	changed [len(tracked)]bool // from the default
	keypad  bool               // in application mode
	keys    bool               // an extended keyboard protocol was asked for

	state      byte // 0, escape, or '[' inside a control sequence
	parameters [longestParameters]byte
	length     int
}

// Follow reads output, which may be cut anywhere.
func (m *Modes) Follow(p []byte) {
	for i := 0; i < len(p); i++ {
		if m.state == 0 {
			next := bytes.IndexByte(p[i:], escape)
			if next < 0 {
				return
			}
			i += next
		}
		m.step(p[i])
	}
}

func (m *Modes) step(c byte) {
	switch {
	case c == escape:
		m.state = escape
	case m.state == escape && c == '[':
		m.state, m.length = '[', 0
	case m.state == escape && c == 'c':
		*m = Modes{}
	case m.state == escape:
		m.keypad = c == '=' || m.keypad && c != '>'
		m.state = 0
	case c >= '@':
		m.control(m.parameters[:m.length], c)
		m.state = 0
	case m.length == longestParameters:
		m.state = 0
	default:
		m.parameters[m.length] = c
		m.length++
	}
}

func (m *Modes) control(parameters []byte, final byte) {
	if len(parameters) == 0 {
		return
	}
	switch marker := parameters[0]; {
	case marker == '?' && (final == 'h' || final == 'l'):
		for text := range bytes.SplitSeq(parameters[1:], []byte(";")) {
			mode, _ := strconv.Atoi(string(text))
			if i := slices.Index(tracked[:], mode); i >= 0 {
				m.changed[i] = (final == 'h') != onByDefault(mode)
			}
		}
	case marker == '>' && (final == 'u' || final == 'm'):
		m.keys = true
	}
}

// FullScreen reports whether the program is on an alternate screen.
func (m *Modes) FullScreen() bool { return slices.Contains(m.changed[:alternateScreens], true) }

// Set returns the sequences that bring a terminal from its default state to this one.
func (m *Modes) Set() (out []byte) {
	for i, mode := range tracked {
		if m.changed[i] {
			out = appendMode(out, mode, !onByDefault(mode))
		}
	}
	if m.keypad {
		out = append(out, "\x1b="...)
	}
	return out
}

// Reset returns the sequences that bring a terminal from this state back to its default.
func (m *Modes) Reset() (out []byte) {
	if m.FullScreen() {
		out = append(out, "\x1b[r\x1b[m"...) // the scrolling region and the colours
	}
	if m.keys {
		out = append(out, "\x1b[<u\x1b[>4;m"...)
	}
	if m.keypad {
		out = append(out, "\x1b>"...)
	}
	for i, mode := range slices.Backward(tracked[:]) {
		if m.changed[i] {
			out = appendMode(out, mode, onByDefault(mode))
		}
	}
	return out
}

func appendMode(out []byte, mode int, on bool) []byte {
	if on {
		return fmt.Appendf(out, "\x1b[?%dh", mode)
	}
	return fmt.Appendf(out, "\x1b[?%dl", mode)
}
