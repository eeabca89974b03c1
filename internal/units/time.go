package units

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/roost-sched/roost/internal/civil"
	"github.com/roost-sched/roost/internal/lazy"
	"github.com/roost-sched/roost/internal/limits"
	"github.com/roost-sched/roost/internal/suggest"
)

var (
	dateThenT = lazy.Regexp(`^(\d{4}-\d\d-\d\d)t`)
	clockWord = lazy.Regexp(`(?:^| )(` + civil.ClockPattern + `)(?: |$)`)
	dayMonth  = lazy.Regexp(`^(\d\d?) (\pL{3,})(?: (\d{4}))?$`)
)

// ParseTime reads a time in now's location: now, +90m, 14:00, 2pm, "tomorrow 9am", "mon 09:00",
// "2027-01-04 09:00", RFC 3339, or what FormatTime and FormatFullTime write.
//
// A time of day or a weekday that has passed means its next occurrence, and a day alone means its
// start. A date, or "today", may give a time in the past. A time that daylight saving skips happens
// at the end of the gap, and one that it repeats happens the first time.
func ParseTime(s string, now time.Time) (time.Time, error) {
	text := tidy(s)
	for _, prefix := range []string{"+", "now+", "now +", "in "} {
		if rest, ok := strings.CutPrefix(text, prefix); ok {
			d, err := ParseDuration(rest)
			if err != nil {
				return time.Time{}, fmt.Errorf("%.60q is not a time: %w", s, err)
			}
			return now.Add(d), nil
		}
	}
	t, err := instant(text, now)
	if err != nil {
		return time.Time{}, fmt.Errorf(
			`%.60q is not a time: %w; write it like +90m, 14:00, "tomorrow 9am" or "2027-01-04 09:00"`, s, err)
	}
	if t.Sub(now) > limits.Duration {
		return time.Time{}, fmt.Errorf("%.60q is too far ahead: the furthest is +%s", s, FormatDuration(limits.Duration))
	}
	return t, nil
}

func instant(text string, now time.Time) (time.Time, error) {
	if text == "now" {
		return now, nil
	}
	if t, err := time.Parse(time.RFC3339, strings.ToUpper(strings.Replace(text, " ", "t", 1))); err == nil {
		return t.In(now.Location()), nil
	}
	text = strings.ReplaceAll(dateThenT().ReplaceAllString(text, "$1 "), ",", " ")
	words := slices.DeleteFunc(strings.Fields(text), func(w string) bool { return w == "at" || w == "on" })
	if len(words) == 0 {
		return time.Time{}, errors.New("it is empty")
	}
	text = strings.Join(words, " ")

	m := clockWord().FindStringSubmatchIndex(text)
	if m == nil {
		return onDay(words, 0, now)
	}
	written, before, after := text[m[2]:m[3]], strings.Fields(text[:m[2]]), strings.Fields(text[m[3]:])
	clock, err := civil.ParseClock(written)
	if err != nil {
		return time.Time{}, err
	}
	if written == "midnight" && len(words) > 1 {
		return time.Time{}, errors.New("midnight could be the start of that day (00:00) or its end (24:00)")
	}
	if len(after) == 1 {
		// A zone's abbreviation says nothing new if it is the one in force then, and no other is
		// taken: too many zones share each.
		if t, err := onDay(before, clock, now); err == nil {
			zone := t.Format("MST")
			if strings.EqualFold(zone, after[0]) {
				return t, nil
			}
			if len(before) > 0 {
				return time.Time{}, fmt.Errorf("it is read in %s, so %.20q cannot follow", zone, after[0])
			}
		}
	}
	return onDay(append(before, after...), clock, now)
}

// onDay places a time of day on the day that words name.
func onDay(words []string, clock civil.Time, now time.Time) (time.Time, error) {
	today := civil.Of(now).Midnight()
	upcoming := func(date, every civil.Time) time.Time {
		for (date + clock).In(now.Location()).Before(now) {
			date += every
		}
		return (date + clock).In(now.Location())
	}
	if len(words) == 0 {
		return upcoming(today, civil.Day), nil
	}
	weekday, err := civil.ParseWeekday(words[0])
	hasWeekday := err == nil
	if hasWeekday {
		if words = words[1:]; len(words) == 0 {
			return upcoming(today+civil.Time((weekday-today.Weekday()+7)%7)*civil.Day, 7*civil.Day), nil
		}
	}
	date, err := parseDay(strings.Join(words, " "), today)
	if err != nil {
		return time.Time{}, err
	}
	if hasWeekday && date.Weekday() != weekday {
		return time.Time{}, fmt.Errorf("%s is a %s", date.UTC().Format(time.DateOnly), date.Weekday())
	}
	return (date + clock).In(now.Location()), nil
}

var dayWords = []string{"now", "today", "tomorrow", "yesterday", "noon",
	"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}

func parseDay(text string, today civil.Time) (civil.Time, error) {
	switch text {
	case "yesterday":
		return today - civil.Day, nil
	case "today":
		return today, nil
	case "tomorrow":
		return today + civil.Day, nil
	}
	if m := dayMonth().FindStringSubmatch(text); m != nil {
		for month := time.January; month <= time.December; month++ {
			if strings.HasPrefix(strings.ToLower(month.String()), m[2]) {
				return dateByName(m[1], month, m[3], today)
			}
		}
	}
	if bareNumber().MatchString(text) {
		return 0, fmt.Errorf("the bare number %s is ambiguous", text)
	}
	if _, err := ParseDuration(text); err == nil {
		return 0, errors.New("a length of time from now starts with +")
	}
	if text[0] >= '0' && text[0] <= '9' {
		return civil.ParseDate(text)
	}
	if word, ok := suggest.Closest(text, dayWords); ok && word != text {
		return 0, fmt.Errorf("%.40q is not a day (did you mean %s?)", text, word)
	}
	return 0, fmt.Errorf("%.40q is not a day or a time of day", text)
}

// dateByName reads "4 Jan 2027". Without a year it is the next such date, today included.
func dateByName(dayOfMonth string, month time.Month, year string, today civil.Time) (civil.Time, error) {
	d, _ := strconv.Atoi(dayOfMonth) // dayMonth matched digits
	y, err := strconv.Atoi(year)
	if err != nil {
		if y = today.UTC().Year(); civil.Date(y, month, d) < today {
			y++
		}
	}
	return civil.ParseDate(fmt.Sprintf("%04d-%02d-%02d", y, month, d))
}

// FormatTime writes t briefly, in now's location, to follow "at" or "until": "13:00", "09:00
// tomorrow", "09:00 on Mon 4 Jan". Seconds show only within an hour of now.
func FormatTime(t, now time.Time) string {
	t = t.In(now.Location())
	layout := "15:04"
	if t.Second() != 0 && t.Sub(now).Abs() <= time.Hour {
		layout = time.TimeOnly
	}
	switch civil.Of(t).Midnight() - civil.Of(now).Midnight() {
	case 0:
		return t.Format(layout)
	case civil.Day:
		return t.Format(layout) + " tomorrow"
	}
	layout += " on Mon 2 Jan"
	if t.Year() != now.Year() {
		layout += " 2006"
	}
	return t.Format(layout)
}

// FormatFullTime writes t with its date and zone, in its own location: "Mon 2027-01-04 09:00 GMT".
func FormatFullTime(t time.Time) string {
	if t.Second() != 0 {
		return t.Format("Mon 2006-01-02 15:04:05 MST")
	}
	return t.Format("Mon 2006-01-02 15:04 MST")
}
