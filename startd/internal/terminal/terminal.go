// Package terminal is a pseudo-terminal whose output is always read, so that no client, slow or
// absent, ever holds up the program on it.
package terminal

import (
	"cmp"
	"errors"
	"os"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

const (
	// logLimit is the size at which the kept copy of the output starts again.
	logLimit = 16 << 20
	// drainWait is how long Finish waits for a process that still has the terminal open.
	drainWait = 100 * time.Millisecond
	// redrawPause lets a program notice one size before it is given the next.
	redrawPause = 50 * time.Millisecond
)

// Terminal is safe for concurrent use.
type Terminal struct {
	backlog
	master *os.File
	// device stays open here until Finish. Otherwise a program that closed its own descriptors for
	// a moment would look like one that had ended.
	device  *os.File
	drained chan struct{}

	sizeMu sync.Mutex
	size   unix.Winsize
}

// Open makes a terminal that belongs to a user. It takes over log, which may be nil, and copies the
// output there. Finish must follow.
//
// It opens the devices itself because creack/pty leaves the master blocking, which would cost a
// thread for each session and rule out deadlines.
func Open(uid int, size *roostv1.WindowSize, log *os.File) (_ *Terminal, err error) {
	t := &Terminal{drained: make(chan struct{})}
	defer func() {
		if err != nil {
			_, _, _ = t.master.Close(), t.device.Close(), log.Close()
		}
	}()
	if t.master, err = os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0); err != nil {
		return nil, err
	}
	var number uint32
	err = t.control(func(fd int) (err error) {
		number, err = unix.IoctlGetUint32(fd, unix.TIOCGPTN)
		return errors.Join(err, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0), eraseByCharacter(fd))
	})
	if err != nil {
		return nil, err
	}
	name := "/dev/pts/" + strconv.Itoa(int(number))
	fd, err := unix.Open(name, unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: name, Err: err}
	}
	t.device = os.NewFile(uintptr(fd), name)
	if err := errors.Join(t.device.Chmod(0o600), t.device.Chown(uid, -1)); err != nil {
		return nil, err
	}
	t.Resize(size)
	go t.pump(log)
	return t, nil
}

// eraseByCharacter makes backspace remove a whole UTF-8 character.
func eraseByCharacter(fd int) error {
	settings, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	if err != nil {
		return err
	}
	settings.Iflag |= unix.IUTF8
	return unix.IoctlSetTermios(fd, unix.TCSETS, settings)
}

func (t *Terminal) control(f func(fd int) error) error {
	raw, err := t.master.SyscallConn()
	if err != nil {
		return err
	}
	var failure error
	err = raw.Control(func(fd uintptr) { failure = f(int(fd)) })
	return cmp.Or(err, failure)
}

// Device is the end that a program gets.
func (t *Terminal) Device() *os.File { return t.device }

func (t *Terminal) pump(log *os.File) {
	defer close(t.drained)
	defer log.Close()
	logged := 0
	keep := func(p []byte) {
		t.add(p)
		if log == nil {
			return
		}
		if logged += len(p); logged > logLimit && log.Truncate(0) == nil {
			logged = len(p)
		}
		_, _ = log.Write(p) // a full disk costs the copy, not the session
	}
	buf := make([]byte, 4<<10) // a terminal hands over no more at once
	for {
		n, err := t.master.Read(buf)
		keep(buf[:n])
		if err != nil {
			break
		}
	}
	// A deadline ends reads even while output is waiting. The kernel holds at most 64 KiB of it.
	_ = t.control(func(fd int) error {
		for range 32 {
			n, err := unix.Read(fd, buf)
			if n <= 0 {
				return err
			}
			keep(buf[:n])
		}
		return nil
	})
}

// Finish collects the last output and closes the terminal, which hangs up on whatever still uses it.
// What was output can still be read.
func (t *Terminal) Finish() {
	_, _ = t.device.Close(), t.master.SetReadDeadline(time.Now().Add(drainWait)) // these fail only if it has finished
	<-t.drained
	_ = t.master.Close()
	t.end()
}

// Write types. It blocks while the program has a full buffer of input that it has not read.
func (t *Terminal) Write(p []byte) (int, error) { return t.master.Write(p) }

// TypeEOF types the end-of-file character.
func (t *Terminal) TypeEOF() error {
	const ctrlD = 4
	_, err := t.Write([]byte{ctrlD})
	return err
}

// Resize gives the terminal a size, and the kernel tells the program if that is a change.
func (t *Terminal) Resize(size *roostv1.WindowSize) {
	const largest = 1<<16 - 2
	t.sizeMu.Lock()
	defer t.sizeMu.Unlock()
	t.size = unix.Winsize{Row: uint16(min(cmp.Or(size.GetRows(), 24), largest)), Col: uint16(min(cmp.Or(size.GetColumns(), 80), largest))}
	t.setSize(t.size)
}

func (t *Terminal) setSize(size unix.Winsize) {
	_ = t.control(func(fd int) error { return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &size) }) // it fails only once finished
}

// Redraw makes a full-screen program paint everything again. Many ignore a signal that brings no
// change of size, so it makes one and takes it back.
func (t *Terminal) Redraw() {
	if !t.fullScreen() {
		return
	}
	t.sizeMu.Lock()
	defer t.sizeMu.Unlock()
	t.setSize(unix.Winsize{Row: t.size.Row, Col: t.size.Col + 1})
	time.AfterFunc(redrawPause, func() {
		t.sizeMu.Lock()
		defer t.sizeMu.Unlock()
		t.setSize(t.size)
	})
}
