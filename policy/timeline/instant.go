// Package timeline keeps account of capacity over time. It knows nothing of jobs.
//
// It is not part of Roost's Go API, which is the client and proto packages alone.
package timeline

import (
	"math"
	"time"
)

// Instant is a time in nanoseconds since 1970. Unlike time.Time it has an infinity, and it is
// cheap to compare. Every interval is [start, end), so one span may end just as another begins.
type Instant int64

// Forever is later than every other instant.
const Forever Instant = math.MaxInt64

// At converts a time.
func At(t time.Time) Instant { return Instant(0).Add(t.Sub(time.Unix(0, 0))) }

// Time converts an instant other than Forever.
func (t Instant) Time() time.Time { return time.Unix(0, int64(t)).UTC() }

// Add returns t+d. Forever absorbs everything, and a sum too large to hold is Forever.
func (t Instant) Add(d time.Duration) Instant {
	if t == Forever || (d > 0 && t > Forever-Instant(d)) {
		return Forever
	}
	return t + Instant(d)
}

// Sub returns t-u.
func (t Instant) Sub(u Instant) time.Duration { return time.Duration(t - u) }

// Ceil rounds t up to a whole number of units.
func (t Instant) Ceil(unit time.Duration) Instant {
	if rest := t.Sub(0) % unit; rest > 0 {
		return t.Add(unit - rest)
	}
	return t
}
