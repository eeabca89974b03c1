package daemon

import (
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
}

// Down stops the daemon in dir, and unless keepJobs its jobs too. It asks nothing of the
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
	return s, err
}

// terminate returns once the process that holds dir's lock has exited.
func terminate(dir string, pid int) error {
	if pid <= 0 {
		return errors.New("it runs on another machine, or in another container")
	}
	process, err := unix.PidfdOpen(pid, 0)
	if errors.Is(err, unix.ESRCH) {
		return nil
	} else if err != nil {
		return err
	}
	defer unix.Close(process)
	// The descriptor is of the daemon only if that still holds the lock; otherwise the number may have been reused.
	lock, err := statedir.TryLock(dir)
	if err == nil {
		return lock.Close()
	}
	if inUse, ok := errors.AsType[*statedir.InUseError](err); !ok || inUse.Pid != pid {
		return nil
	}
	for _, signals := range [][]unix.Signal{{unix.SIGTERM, unix.SIGCONT}, {unix.SIGKILL}} {
		for _, signal := range signals {
			if err := unix.PidfdSendSignal(process, signal, nil, 0); err != nil && !errors.Is(err, unix.ESRCH) {
				return err
			}
		}
		for deadline := time.Now().Add(stopPatience); time.Now().Before(deadline); {
			if n, _ := unix.Poll([]unix.PollFd{{Fd: int32(process), Events: unix.POLLIN}}, int(time.Until(deadline).Milliseconds())+1); n > 0 {
				return nil
			}
		}
	}
	return errors.New("it does not exit, even when killed: is its disk hung?")
}
