package starter

import (
	"sync/atomic"
	"time"

	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
	starterv1 "github.com/roost-sched/roost/proto/roost/starter/v1"
	"github.com/roost-sched/roost/startd/internal/boottime"
)

// lease is the starter's leave to run jobs. Soon after its end and their grace, the negotiator runs
// them elsewhere.
type lease struct {
	// end is a boottime.Time, or 0 before the first lease. Only the loop sets it.
	end atomic.Int64
	// alarm also rings for the kills that follow, since Go's timers stand still during a suspend.
	alarm *boottime.Alarm
}

func (l *lease) out() bool { return boottime.Time(l.end.Load()).Passed() }

func (s *starter) watchLease() (err error) {
	if s.lease.alarm, err = boottime.NewAlarm(); err != nil {
		return err
	}
	go func() {
		for range s.lease.alarm.C {
			s.post(s.enforceLease)
		}
	}()
	return nil
}

// takeLease first acts on an end that has passed: the new lease may have been granted after the
// jobs were given to others.
func (s *starter) takeLease(end int64) {
	s.enforceLease()
	s.lease.end.Store(end)
	s.confirmLease()
}

func (s *starter) confirmLease() {
	s.enforceLease()
	s.report(&starterv1.Report{Message: &starterv1.Report_LeaseEnd{LeaseEnd: s.lease.end.Load()}})
}

// enforceLease sends the signals that are due because a lease has run out, and sets the alarm for
// the next. A later lease spares no attempt. Calling it too often does no harm.
func (s *starter) enforceLease() {
	end := boottime.Time(s.lease.end.Load())
	next, out := end, end.Passed()
	if out {
		next = 0
	}
	acted, stopped := false, 0
	for _, a := range s.live {
		if out && a.leaseKill == 0 && !a.concluded {
			a.leaseKill = end.Add(max(a.grace, 0))
			s.stopOwn(a, nodev1.Outcome_OUTCOME_LEASE_EXPIRED, "the node has lost touch with its pool")
			acted, stopped = true, stopped+1
		}
		switch {
		case a.concluded:
		case a.leaseKill.Passed():
			a.killAt, acted = time.Now(), true
			s.checkStop(a)
		default:
			next = boottime.Earlier(next, a.leaseKill)
		}
	}
	s.lease.alarm.Set(next)
	if acted {
		s.patrol()
	}
	if stopped > 0 {
		s.log.Warn("the lease has run out; stopping every job", "jobs", stopped)
	}
}

// awaitEnforcement comes just before a launch lets its program begin. When the starter wakes from a
// freeze that outlasted the lease, the launch could otherwise get ahead of the loop.
func (s *starter) awaitEnforcement() {
	if s.lease.out() {
		s.ask(func() bool {
			s.enforceLease()
			return true
		})
	}
}
