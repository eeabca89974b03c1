// Package calendar says when recurring windows are open and when cron schedules fire. It never reads
// the clock.
//
// Schedules are worked out on the wall clock, where every day is alike, and only then placed in a
// zone: a time that the clock skips happens at the end of the gap, and one that it repeats happens
// the first time.
//
// It is not part of Roost's Go API, which is the client and proto packages alone.
package calendar

import (
	"time"
	_ "time/tzdata" // a host may have no zone database
)

// Period is [Start, End). A zero End means that it never ends.
type Period struct{ Start, End time.Time }

// Contains reports whether t lies in p.
func (p Period) Contains(t time.Time) bool {
	return !t.Before(p.Start) && (p.End.IsZero() || t.Before(p.End))
}

// Window is a set of periods, none of which is empty or touches another. It is safe for concurrent use.
type Window interface {
	// Next returns the period that contains t, else the first after it, or false if there is none.
	// The Start of a period that contains t is no later than t, but may be later than its true start.
	Next(t time.Time) (Period, bool)
}

// Always returns the window that covers all time.
func Always() Window { return always{} }

type always struct{}

func (always) Next(t time.Time) (Period, bool) { return Period{Start: t}, true }

// Not returns the window that is open exactly when w is not.
func Not(w Window) Window { return not{w} }

type not struct{ inner Window }

func (n not) Next(t time.Time) (Period, bool) {
	p, ok := n.inner.Next(t)
	if ok && p.Contains(t) {
		if p.End.IsZero() {
			return Period{}, false
		}
		t = p.End
		p, ok = n.inner.Next(t)
	}
	if !ok {
		return Period{Start: t}, true
	}
	return Period{Start: t, End: p.Start}, true
}
