// Package tty is the user's end of a remote terminal: raw mode, the window's size, and the keys
// that are meant for Roost and not for the job.
package tty

import (
	"io"
	"os"
	"sync"

	"golang.org/x/term"

	"github.com/roost-sched/roost/internal/screen"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// Local is the standard input and output, which need not be a terminal.
type Local struct {
	in  io.Reader
	out io.Writer

	mu    sync.Mutex
	modes screen.Modes // that the job has set on out
	// cooked is set while in is in raw mode.
	cooked *term.State
}

// New returns the local end.
func New(in io.Reader, out io.Writer) *Local { return &Local{in: in, out: out} }

func descriptor(stream any) (fd int, isTerminal bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	fd = int(file.Fd())
	return fd, term.IsTerminal(fd)
}

// Typed reports whether input comes from a terminal.
func (l *Local) Typed() bool {
	_, is := descriptor(l.in)
	return is
}

// Shown reports whether output goes to a terminal.
func (l *Local) Shown() bool {
	_, is := descriptor(l.out)
	return is
}

// Size returns the window's size, or nil if there is no window.
func (l *Local) Size() *roostv1.WindowSize {
	for _, stream := range []any{l.out, l.in} {
		if fd, is := descriptor(stream); is {
			if columns, rows, err := term.GetSize(fd); err == nil {
				return &roostv1.WindowSize{Rows: uint32(rows), Columns: uint32(columns)}
			}
		}
	}
	return nil
}

// Raw hands every key to the job, Ctrl-C included, until Restore.
func (l *Local) Raw() (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if fd, is := descriptor(l.in); is && l.cooked == nil {
		l.cooked, err = term.MakeRaw(fd)
	}
	return err
}

// Restore undoes Raw, and whatever a full-screen program has left set.
func (l *Local) Restore() {
	l.mu.Lock()
	reset := l.modes.Reset()
	if fd, _ := descriptor(l.in); l.cooked != nil {
		_ = term.Restore(fd, l.cooked) // a terminal that has hung up needs no restoring
	}
	l.cooked, l.modes = nil, screen.Modes{}
	l.mu.Unlock()
	if len(reset) > 0 && l.Shown() {
		_, _ = l.out.Write(reset)
	}
}

// LineEnd is what ends a line of Roost's own just now.
func (l *Local) LineEnd() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cooked != nil {
		return "\r\n"
	}
	return "\n"
}

// Write shows the job's output.
func (l *Local) Write(p []byte) (int, error) {
	l.mu.Lock()
	l.modes.Follow(p)
	l.mu.Unlock()
	return l.out.Write(p)
}
