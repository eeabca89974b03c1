package pool

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// Terminal is a command on a real pseudo-terminal, as if a person had typed it.
type Terminal struct {
	*Running
	master *os.File
	// seen is how much of the output earlier calls of Expect have used up.
	seen int
}

// OnTerminal starts roost with these arguments on a terminal of 30 rows and 100 columns.
func (u *User) OnTerminal(args ...string) *Terminal {
	p := u.pool
	p.t.Helper()
	master, device, err := pty.Open()
	p.check(err)
	defer device.Close()
	// The library leaves the master blocking, so that closing it would not hang up while it is being read.
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	p.check(err)
	p.check(master.Close())
	p.check(unix.SetNonblock(fd, true))
	term := &Terminal{
		Running: &Running{t: p.t, cmd: exec.Command(p.binary, args...), done: make(chan struct{})},
		master:  os.NewFile(uintptr(fd), "terminal"),
	}
	term.Resize(30, 100)
	cmd := term.cmd
	cmd.Dir, cmd.Env = u.Dir, append([]string{"TERM=xterm", "SHELL=/bin/sh"}, u.environment()...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = device, device, device
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: u.credential, Setsid: true, Setctty: true}
	p.check(cmd.Start())
	go func() {
		_, _ = io.Copy(&term.stdout, term.master) // it ends with an error, when the command has gone
		_ = cmd.Wait()                            // ProcessState has the outcome
		close(term.done)
	}()
	p.t.Cleanup(func() {
		_, _ = cmd.Process.Kill(), term.master.Close() // it may have exited
	})
	return term
}

// Type types keys.
func (term *Terminal) Type(keys string) {
	term.t.Helper()
	if _, err := term.master.WriteString(keys); err != nil {
		term.t.Fatalf("%v: %v", err, term.result())
	}
}

// Expect returns once a phrase is shown, after those that were expected before.
func (term *Terminal) Expect(phrase string) {
	term.t.Helper()
	at := func() int { return strings.Index(term.Stdout()[term.seen:], phrase) }
	if poll(func() bool { return term.Ended() || at() >= 0 }); at() < 0 {
		shown := term.Stdout()
		term.t.Fatalf("waited for %q from %q, which last showed %q", phrase, term.cmd.Args, shown[max(term.seen, len(shown)-2000):])
	}
	term.seen += at() + len(phrase)
}

// Resize changes the window's size.
func (term *Terminal) Resize(rows, columns uint16) {
	term.t.Helper()
	term.control(func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: columns})
	})
}

// Raw reports whether the terminal hands over each key as it is typed.
func (term *Terminal) Raw() (raw bool) {
	term.t.Helper()
	term.control(func(fd int) error {
		settings, err := unix.IoctlGetTermios(fd, unix.TCGETS)
		raw = err == nil && settings.Lflag&unix.ICANON == 0
		return err
	})
	return raw
}

// HangUp closes the terminal, as a dropped SSH connection does.
func (term *Terminal) HangUp() { _ = term.master.Close() }

func (term *Terminal) control(f func(fd int) error) {
	term.t.Helper()
	raw, err := term.master.SyscallConn()
	if err == nil {
		_ = raw.Control(func(fd uintptr) { err = f(int(fd)) }) // f's error says more
	}
	if err != nil {
		term.t.Fatal(err)
	}
}
