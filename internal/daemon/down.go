package daemon

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/internal/statedir"
	"github.com/roost-sched/roost/startd"
)

// stopPatience is how long a daemon has to exit before it is killed, which loses nothing.
const stopPatience = 15 * time.Second

// Stopped says what Down found.
type Stopped struct {
	WasRunning bool
	// Evicted counts the jobs that were stopped, to run again later.
	Evicted int
	// Told means that the rest of the cluster knows of those. Untold is why it does not, if there is one.
	Told   bool
	Untold error
}

// Down stops the daemon in dir, and unless keepJobs its jobs too. It needs nothing of a
// negotiator, so it works whatever state that is in, and also after the daemon has died.
func Down(ctx context.Context, dir string, keepJobs bool) (s Stopped, err error) {
	if used, err := statedir.Used(dir); err != nil {
		return s, err
	} else if !used {
		return s, fmt.Errorf("there is no pool in %s; name its directory with --state", dir)
	}
	lock, err := statedir.TryLock(dir)
	for inUse, ok := errors.AsType[*statedir.InUseError](err); ok; inUse, ok = errors.AsType[*statedir.InUseError](err) {
		s.WasRunning = true
		if err := terminate(dir, inUse.Pid); err != nil {
			return s, fmt.Errorf("cannot stop the daemon (process %d): %w", inUse.Pid, err)
		}
		lock, err = statedir.TryLock(dir)
	}
	if err != nil {
		return s, err
	}
	defer lock.Close()
	// A daemon that was killed leaves these.
	_, _ = os.Remove(statedir.Pid(dir)), os.Remove(statedir.Socket(dir))
	if !keepJobs {
		s.Evicted, err = startd.Shutdown(ctx, statedir.Node(dir))
	}
	if err == nil && s.Evicted > 0 {
		s.Told, s.Untold = signOff(ctx, dir)
	}
	return s, err
}

// terminate returns once the process that holds dir's lock has exited.
func terminate(dir string, pid int) error {
	if pid <= 0 {
		return errors.New("it runs on another machine, or in another container")
	}
	// Where the kernel has process descriptors, this holds one.
	process, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	defer process.Release() //nolint:errcheck // it only closes that descriptor
	// It is of the daemon only if that still holds the lock; otherwise the number may have been reused.
	if !holds(dir, pid) {
		return nil
	}
	for _, signals := range [][]os.Signal{{unix.SIGTERM, unix.SIGCONT}, {unix.SIGKILL}} {
		for _, signal := range signals {
			if err := process.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
				return err
			}
		}
		for deadline := time.Now().Add(stopPatience); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
			if exited(process) && !holds(dir, pid) {
				return nil
			}
		}
	}
	return errors.New("it does not exit, even when killed: is its disk hung?")
}

func holds(dir string, pid int) bool {
	lock, err := statedir.TryLock(dir)
	if err == nil {
		_ = lock.Close()
	}
	inUse, ok := errors.AsType[*statedir.InUseError](err)
	return ok && inUse.Pid == pid
}

// exited counts a zombie too, since whoever inherits a detached daemon may never reap it.
func exited(process *os.Process) bool {
	if process.Signal(unix.Signal(0)) != nil {
		return true
	}
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", process.Pid))
	return bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" Z"))
}
