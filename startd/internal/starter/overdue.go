package starter

import (
	"bufio"
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"

	starterv1 "github.com/roost-sched/roost/proto/roost/starter/v1"
	"github.com/roost-sched/roost/startd/internal/boottime"
	"github.com/roost-sched/roost/startd/internal/proc"
)

// OverdueAfter is how long a starter whose lease is out may stay silent before it is killed. Its
// replacement must have killed the jobs within the negotiator's margin, which is at least 3 s.
const OverdueAfter = time.Second

// ErrLeased is part of Attach's error if the starter is hung and its lease has time left. The caller
// must keep trying, since Attach is what kills it after that.
var ErrLeased = errors.New("it will be replaced when its lease runs out")

// Kill kills the starter. The next one kills its jobs.
func (l *Link) Kill() error {
	if l.process.PID == 0 {
		return errors.New("the starter's process cannot be seen from here")
	}
	return l.process.Signal(syscall.SIGKILL)
}

// NoteLease leaves the end of the starter's lease where the next startd finds it without asking.
// The note is overwritten in place, which needs no free space, and never synced, since it means
// nothing after a restart of the machine.
func (l *Link) NoteLease(end boottime.Time) error {
	file, err := os.OpenFile(filepath.Join(l.dir, leaseName), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	note := &starterv1.LeaseNote{BootId: proc.BootID(), Pid: int32(l.process.PID), StartTicks: l.process.Start, LeaseEnd: int64(end)}
	out := bufio.NewWriter(file) // one write, so that no kill leaves half a note
	_, err = protodelim.MarshalTo(out, note)
	return errors.Join(err, out.Flush(), file.Close())
}

// notedLease returns none unless the note is about this very starter.
func (l *Link) notedLease() boottime.Time {
	file, err := os.Open(filepath.Join(l.dir, leaseName))
	if err != nil {
		return 0
	}
	defer file.Close()
	note := new(starterv1.LeaseNote)
	if protodelim.UnmarshalFrom(bufio.NewReader(file), note) != nil || note.GetBootId() != proc.BootID() ||
		l.process != (proc.ID{PID: int(note.GetPid()), Start: note.GetStartTicks()}) {
		return 0
	}
	return boottime.Time(note.GetLeaseEnd())
}

// greeting waits for the starter's first report, and kills it if that is overdue.
func (l *Link) greeting(ctx context.Context) (*starterv1.Report, error) {
	alarm, err := boottime.NewAlarm()
	if err != nil {
		return l.Receive() // the watchdog needs an alarm too, and reports the lack
	}
	defer alarm.Close()
	alarm.Set(l.notedLease())
	waiting, done := context.WithCancel(ctx)
	defer done()
	go func() {
		select {
		case <-alarm.C:
			if pause(waiting, OverdueAfter) == nil {
				_ = l.Kill() // if it lives on, it is reported as hung
			}
		case <-waiting.Done():
		}
	}()
	return l.Receive()
}
