// Package boottime reads and waits on CLOCK_BOOTTIME. Unlike the clock behind Go's timers it counts
// a suspend, and unlike the wall clock nobody can set it. A machine's processes all read the same time.
package boottime

import (
	"fmt"
	"math"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Time is in nanoseconds since the machine started. The zero Time stands for none.
type Time int64

// Now reads the clock.
func Now() Time {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &ts) // every kernel that Go supports has it
	return Time(ts.Nano())
}

// Add stops at the end of time rather than wrap into the past.
func (t Time) Add(d time.Duration) Time {
	if d > 0 && t > math.MaxInt64-Time(d) {
		return math.MaxInt64
	}
	return t + Time(d)
}

// Passed reports whether t is a time, and has come.
func (t Time) Passed() bool { return t != 0 && t <= Now() }

// Earlier returns the earlier of two times, of which either may be none.
func Earlier(a, b Time) Time {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

// Alarm rings at a time. Any goroutine may use it.
type Alarm struct {
	// C may still hold a ring for an earlier setting, so a receiver checks the time.
	C <-chan struct{}

	timer *os.File
}

// NewAlarm returns an alarm that is not set.
func NewAlarm() (*Alarm, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_BOOTTIME, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("making a timer on CLOCK_BOOTTIME: %w", err)
	}
	rings := make(chan struct{}, 1)
	a := &Alarm{C: rings, timer: os.NewFile(uintptr(fd), "timerfd")}
	go func() {
		for count := make([]byte, 8); ; {
			if _, err := a.timer.Read(count); err != nil {
				return
			}
			select {
			case rings <- struct{}{}:
			default:
			}
		}
	}()
	return a, nil
}

// Set replaces the alarm's time. One that has passed rings at once, and none never does.
func (a *Alarm) Set(t Time) {
	// These fail only once the alarm is closed.
	if raw, err := a.timer.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.TimerfdSettime(int(fd), unix.TFD_TIMER_ABSTIME, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(t))}, nil)
		})
	}
}

// Close frees the alarm.
func (a *Alarm) Close() { _ = a.timer.Close() }
