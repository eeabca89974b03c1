package calendar

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/roost-sched/roost/internal/civil"
	"github.com/roost-sched/roost/internal/lazy"
)

// Hours is a weekly timetable. The zero value is empty.
type Hours struct {
	days [7][]span // by the weekday on which they start
}

// Add adds one entry: days ("Sat-Sun", "Mon,Wed", "Fri-Mon"), times ("09:00-18:00", "9am-noon,
// 1pm-6pm"), both ("Mon-Fri 09:00-18:00, Sat 10:00-14:00"), or one stretch over several days
// ("Fri 18:00-Mon 09:00"). A range that runs over midnight belongs to the day on which it starts.
// An entry that is refused adds nothing.
func (h *Hours) Add(entry string) error {
	groups, err := parseEntry(entry)
	if err != nil {
		return fmt.Errorf(`cannot read the hours %.80q: %w; write them like "Mon-Fri 09:00-18:00"`, entry, err)
	}
	for _, g := range groups {
		for day := range h.days {
			if g.days&(1<<day) != 0 {
				h.days[day] = append(h.days[day], g.spans...)
			}
		}
	}
	return nil
}

// Window returns the window that is open in these hours on the wall clock of zone. No range starts on
// a date in except, though one from the day before may run into it.
func (h *Hours) Window(zone *time.Location, except []Date) Window {
	var days [7][]span
	w := &recurring{zone: zone, on: func(day civil.Time) []span { return days[day.Weekday()] }}
	for day, spans := range h.days {
		days[day] = join(append([]span(nil), spans...), 0)
		for _, s := range spans {
			w.reach = max(w.reach, s.last)
		}
	}
	if w.reach == 0 {
		return Not(Always())
	}
	return w.finish(week, except)
}

const week = 7 * civil.Day

// weekdays has a bit for each time.Weekday.
type weekdays uint8

const (
	everyDay weekdays = 1<<7 - 1
	weekend  weekdays = 1<<time.Saturday | 1<<time.Sunday
)

var namedDays = map[string]weekdays{
	"daily": everyDay, "everyday": everyDay,
	"weekend": weekend, "weekends": weekend,
	"weekday": everyDay &^ weekend, "weekdays": everyDay &^ weekend,
}

// group is some days and the spans that start on each of them.
type group struct {
	days  weekdays
	spans []span
}

var (
	rangeSign = lazy.Regexp(`[\p{Pd}−]+|\b(?:to|through|thru|until|till)\b`)
	listSign  = lazy.Regexp(`[;&/]|\band\b`)
	filler    = lazy.Regexp(`\b(?:from|on)\b|: `)
	token     = lazy.Regexp(civil.ClockPattern + `|\d+|\pL+\.?|\S`)
	// shortHour is a time that someone may have meant on a 12-hour clock.
	shortHour = lazy.Regexp(`^[1-9][:.][\d:]+$`)
)

// tokens is what remains of an entry.
type tokens []string

func (t tokens) at(i int) string {
	if i < len(t) {
		return t[i]
	}
	return ""
}

func (t tokens) isTime(i int) bool {
	s := t.at(i)
	return s == "noon" || s == "midnight" || s != "" && s[0] >= '0' && s[0] <= '9'
}

func parseEntry(entry string) ([]group, error) {
	text := strings.Join(strings.Fields(strings.ToLower(entry)), " ")
	text = strings.ReplaceAll(filler().ReplaceAllString(text, " "), "every day", "daily")
	t := tokens(token().FindAllString(listSign().ReplaceAllString(rangeSign().ReplaceAllString(text, "-"), ","), -1))
	if len(t) == 5 && t.isTime(1) && t[2] == "-" && !t.isTime(3) && t.isTime(4) {
		g, err := t.stretch()
		return []group{g}, err
	}

	var groups []group
	for len(t) > 0 {
		var g group
		var err error
		if g.days, err = t.days(); err != nil {
			return nil, err
		}
		if g.spans, err = t.times(); err != nil {
			return nil, err
		}
		// "09:00-18:00 Mon-Fri". After a comma the days could as well be an entry of their own.
		if g.days == 0 && t.at(0) != "," {
			if g.days, err = t.days(); err != nil {
				return nil, err
			}
		}
		for t.at(0) == "," {
			t = t[1:]
		}
		if (g.days == 0 || g.spans == nil) && len(groups)+len(t) > 0 {
			return nil, errors.New("it is unclear which times go with which days, so make a list of them")
		}
		if g.days == 0 && g.spans == nil {
			break
		}
		if g.days == 0 {
			g.days = everyDay
		}
		if g.spans == nil {
			g.spans = []span{{0, civil.Day}}
		}
		groups = append(groups, g)
	}
	if groups == nil {
		return nil, errors.New("there are no days and no times")
	}
	return groups, nil
}

// days consumes days and ranges of days, up to the first time.
func (t *tokens) days() (weekdays, error) {
	var set weekdays
	for ; len(*t) > 0 && !t.isTime(0); *t = (*t)[1:] {
		if named, ok := namedDays[t.at(0)]; ok || t.at(0) == "," {
			set |= named
			continue
		}
		day, err := civil.ParseWeekday(t.at(0))
		if err != nil {
			return 0, err
		}
		last := day
		if t.at(1) == "-" {
			if t.at(2) == "" {
				return 0, errors.New("the range of days has no end")
			}
			if last, err = civil.ParseWeekday(t.at(2)); err != nil {
				return 0, err
			}
			*t = (*t)[2:]
		}
		for ; day != last; day = (day + 1) % 7 {
			set |= 1 << day
		}
		set |= 1 << last
	}
	return set, nil
}

// times consumes ranges of times, and the commas between them.
func (t *tokens) times() ([]span, error) {
	var spans []span
	for t.isTime(0) {
		if t.at(1) != "-" || !t.isTime(2) {
			return nil, fmt.Errorf("%.20q is not followed by a dash and an end time", t.at(0))
		}
		from, to := t.at(0), t.at(2)
		s, err := clocks(from, to)
		if err != nil {
			return nil, err
		}
		const noon = civil.Day / 2
		switch {
		case s.last == s.first:
			return nil, errors.New("the range ends when it starts (a whole day is 00:00-24:00)")
		case shortHour().MatchString(to) && s.last < s.first && s.first < s.last+noon:
			return nil, fmt.Errorf("%s needs am or pm, or two digits for the hour", to)
		case shortHour().MatchString(from) && strings.Contains(to, "p") && s.first+noon < s.last:
			return nil, fmt.Errorf("%s needs am or pm, or two digits for the hour", from)
		case s.last < s.first:
			s.last += civil.Day
		}
		spans = append(spans, s)
		if *t = (*t)[3:]; t.at(0) == "," && t.isTime(1) {
			*t = (*t)[1:]
		}
	}
	return spans, nil
}

// stretch reads the five tokens of "Fri 18:00-Mon 09:00".
func (t tokens) stretch() (group, error) {
	from, err := civil.ParseWeekday(t[0])
	if err != nil {
		return group{}, err
	}
	to, err := civil.ParseWeekday(t[3])
	if err != nil {
		return group{}, err
	}
	s, err := clocks(t[1], t[4])
	if err != nil {
		return group{}, err
	}
	if t[1] == "midnight" || t[4] == "midnight" {
		return group{}, errors.New("midnight could be the start of that day (00:00) or its end (24:00)")
	}
	if s.last += civil.Time((to-from+7)%7) * civil.Day; s.last <= s.first {
		s.last += week
	}
	return group{1 << from, []span{s}}, nil
}

func clocks(from, to string) (span, error) {
	first, err := civil.ParseClock(from)
	if err != nil {
		return span{}, err
	}
	if first == civil.Day {
		return span{}, errors.New("a range cannot start at 24:00, which is 00:00 of the next day")
	}
	last, err := civil.ParseClock(to)
	return span{first, last}, err
}
