package calendar

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/roost-sched/roost/internal/civil"
	"github.com/roost-sched/roost/internal/suggest"
)

// Cron is a five-field cron schedule in a zone. It is safe for concurrent use.
type Cron struct {
	// schedule is only ever shown civil time, expressed in UTC. Given a zone, the library skips a
	// time in spring, repeats one in autumn, and hangs on a day that the zone left out.
	schedule *cron.SpecSchedule
	zone     *time.Location
}

// ParseCron reads "minute hour day month weekday", or a name such as @daily. It refuses a schedule
// that never fires.
func ParseCron(spec string, zone *time.Location) (*Cron, error) {
	schedule, err := parseSchedule(spec)
	if err != nil {
		return nil, fmt.Errorf(`cannot use the cron schedule %.80q: %w; write it like "0 6 * * mon-fri"`, spec, err)
	}
	return &Cron{schedule: schedule, zone: zone}, nil
}

// After returns the first firing strictly after t, in the schedule's zone. Firings that the clock
// skips happen once, together, at the end of the gap. It reports false if there is none.
func (c *Cron) After(t time.Time) (time.Time, bool) {
	wall := civil.Of(t.In(c.zone)).UTC()
	for {
		next := c.schedule.Next(wall)
		if next.IsZero() {
			// The library looks five years ahead, and leap days can be eight apart.
			if next = c.schedule.Next(wall.AddDate(4, 0, 0)); next.IsZero() {
				return time.Time{}, false
			}
		}
		// While the clock repeats an hour, readings that lie ahead have already happened.
		if firing := civil.Of(next).In(c.zone); firing.After(t) {
			return firing, true
		}
		wall = next
	}
}

// Window returns the window that opens at each firing, except on the dates given, and stays open for
// length of elapsed time, rounded up to a second. Periods that join up on the wall clock stay joined
// when it is put back, so "0 0 * * *" for 24h has no gap in autumn.
func (c *Cron) Window(length time.Duration, except []Date) Window {
	if length <= 0 {
		return Not(Always())
	}
	tail := civil.Time((length-1)/time.Second + 1)
	var spans []span
	for minute := range civil.Day / 60 {
		if has(c.schedule.Hour, int(minute/60)) && has(c.schedule.Minute, int(minute%60)) {
			spans = append(spans, span{minute * 60, minute * 60})
		}
	}
	spans = join(spans, tail)
	w := &recurring{zone: c.zone, reach: spans[len(spans)-1].last, tail: tail}
	w.on = func(day civil.Time) []span {
		if c.firesOn(day) {
			return spans
		}
		return nil
	}
	return w.finish(40*366*civil.Day, except)
}

// star is the bit with which the library marks a field written as *.
const star = 63

func has(set uint64, bit int) bool { return set&(1<<bit) != 0 }

// firesOn follows cron's rule: if neither the day nor the weekday is *, either may match.
func (c *Cron) firesOn(day civil.Time) bool {
	s := c.schedule
	_, month, dayOfMonth := day.UTC().Date()
	if !has(s.Month, int(month)) {
		return false
	}
	byDate, byWeekday := has(s.Dom, dayOfMonth), has(s.Dow, int(day.Weekday()))
	if has(s.Dom, star) || has(s.Dow, star) {
		return byDate && byWeekday
	}
	return byDate || byWeekday
}

// maxCronBytes is twice what it takes to list every value of every field.
const maxCronBytes = 1024

var descriptors = []string{"@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually"}

func parseSchedule(spec string) (*cron.SpecSchedule, error) {
	if len(spec) > maxCronBytes {
		return nil, fmt.Errorf("it is longer than %d bytes", maxCronBytes)
	}
	fields := strings.Fields(rangeSign().ReplaceAllString(strings.ToLower(spec), "-"))
	if err := vet(fields); err != nil {
		return nil, err
	}
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return nil, err
	}
	schedule := parsed.(*cron.SpecSchedule) // only @every gives another type
	schedule.Location = time.UTC
	if schedule.Next(civil.Date(2000, time.January, 1).UTC()).IsZero() {
		return nil, errors.New("it never fires, since none of its months has such a day")
	}
	return schedule, nil
}

// vet refuses what the library would panic on, misread or explain badly, and rewrites each of five
// fields in the form that it reads rightly.
func vet(fields []string) error {
	switch {
	case len(fields) == 0:
		return errors.New("it is empty")
	case strings.HasPrefix(fields[0], "tz=") || strings.HasPrefix(fields[0], "cron_tz="):
		return errors.New("it is read in the pool's time zone and cannot name another")
	case fields[0] == "@every":
		return errors.New("@every has no fixed times on the calendar")
	case len(fields) == 1 && slices.Contains(descriptors, fields[0]):
		return nil
	case len(fields) == 1 && fields[0][0] == '@':
		if name, ok := suggest.Closest(fields[0], descriptors); ok {
			return fmt.Errorf("there is no such name (did you mean %s?)", name)
		}
		return fmt.Errorf("the only names are %s", strings.Join(descriptors, ", "))
	case len(fields) != len(cronFields):
		return fmt.Errorf("it needs 5 fields (minute, hour, day, month, weekday) and has %d", len(fields))
	}
	for i, field := range cronFields {
		var err error
		if fields[i], err = field.expand(fields[i]); err != nil {
			return err
		}
	}
	return nil
}
