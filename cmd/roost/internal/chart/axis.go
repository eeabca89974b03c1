package chart

import (
	"strings"
	"time"
)

const day = 24 * time.Hour

// roundSteps are the lengths that a column, or the distance between two ticks, may stand for.
var roundSteps = []time.Duration{
	time.Second, 2 * time.Second, 5 * time.Second, 10 * time.Second, 15 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 20 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 3 * time.Hour, 4 * time.Hour, 6 * time.Hour, 12 * time.Hour, day,
}

// roundUp returns the shortest round length that is at least d.
func roundUp(d time.Duration) time.Duration {
	for _, step := range roundSteps {
		if step >= d {
			return step
		}
	}
	return (d + day - 1).Truncate(day)
}

// axis divides time into columns. Column i is [origin + i*step, origin + (i+1)*step).
type axis struct {
	origin  time.Time
	step    time.Duration
	columns int
}

// newAxis covers [now, now+length) in at most room columns, which begin at round times.
func newAxis(now time.Time, length time.Duration, room int) axis {
	a := axis{step: roundUp(length / time.Duration(room-1))}
	a.origin = now.Add(-(onWall(now) % min(a.step, day)))
	a.columns = min(room, int((now.Add(length).Sub(a.origin)+a.step-1)/a.step))
	return a
}

// onWall counts from 1970 to t as the clocks in t's zone show it.
func onWall(t time.Time) time.Duration {
	_, offset := t.Zone()
	return time.Duration(t.UnixNano()) + time.Duration(offset)*time.Second
}

func (a axis) at(column int) time.Time { return a.origin.Add(time.Duration(column) * a.step) }

// covered returns the columns [first, end) that any part of s falls in.
func (a axis) covered(s span) (first, end int) {
	whole := time.Duration(a.columns) * a.step
	from := min(max(s.start.Sub(a.origin), 0), whole)
	to := min(max(s.end.Sub(a.origin), 0), whole)
	return int(from / a.step), int((to + a.step - 1) / a.step)
}

// labels marks round times. Each label follows a bar in the column that its time falls in.
func (a axis) labels() string {
	const labelRoom = 10
	tick := roundUp(labelRoom * a.step)
	line := []byte(strings.Repeat(" ", a.columns))
	free := 0
	for i := range a.columns {
		before, last := onWall(a.at(i).Add(-1)), onWall(a.at(i+1).Add(-1))
		round := last.Truncate(tick)
		if round <= before {
			continue
		}
		wall := time.Unix(0, int64(round)).UTC()
		layout := "|15:04"
		switch {
		case tick >= 7*day:
			layout = "|2 Jan"
		case round%day == 0:
			layout = "|Mon 2"
		case tick < time.Minute:
			layout = "|15:04:05"
		}
		if label := wall.Format(layout); i >= free && i+len(label) <= a.columns {
			free = i + copy(line[i:], label)
		}
	}
	return strings.TrimRight(string(line), " ")
}
