package calendar

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// The twin marks each quarter of an hour of six weeks as open or shut, by watching a clock.
const (
	tick        = 15 * time.Minute
	ticksPerDay = 96
	ticks       = 42 * ticksPerDay
	// Only the middle is compared, where nothing from outside the six weeks has a say.
	margin = 10 * ticksPerDay
)

var changes = []struct{ zone, day string }{
	{"UTC", "2028-02-29"},
	{"Europe/London", "2027-03-28"},
	{"Europe/London", "2027-10-31"},
	{"America/Havana", "2024-03-10"},
	{"America/Havana", "2024-11-03"},
	{"Australia/Lord_Howe", "2027-04-04"},
	{"Pacific/Apia", "2011-12-30"},
}

type twin struct {
	zone     *time.Location
	start    time.Time
	readings []time.Time // each reading of the clock in turn, as UTC, skipped ones included
	reached  []int       // the tick at which the clock first got to each
	except   []Date
	open     [ticks]bool
}

func newTwin(t *testing.T, rng *rand.Rand) *twin {
	change := changes[rng.IntN(len(changes))]
	middle := utc(t, change.day+" 00:00")
	w := &twin{zone: zoneNamed(t, change.zone), start: middle.Add(-ticks / 2 * tick)}
	for i := range ticks {
		at := w.at(i).In(w.zone)
		shown := time.Date(at.Year(), at.Month(), at.Day(), at.Hour(), at.Minute(), 0, 0, time.UTC)
		reading := shown
		if i > 0 {
			reading = w.readings[len(w.readings)-1].Add(tick)
		}
		for ; !reading.After(shown); reading = reading.Add(tick) {
			w.readings, w.reached = append(w.readings, reading), append(w.reached, i)
		}
	}
	for range rng.IntN(4) {
		w.except = append(w.except, dateOf(middle.AddDate(0, 0, rng.IntN(17)-8)))
	}
	return w
}

func dateOf(t time.Time) Date { return Date{t.Year(), t.Month(), t.Day()} }

func (w *twin) at(i int) time.Time { return w.start.Add(time.Duration(i) * tick) }

func (w *twin) tickOf(reading int) int {
	if reading >= len(w.reached) {
		return ticks
	}
	return w.reached[reading]
}

func (w *twin) mark(from, to int) {
	for i := from; i < min(to, ticks); i++ {
		w.open[i] = true
	}
}

func (w *twin) compare(t *testing.T, rng *rand.Rand, name string, window Window) {
	t.Helper()
	const edge = ticks - margin
	tickAt := func(at time.Time) int { return min(int(at.Sub(w.start)/tick), edge) }
	for _, want := range []bool{true, false} {
		for n := range 200 {
			i := margin + rng.IntN(edge-margin)
			if n%2 == 0 { // near the change
				i = ticks/2 - ticksPerDay/2 + rng.IntN(2*ticksPerDay)
			}
			start := i
			for start < edge && w.open[start] != want {
				start++
			}
			end := start
			for end < edge && w.open[end] == want {
				end++
			}
			at := w.at(i).Add(time.Duration(rng.IntN(2)) * (tick - 1))
			gotStart, gotEnd := edge, edge
			if p, ok := window.Next(at); ok {
				if gotStart = max(tickAt(p.Start), i); !p.End.IsZero() {
					gotEnd = tickAt(p.End)
				}
			}
			if gotStart != start || gotEnd != end {
				t.Fatalf("%s in %s except %v (inside: %v) at %v: got %s, want %v to %v",
					name, w.zone, w.except, want, at, next(window, at), w.at(start), w.at(end))
			}
		}
		window = Not(window)
	}
}

func TestHoursAgreeWithTwin(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		w := newTwin(t, rng)
		var hours Hours
		var entries []string
		for range 1 + rng.IntN(4) {
			firstDay, days := rng.IntN(7), min(1+rng.IntN(12), 7)
			from, length := rng.IntN([]int{12, ticksPerDay}[rng.IntN(2)]), 1+rng.IntN(ticksPerDay-1)
			to := (from + length) % ticksPerDay
			entry := fmt.Sprintf("%s-%s", time.Weekday(firstDay), time.Weekday((firstDay+days-1)%7))
			if rng.IntN(5) == 0 {
				from, length = 0, ticksPerDay
			} else {
				entry += fmt.Sprintf(" %02d:%02d-%02d:%02d", from/4, from%4*15, to/4, to%4*15)
			}
			if err := hours.Add(entry); err != nil {
				t.Fatal(err)
			}
			entries = append(entries, entry)
			for i, r := range w.readings {
				if r.Hour()*4+r.Minute()/15 == from && (int(r.Weekday())+7-firstDay)%7 < days && !slices.Contains(w.except, dateOf(r)) {
					w.mark(w.tickOf(i), w.tickOf(i+length))
				}
			}
		}
		w.compare(t, rng, fmt.Sprint(entries), hours.Window(w.zone, w.except))
	}
}

// randomField returns a cron field made of choices, and a test of whether a value matches it.
func randomField(rng *rand.Rand, choices ...int) (string, func(int) bool) {
	if rng.IntN(2) == 0 {
		return "*", func(int) bool { return true }
	}
	a, b := choices[rng.IntN(len(choices))], choices[rng.IntN(len(choices))]
	return fmt.Sprintf("%d,%d", a, b), func(v int) bool { return v == a || v == b }
}

func TestCronAgreesWithTwin(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		w := newTwin(t, rng)
		step := []int{15, 30, 60}[rng.IntN(3)]
		hour, inHour := randomField(rng, 0, 1, 2, 3, 12, 23)
		day, inDay := randomField(rng, 3, 4, 10, 28, 29, 30, 31)
		weekday, inWeekday := randomField(rng, 0, 1, 2, 3, 4, 5, 6)
		spec := fmt.Sprintf("*/%d %s %s * %s", step, hour, day, weekday)
		length := []int{1, 2, 4, 5, 48, 92, 96, 100, 300}[rng.IntN(9)]
		c, err := ParseCron(spec, w.zone)
		if err != nil {
			t.Fatal(err)
		}

		var firings []int
		previous := -1
		for i, r := range w.readings {
			onDay := inDay(r.Day()) && inWeekday(int(r.Weekday()))
			if day != "*" && weekday != "*" {
				onDay = inDay(r.Day()) || inWeekday(int(r.Weekday()))
			}
			if !onDay || !inHour(r.Hour()) || r.Minute()%step != 0 {
				continue
			}
			firings = append(firings, w.tickOf(i))
			if slices.Contains(w.except, dateOf(r)) {
				continue
			}
			w.mark(w.tickOf(i), w.tickOf(i)+length)
			if previous >= 0 && i-previous <= length {
				w.mark(w.tickOf(previous), w.tickOf(i))
			}
			previous = i
		}
		w.compare(t, rng, fmt.Sprint(spec, " for ", time.Duration(length)*tick), c.Window(time.Duration(length)*tick, w.except))

		for i := ticks/2 - ticksPerDay; i < ticks/2+ticksPerDay; i++ {
			if n, _ := slices.BinarySearch(firings, i+1); n < len(firings) {
				if got, ok := c.After(w.at(i)); !ok || !got.Equal(w.at(firings[n])) {
					t.Fatalf("%s in %s after %v: got %v, want %v", spec, w.zone, w.at(i), got, w.at(firings[n]))
				}
			}
		}
	}
}
