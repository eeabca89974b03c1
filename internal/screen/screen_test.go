package screen

import "testing"

func TestModesAreFollowedWhereverTheOutputIsCut(t *testing.T) {
	const output = "a\x1b[?1049h\x1b[?1;2004h\x1b=\x1b[31mb\x1b[?25l\x1b[?2004l\x1b[?9999h"
	for cut := range len(output) {
		var m Modes
		m.Follow([]byte(output[:cut]))
		m.Follow([]byte(output[cut:]))
		if got, want := string(m.Set()), "\x1b[?1049h\x1b[?1h\x1b[?25l\x1b="; got != want || !m.FullScreen() {
			t.Fatalf("cut at %d: Set is %q, want %q", cut, got, want)
		}
		if m.Follow(m.Reset()); len(m.Set()) > 0 {
			t.Fatalf("cut at %d: %q is still set after Reset", cut, m.Set())
		}
	}
}

func TestPlainOutputAndAFullResetLeaveNothingToUndo(t *testing.T) {
	for _, output := range []string{"plain \x1b[1mbold\x1b[m", "\x1b[?1049h\x1b[?1000h\x1bc"} {
		var m Modes
		if m.Follow([]byte(output)); len(m.Reset()) > 0 {
			t.Errorf("%q needs %q", output, m.Reset())
		}
	}
}

func TestAReplayAsksTheTerminalNothing(t *testing.T) {
	const questions = "\x1b[c\x1b[>c\x1b[6n\x1b[?u\x1b[>q\x1b[?2026$p\x1b[18t\x1b]11;?\x07\x1b]52;c;aGk=\x1b\\\x1bP+q544e\x1b\\"
	const drawing = "\x1b[2J\x1b[5;1H\x1b[38;5;6mtext\x1b]0;title\x07\x1b[22;0t"
	if got := string(Replay(Modes{}, []byte(questions+drawing+questions), false)); got != drawing {
		t.Errorf("the replay is %q", got)
	}
}

func TestACutReplayBeginsCleanlyAndInTheRightMode(t *testing.T) {
	var before Modes
	before.Follow([]byte("\x1b[?1h\x1b[?10"))
	if got, want := string(Replay(before, []byte("49hhalf\nwhole"), true)), "\x1b[?1049h\x1b[?1h\nwhole"; got != want {
		t.Errorf("the replay is %q, want %q", got, want)
	}
}

func FuzzResetUndoesAnyOutput(f *testing.F) {
	f.Add([]byte("\x1b[?1049h\x1b=\x1b[>1u\x1b[?7"))
	f.Fuzz(func(t *testing.T, output []byte) {
		var m Modes
		m.Follow(Replay(Modes{}, output, true))
		if m.Follow(m.Reset()); len(m.Set()) > 0 {
			t.Errorf("%q is still set", m.Set())
		}
	})
}
