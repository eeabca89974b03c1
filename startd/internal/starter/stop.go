package starter

import (
	"slices"
	"syscall"
	"time"

	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
)

// warning is a line for an attempt's terminals, ahead of its stop.
type warning struct {
	at   time.Time
	text string
}

// setStop replaces an attempt's stop. A kill without a time follows the signal by the grace.
func (s *starter) setStop(a *attempt, stop *nodev1.Stop, received time.Time) {
	switch {
	case a.concluded || a.ownStop != 0 || stop == nil && a.signalled():
		return
	case stop == nil:
		a.signalAt, a.killAt, a.warnings = time.Time{}, time.Time{}, nil
	default:
		a.notice, a.warnings = stop.GetNotice(), nil
		for _, w := range stop.GetWarnings() {
			a.warnings = append(a.warnings, warning{received.Add(w.GetIn().AsDuration()), w.GetText()})
		}
		slices.SortFunc(a.warnings, func(a, b warning) int { return a.at.Compare(b.at) })
		if stop.GetHangUp() {
			a.hangUpNow()
		}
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

// stopAll stops every attempt for the node's own reasons, and returns how many there are.
func (s *starter) stopAll() (count int) {
	for _, a := range s.live {
		if !a.concluded {
			count++
			s.stopOwn(a, nodev1.Outcome_OUTCOME_SHUT_DOWN, "the node is shutting down")
		}
	}
	return count
}

// stopOwn stops an attempt for a reason of the node's, unless it is being stopped already. It gets
// no longer than its own stop allowed.
func (s *starter) stopOwn(a *attempt, outcome nodev1.Outcome, notice string) {
	if a.concluded || a.signalled() || a.ownStop != 0 {
		return
	}
	now := time.Now()
	a.ownStop, a.signalAt, a.notice, a.hangUp, a.warnings = outcome, now, notice, true, nil
	if end := now.Add(a.grace); a.killAt.IsZero() || end.Before(a.killAt) {
		a.killAt = end
	}
	s.checkStop(a)
}

// hangUpNow asks for SIGHUP with the stop's signal, or sends it if that has gone out already.
func (a *attempt) hangUpNow() {
	if a.hangUp = true; a.signalled() && a.exit == nil && a.session() != nil {
		_ = syscall.Kill(a.leader.PID, syscall.SIGHUP) // it is an unreaped child, so this reaches no other
	}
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
	for ; len(a.warnings) > 0 && due(a.warnings[0].at, now) && a.begun; a.warnings = a.warnings[1:] {
		a.tell(a.warnings[0].text)
	}
	steps := []time.Time{a.signalAt, a.killAt}
	if i := slices.IndexFunc(a.warnings, func(w warning) bool { return w.at.After(now) }); i >= 0 && a.warnings[i].at.Before(a.signalAt) {
		steps[0] = a.warnings[i].at
	}
	for _, next := range steps {
		if next.After(now) {
			a.timer = s.after(next.Sub(now), func() { s.checkStop(a) })
			return
		}
	}
}

func due(t, now time.Time) bool { return !t.IsZero() && !t.After(now) }
