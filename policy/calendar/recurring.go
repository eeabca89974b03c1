package calendar

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/roost-sched/roost/internal/civil"
)

// Date is a day in a window's zone.
type Date struct {
	Year  int
	Month time.Month
	Day   int
}

// forever is later than any civil time, with room to add to it.
const forever civil.Time = math.MaxInt64 / 2

// longest is how long daylight saving may keep joining periods before they count as never ending.
// Some schedules' one gap a year is closed by every spring's change.
const longest = 100 * 365 * 24 * time.Hour

// span is a stretch of the wall clock that is open from first until the window's tail after last.
// For hours, last is the closing time and there is no tail. For cron, it is the last of some firings
// that join up, and the tail is their length, which is elapsed time.
type span struct{ first, last civil.Time }

// join sorts spans and merges those that touch.
func join(spans []span, tail civil.Time) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	var joined []span
	for _, s := range spans {
		if n := len(joined) - 1; n >= 0 && s.first <= joined[n].last+tail {
			joined[n].last = max(joined[n].last, s.last)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

// recurring is a window made of the spans that start on each day.
type recurring struct {
	zone *time.Location
	// on returns the joined spans that start on a day, counted from its midnight. It has some
	// for at least one day in every cycle.
	on       func(day civil.Time) []span
	reach    civil.Time // the greatest last that on returns
	tail     civil.Time
	holidays []civil.Time // sorted
	// seamless says that only holidays make gaps, so a search for the end may leap to the next.
	seamless bool
}

// finish completes a window whose days repeat after cycle.
func (w *recurring) finish(cycle civil.Time, except []Date) Window {
	// From here, 40 years hold every kind of year, and a century's missing leap day.
	from := civil.Date(2072, time.January, 1)
	c := w.cursor(from)
	run := c.run(from + cycle)
	w.seamless = run.first <= from && run.last == forever

	for _, d := range except {
		w.holidays = append(w.holidays, civil.Date(d.Year, d.Month, d.Day))
	}
	slices.Sort(w.holidays)
	return w
}

func (w *recurring) Next(t time.Time) (Period, bool) {
	tail := time.Duration(w.tail) * time.Second
	t = t.In(w.zone)
	c := w.cursor(civil.Of(t))
	if tail > 0 { // the clock may have been put forward during the tail
		c = w.cursor(min(civil.Of(t), civil.Of(t.Add(-tail))+w.tail))
	}

	var p Period
	for open := false; ; {
		run := c.run(forever)
		if !open {
			p.Start = run.first.In(w.zone)
		}
		if run.last == forever || p.End.Sub(t) > longest {
			return Period{Start: p.Start}, true
		}
		p.End = run.last.In(w.zone).Add(tail)
		if open = p.End.After(t) && p.End.After(p.Start); !open {
			continue // it is over, or the clock skipped all of it
		}
		// Runs that are apart on the wall clock touch if it skips what lies between them.
		next, ok := c.peek(civil.Of(p.End) + civil.Day)
		if !ok || next.first.In(w.zone).After(p.End) {
			return p, true
		}
	}
}

// cursor walks a window's spans in the order of their starts.
type cursor struct {
	*recurring
	over civil.Time // spans with a last no later than this are left out
	day  civil.Time
	rest []span // what remains of day
}

// cursor starts a walk over the spans that end after from on the wall clock.
func (w *recurring) cursor(from civil.Time) cursor {
	over := from - w.tail
	return cursor{recurring: w, over: over, day: (over - w.reach).Midnight() - civil.Day}
}

// peek returns the next span, looking no further than the day of limit.
func (c *cursor) peek(limit civil.Time) (span, bool) {
	for len(c.rest) == 0 {
		if c.day+civil.Day > limit {
			return span{}, false
		}
		c.day += civil.Day
		if _, holiday := slices.BinarySearch(c.holidays, c.day); !holiday {
			spans := c.on(c.day)
			c.rest = spans[sort.Search(len(spans), func(i int) bool { return c.day+spans[i].last > c.over }):]
		}
	}
	return span{c.day + c.rest[0].first, c.day + c.rest[0].last}, true
}

// run consumes the next span and all that join up with it. Its last is forever if it never ends, or
// goes on past limit.
func (c *cursor) run(limit civil.Time) span {
	run, _ := c.peek(forever)
	for {
		c.rest = c.rest[1:]
		if run.last+c.tail > limit || c.seamless && !c.leap(&run) {
			return span{run.first, forever}
		}
		next, ok := c.peek(run.last + c.tail)
		if !ok || next.first > run.last+c.tail {
			return run
		}
		run.last = max(run.last, next.last)
	}
}

// leap carries a run of a seamless window to the next holiday that could end it, or reports that
// there is none.
func (c *cursor) leap(run *span) bool {
	extent := c.reach + c.tail // how far past its midnight a day's spans go
	i, _ := slices.BinarySearch(c.holidays, run.last+c.tail-extent)
	if i == len(c.holidays) {
		return false
	}
	// The run lasts at least until the holiday. The days that reach it decide how much longer.
	holiday := c.holidays[i]
	if day := (holiday - extent).Midnight() - civil.Day; day > c.day {
		c.day, c.rest = day, nil
		run.last = max(run.last, holiday-c.tail)
	}
	return true
}
