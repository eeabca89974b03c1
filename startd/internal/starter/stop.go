package starter

import (
	"time"

	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
)

// setStop replaces an attempt's stop. A kill without a time follows the signal by the grace.
func (s *starter) setStop(a *attempt, stop *nodev1.Stop, received time.Time) {
	switch {
	case a.concluded || a.shutDown || stop == nil && a.signalled():
		return
	case stop == nil:
		a.signalAt, a.killAt = time.Time{}, time.Time{}
	default:
		a.signalAt = received.Add(stop.GetSignalIn().AsDuration())
		a.killAt = a.signalAt.Add(a.grace)
		if stop.GetKillIn() != nil {
			a.killAt = received.Add(stop.GetKillIn().AsDuration())
		}
		if a.killAt.Before(a.signalAt) {
			a.signalAt = a.killAt
		}
	}
	s.checkStop(a)
}

// stopAll stops every attempt for the node's own reasons, and returns how many there are. None
// gets longer than its own stop allowed.
func (s *starter) stopAll() (count int) {
	now := time.Now()
	for _, a := range s.live {
		if a.concluded {
			continue
		}
		count++
		if a.signalled() || a.shutDown {
			continue
		}
		a.shutDown, a.signalAt = true, now
		if end := now.Add(a.grace); a.killAt.IsZero() || end.Before(a.killAt) {
			a.killAt = end
		}
		s.checkStop(a)
	}
	return count
}

// checkStop hands the attempt to the patrol if a step of its stop is due, and sets its timer for
// the next. Calling it too often does no harm.
func (s *starter) checkStop(a *attempt) {
	if a.timer != nil {
		a.timer.Stop()
	}
	if a.concluded || a.signalAt.IsZero() {
		return
	}
	now := time.Now()
	if a.signalled() || due(a.signalAt, now) {
		if a.leader.PID == 0 {
			s.conclude(a, &nodev1.Result{Outcome: nodev1.Outcome_OUTCOME_NOT_BEGUN})
			return
		}
		s.ending[a], s.patrolDue = true, true
	}
	for _, next := range []time.Time{a.signalAt, a.killAt} {
		if next.After(now) {
			a.timer = s.after(next.Sub(now), func() { s.checkStop(a) })
			return
		}
	}
}

func due(t, now time.Time) bool { return !t.IsZero() && !t.After(now) }
