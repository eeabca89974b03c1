// Package chart draws a pool's calendar in plain characters: a row for each GPU and each rule, time
// running to the right, and a legend with the exact times.
package chart

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/roost-sched/roost/cmd/roost/internal/text"
	"github.com/roost-sched/roost/internal/units"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

const (
	job         = roostv1.CalendarKind_CALENDAR_KIND_JOB
	reservation = roostv1.CalendarKind_CALENDAR_KIND_RESERVATION
	maintenance = roostv1.CalendarKind_CALENDAR_KIND_MAINTENANCE
	earmark     = roostv1.CalendarKind_CALENDAR_KIND_EARMARK
	rule        = roostv1.CalendarKind_CALENDAR_KIND_RULE
)

var fills = map[roostv1.CalendarKind]string{job: "#", reservation: "=", maintenance: "x", earmark: "~", rule: "/"}

const free = "."

// Zoom returns a length of time that shows the ends of all jobs and reservations with a little
// to spare. Rules repeat, so a day shows enough of them.
func Zoom(calendar *roostv1.GetCalendarResponse, now time.Time) time.Duration {
	var length time.Duration
	for _, s := range spansBefore(calendar.GetEntries(), never) {
		switch {
		case s.GetKind() == rule:
			length = max(length, day)
		case s.GetEnd() != nil:
			length = max(length, s.end.Sub(now)/10*11)
		default:
			length = max(length, s.start.Sub(now)/2*3)
		}
	}
	if length <= 0 {
		return day
	}
	return max(length, time.Minute)
}

// Simulated reports whether a node's GPUs are.
func Simulated(m *roostv1.Machine) bool {
	return slices.ContainsFunc(m.GetGpus(), (*roostv1.Gpu).GetSimulated)
}

// section is a heading and the rows under it.
type section struct {
	heading string
	rows    []*row
}

// Draw draws the calendar from now, in now's zone, for a terminal of the given width.
func Draw(w io.Writer, calendar *roostv1.GetCalendarResponse, now time.Time, length time.Duration, width int) {
	const gap, fewestColumns = 2, 12
	spans := spansBefore(calendar.GetEntries(), now.Add(length))
	var sections []section
	for _, m := range calendar.GetMachines() {
		heading := text.Line(m.GetName())
		if Simulated(m) {
			heading += " (simulated GPUs)"
		}
		sections = append(sections, section{heading, nodeRows(m, spans)})
	}
	if rows := ruleRows(spans); len(rows) > 0 {
		sections = append(sections, section{"Rules", rows})
	}
	margin := 0
	for _, s := range sections {
		for _, r := range s.rows {
			margin = max(margin, text.Width(r.label)+gap)
		}
	}
	a := newAxis(now, length, max(width-margin, fewestColumns))

	fmt.Fprintf(w, "From %s; a column is %s.\n\n", units.FormatFullTime(now.Truncate(time.Second)), units.FormatDuration(a.step))
	fmt.Fprintln(w, text.Pad("", margin)+a.labels())
	for _, s := range sections {
		fmt.Fprintln(w, text.Cut(s.heading, width))
		for _, r := range s.rows {
			fmt.Fprintln(w, text.Pad(r.label, margin)+r.draw(a))
		}
	}
	fmt.Fprintln(w)
	if table := legend(spans, now); table.Len() > 0 {
		table.Print(w, width)
	} else {
		fmt.Fprintln(w, "No GPU is in use or reserved.")
	}
}

// draw lets the span that begins later win a column, as it does when it evicts or borrows.
func (r *row) draw(a axis) string {
	slices.SortStableFunc(r.spans, byStart)
	shown := make([]*roostv1.CalendarEntry, a.columns)
	for _, s := range r.spans {
		for i, end := a.covered(s); i < end; i++ {
			shown[i] = s.CalendarEntry
		}
	}
	var b strings.Builder
	for i := 0; i < len(shown); {
		first := i
		for i < len(shown) && shown[i] == shown[first] {
			i++
		}
		b.WriteString(bar(shown[first], i-first))
	}
	return b.String()
}

// bar fills columns for an entry, or for nothing, with as much of a label as fits.
func bar(e *roostv1.CalendarEntry, columns int) string {
	if e == nil {
		return strings.Repeat(free, columns)
	}
	fill := fills[e.GetKind()]
	if e.GetKind() != rule {
		for _, label := range []string{e.GetId() + " " + e.GetOwner(), e.GetId()} {
			label = text.Line(label)
			if rest := columns - 1 - text.Width(label); rest >= 1 {
				return fill + label + strings.Repeat(fill, rest)
			}
		}
	}
	return strings.Repeat(fill, columns)
}

// legend lists what is drawn. Of a rule's periods it gives only the first.
func legend(spans []span, now time.Time) *text.Table {
	table := text.NewTable(text.Column{Title: "WHAT"}, text.Column{Title: "ID", Elastic: true}, text.Column{Title: "OWNER", Elastic: true},
		text.Column{Title: "GPUS", Right: true}, text.Column{Title: "FROM"}, text.Column{Title: "UNTIL"}, text.Column{Title: "NOTE", Elastic: true})
	rules := map[string]bool{}
	for _, s := range spans {
		gpus := fmt.Sprint(s.GetGpus())
		switch kind := s.GetKind(); {
		case kind == rule && !rules[s.GetId()]:
			rules[s.GetId()], gpus = true, ""
		case kind == rule, kind != maintenance && s.GetGpus() == 0:
			continue
		}
		until := "no end"
		if s.GetEnd() != nil {
			until = units.FormatTime(s.end, now)
		}
		table.Add(fills[s.GetKind()]+" "+text.Enum(s.GetKind()), s.GetId(), s.GetOwner(), gpus,
			units.FormatTime(s.start, now), until, s.GetNote())
	}
	return table
}
