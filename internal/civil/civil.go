// Package civil converts between instants and what a wall clock shows, and reads times of day and
// weekdays as people write them.
package civil

import (
	"sort"
	"time"
)

// Time is a wall clock's reading in no particular zone, as seconds since it showed 1970-01-01 00:00.
// Every day has the same length, so stepping through it meets no daylight saving.
type Time int64

// Day is the length of every civil day.
const Day Time = 24 * 60 * 60

// Of returns what a clock in t's location shows at t, to the second.
func Of(t time.Time) Time {
	_, offset := t.Zone()
	return Time(t.Unix() + int64(offset))
}

// Date returns the start of a day. Values out of range carry over, as in time.Date.
func Date(year int, month time.Month, day int) Time {
	return Time(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix())
}

// Midnight returns the start of c's day.
func (c Time) Midnight() Time { return c - (c%Day+Day)%Day }

// Weekday returns c's day of the week.
func (c Time) Weekday() time.Weekday { return c.UTC().Weekday() }

// UTC returns a time.Time whose fields read as c does.
func (c Time) UTC() time.Time { return time.Unix(int64(c), 0).UTC() }

// In returns the first instant at which a clock in zone shows c or later. So a reading that the
// clock skips happens at the end of the gap, one that it repeats happens once, and later readings
// never give earlier instants. time.Date promises none of this.
func (c Time) In(zone *time.Location) time.Time {
	at := func(unix Time) time.Time { return time.Unix(int64(unix), 0).In(zone) }
	offset := func(unix Time) Time { return Of(at(unix)) - unix }

	// No zone is a day away from UTC, and none changes its offset twice in two days.
	byOld := c - offset(c-Day)
	now := offset(byOld)
	if byOld+now == c {
		return at(byOld)
	}
	byNew := c - now
	if offset(byNew) == now {
		return at(byNew)
	}
	gapEnd := sort.Search(int(byOld-byNew), func(i int) bool { return offset(byNew+Time(i)) == now })
	return at(byNew + Time(gapEnd))
}
