package config

import (
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/roost-sched/roost/internal/civil"
	"github.com/roost-sched/roost/internal/lazy"
	"github.com/roost-sched/roost/policy/calendar"
)

// maxWindows and maxRules bound the work that a policy adds to every pass of the planner.
const (
	maxWindows = 256
	maxRules   = 256
)

// windows returns the windows by name. One that is faulty is there too, so that the rules which
// use it are not blamed as well.
func (r *reader) windows(f field, zone *time.Location) map[string]calendar.Window {
	windows := map[string]calendar.Window{}
	for i, entry := range r.entries(f, "workday: {hours: Mon-Fri 09:00-18:00}") {
		if i == maxWindows {
			r.fail(entry.line, "a policy may have %d windows at most", maxWindows)
			break
		}
		if r.isName(entry.line, entry.key) {
			windows[entry.key] = r.window(entry, zone)
		}
	}
	return windows
}

func (r *reader) window(f field, zone *time.Location) calendar.Window {
	fields, clean := r.mapping(f, windowKeys)
	hours, cron, length := fields["hours"], fields["cron"], fields["for"]
	switch {
	case hours.present() && cron.present():
		r.fail(max(hours.line, cron.line), "the window %q has both hours and cron; keep one, or make two windows", f.key)
	case hours.present() && length.present():
		r.fail(length.line, "for goes with cron, since hours say when they end; remove it")
	case clean && cron.present() && !length.present():
		r.fail(cron.line, `cron says only when the window %q opens; add how long it stays open, like "for: 2h"`, f.key)
	case clean && !cron.present() && !hours.present():
		r.fail(f.line, "the window %q has no times; give it hours, or cron and for, indented under its name", f.key)
	}

	except := r.dates(fields["except"])
	var d time.Duration
	if r.duration(length, positive, &d) && d%time.Second != 0 {
		r.fail(length.line, "for must be a whole number of seconds")
	}
	timetable := r.hours(hours)
	if spec, ok := r.text(cron); ok {
		schedule, err := calendar.ParseCron(spec, zone)
		if err == nil {
			return schedule.Window(d, except)
		}
		r.fail(cron.line, "%v", err)
	}
	return timetable.Window(zone, except)
}

func (r *reader) hours(f field) *calendar.Hours {
	var hours calendar.Hours
	if !r.filled(f, `write them like "Mon-Fri 09:00-18:00"`) {
		return &hours
	}
	items := r.items(f)
	for i, item := range items {
		text, ok := r.text(item)
		if !ok {
			continue
		}
		if err := hours.Add(text); err != nil {
			r.fail(item.line, "%v", err)
		} else if i > 0 && f.node.Style&yaml.FlowStyle != 0 && splitByComma(items[i-1].node, item.node) {
			r.fail(item.line, "inside [ ] a comma starts a new entry, so %.60q and %.60q stand alone; "+
				"put quotes around each entry to show what belongs together", items[i-1].node.Value, text)
		}
	}
	return &hours
}

// cutEntry matches two entries, one to a line, that read as well as a single one: "Mon, Wed
// 09:00-12:00" and "Mon-Fri 09:00-12:00, 13:00-18:00".
var cutEntry = lazy.Regexp(`^(?:\pL{2,3}\n\pL+ \d|\pL+day\n\pL+ \d|\pL.*\d.*\n\d)`)

func splitByComma(a, b *yaml.Node) bool {
	return a.Style == 0 && b.Style == 0 && a.Line == b.Line && cutEntry().MatchString(a.Value+"\n"+b.Value)
}

func (r *reader) dates(f field) []calendar.Date {
	var dates []calendar.Date
	for _, word := range r.words(f) {
		text, ok := r.text(word)
		if !ok {
			continue
		}
		date, err := civil.ParseDate(text)
		if err != nil {
			r.fail(word.line, "%s: %v; list each date like 2027-01-31", f.key, err)
			continue
		}
		year, month, day := date.UTC().Date()
		dates = append(dates, calendar.Date{Year: year, Month: month, Day: day})
	}
	return dates
}
