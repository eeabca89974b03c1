package chart

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/roost-sched/roost/cmd/roost/internal/text"
	"github.com/roost-sched/roost/internal/ids"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// span is an entry with its times, [start, end). One with no end in sight ends at never.
type span struct {
	*roostv1.CalendarEntry
	start, end time.Time
}

var never = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// spansBefore returns the entries that begin before end, in the order in which they begin.
func spansBefore(entries []*roostv1.CalendarEntry, end time.Time) []span {
	var spans []span
	for _, e := range entries {
		s := span{e, e.GetStart().AsTime(), never}
		if e.GetEnd() != nil {
			s.end = e.GetEnd().AsTime()
		}
		if s.start.Before(end) {
			spans = append(spans, s)
		}
	}
	slices.SortStableFunc(spans, byStart)
	return spans
}

// byStart puts a reservation before a job that begins with it, so that the job is drawn on top.
func byStart(a, b span) int {
	return cmp.Or(a.start.Compare(b.start), cmp.Compare(b.GetKind(), a.GetKind()))
}

func (s span) overlaps(other span) bool {
	return s.start.Before(other.end) && other.start.Before(s.end)
}

// inside reports whether s is a job that uses the reservation other.
func (s span) inside(other span) bool {
	return s.GetInReservation() != 0 && ids.Reservation(s.GetInReservation()) == other.GetId()
}

// row is one line of the chart: a GPU, a node that has none, or a rule.
type row struct {
	label string
	gpu   *roostv1.Gpu
	spans []span
}

// nodeRows gives each of a node's spans the rows that it is drawn on.
func nodeRows(m *roostv1.Machine, spans []span) []*row {
	var rows []*row
	for _, gpu := range m.GetGpus() {
		r := &row{label: fmt.Sprint("  GPU ", gpu.GetIndex()), gpu: gpu}
		if !gpu.GetHealthy() {
			r.label += " (unhealthy)"
		}
		rows = append(rows, r)
	}
	if len(rows) == 0 {
		rows = []*row{{label: "  no GPUs"}}
	}
	// Those with devices of their own go first, then the promises, then the plans.
	for _, kind := range []roostv1.CalendarKind{job, maintenance, reservation, earmark} {
		for _, s := range spans {
			if s.GetKind() == kind && s.GetNode() == m.GetName() {
				for _, r := range choose(rows, s) {
					r.spans = append(r.spans, s)
				}
			}
		}
	}
	return rows
}

func choose(rows []*row, s span) []*row {
	rows = slices.Clone(rows)
	switch s.GetKind() {
	case maintenance:
		return rows
	case job:
		return slices.DeleteFunc(rows, func(r *row) bool { return !slices.Contains(s.GetGpuUuids(), r.gpu.GetUuid()) })
	default:
		rows = slices.DeleteFunc(rows, func(r *row) bool { return !r.gpu.GetHealthy() })
		slices.SortStableFunc(rows, func(a, b *row) int { return cmp.Compare(a.objection(s), b.objection(s)) })
		return rows[:min(len(rows), int(s.GetGpus()))]
	}
}

// objection ranks a row as the place for a span that only counts GPUs. Best is one that holds the
// span's own job or reservation, then a free one, then one whose job would be evicted, and last one
// that is promised to somebody else.
func (r *row) objection(s span) int {
	objection := 0
	for _, other := range r.spans {
		switch {
		case !s.overlaps(other):
		case s.inside(other) || other.inside(s):
			objection--
		case other.GetKind() == job:
			objection += 2
		default:
			objection += 4
		}
	}
	return objection
}

// ruleRows returns a row for each rule, with all its periods.
func ruleRows(spans []span) []*row {
	const longestLabel = 24
	var rows []*row
	for _, s := range spans {
		if s.GetKind() != rule {
			continue
		}
		i := slices.IndexFunc(rows, func(r *row) bool { return r.spans[0].GetId() == s.GetId() })
		if i < 0 {
			i, rows = len(rows), append(rows, &row{label: text.Cut("  "+text.Line(s.GetId()), longestLabel)})
		}
		rows[i].spans = append(rows[i].spans, s)
	}
	return rows
}
