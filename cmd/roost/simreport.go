package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"golang.org/x/term"

	"github.com/roost-sched/roost/cmd/roost/internal/text"
	"github.com/roost-sched/roost/internal/sim"
	"github.com/roost-sched/roost/internal/trace"
	"github.com/roost-sched/roost/internal/units"
	"github.com/roost-sched/roost/policy/config"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

type simJSON struct {
	Policy              *string        `json:"policy"`
	Queue               config.Queue   `json:"queue"`
	Grace               float64        `json:"grace_s"`
	Jobs                int            `json:"jobs"`
	MeanBoundedSlowdown float64        `json:"mean_bounded_slowdown"`
	MeanWait            float64        `json:"mean_wait_s"`
	P95Wait             float64        `json:"p95_wait_s"`
	MaxWait             float64        `json:"max_wait_s"`
	Utilization         float64        `json:"utilization"`
	Resource            string         `json:"resource"`
	Span                float64        `json:"span_s"`
	Evictions           int            `json:"evictions"`
	LostHours           float64        `json:"lost_hours"`
	Split               int            `json:"split"`
	CutShort            int            `json:"cut_short"`
	Dropped             int            `json:"dropped"`
	Refused             int            `json:"refused"`
	Unfinished          int            `json:"unfinished"`
	DroppedWhy          map[string]int `json:"dropped_why"`
	RefusedWhy          map[string]int `json:"refused_why"`
	UnfinishedWhy       map[string]int `json:"unfinished_why"`
	Notes               []string       `json:"notes"`
}

func newSimJSON(t *trace.Trace, v *variant) simJSON {
	r := v.result
	j := simJSON{
		Queue: v.Queue, Grace: v.Batch.Grace.Seconds(), Jobs: r.Jobs, MeanBoundedSlowdown: r.MeanBoundedSlowdown,
		MeanWait: r.MeanWait.Seconds(), P95Wait: r.P95Wait.Seconds(), MaxWait: r.MaxWait.Seconds(),
		Utilization: r.Utilization, Resource: r.Resource, Span: r.Span.Seconds(),
		Evictions: r.Evictions, LostHours: r.LostHours, Split: r.Split, CutShort: r.CutShort,
		Dropped: sumOfCounts(t.Dropped), Refused: sumOfCounts(r.Refused), Unfinished: sumOfCounts(r.Unfinished),
		DroppedWhy: t.Dropped, RefusedWhy: r.Refused, UnfinishedWhy: r.Unfinished, Notes: append([]string{}, t.Notes...),
	}
	if v.file != "" {
		j.Policy = &v.file
	}
	return j
}

func (g *globals) printSimulation(name string, t *trace.Trace, machines []*roostv1.Machine, variants []*variant) error {
	defer g.printCaveats(t, variants)
	if !g.json {
		g.sayf("%s: %s on %s.", name, units.Count(len(t.Jobs), "job"), sim.Describe(machines))
		g.sayf("")
		g.printDetails(details{simTable(variants)})
		return nil
	}
	all := make([]simJSON, len(variants))
	for i, v := range variants {
		all[i] = newSimJSON(t, v)
	}
	if len(all) == 1 {
		return g.printJSON(all[0])
	}
	return g.printJSON(all)
}

func simTable(variants []*variant) *text.Table {
	columns := []text.Column{{}}
	for _, v := range variants {
		columns = append(columns, text.Column{Title: v.name, Right: true})
	}
	table := text.NewTable(columns...)
	row := func(label string, cell func(*sim.Result) string) {
		cells := []string{label}
		for _, v := range variants {
			cells = append(cells, cell(v.result))
		}
		table.Add(cells...)
	}
	countIfAny := func(label string, count func(*sim.Result) int) {
		if slices.ContainsFunc(variants, func(v *variant) bool { return count(v.result) > 0 }) {
			row(label, func(r *sim.Result) string { return fmt.Sprint(count(r)) })
		}
	}
	wait := func(d time.Duration) string { return units.FormatDuration(d.Round(time.Second)) }
	resource := variants[0].result.Resource
	row("jobs run", func(r *sim.Result) string { return fmt.Sprint(r.Jobs) })
	countIfAny("refused", func(r *sim.Result) int { return sumOfCounts(r.Refused) })
	countIfAny("unfinished", func(r *sim.Result) int { return sumOfCounts(r.Unfinished) })
	countIfAny("cut short by a limit", func(r *sim.Result) int { return r.CutShort })
	countIfAny("split across nodes", func(r *sim.Result) int { return r.Split })
	row("mean bounded slowdown", func(r *sim.Result) string { return fmt.Sprintf("%.2f", r.MeanBoundedSlowdown) })
	row("mean wait", func(r *sim.Result) string { return wait(r.MeanWait) })
	row("95% start within", func(r *sim.Result) string { return wait(r.P95Wait) })
	row("longest wait", func(r *sim.Result) string { return wait(r.MaxWait) })
	row(resource+" utilization", func(r *sim.Result) string { return fmt.Sprintf("%.1f%%", 100*r.Utilization) })
	row("evictions", func(r *sim.Result) string { return fmt.Sprint(r.Evictions) })
	if slices.ContainsFunc(variants, func(v *variant) bool { return v.result.Evictions > 0 }) {
		row(resource+"-hours lost to them", func(r *sim.Result) string { return fmt.Sprintf("%.1f", r.LostHours) })
	}
	return table
}

// printCaveats says on stderr what the figures leave out or assume.
func (g *globals) printCaveats(t *trace.Trace, variants []*variant) {
	for _, note := range slices.Concat(t.Notes, commonReasons(t.Dropped, "row", "dropped")) {
		g.notef("%s", note)
	}
	if slices.ContainsFunc(variants, func(v *variant) bool { return v.result.Split > 0 }) {
		g.notef("jobs wider than a node were split into whole-node parts that need not start together, which flatters their waits")
	}
	for _, v := range variants {
		for _, loss := range v.losses() {
			g.notef("%s: %s", v.name, loss)
		}
	}
}

// losses describes the jobs that are not in a variant's figures.
func (v *variant) losses() []string {
	return slices.Concat(commonReasons(v.result.Refused, "job", "refused"), commonReasons(v.result.Unfinished, "job", "unfinished"))
}

// commonReasons lists the commonest reasons only, since one that names a job's limit has many forms.
func commonReasons(counts map[string]int, noun, fate string) (lines []string) {
	const most = 5
	reasons := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	rest := sumOfCounts(counts)
	for _, reason := range reasons[:min(most, len(reasons))] {
		lines = append(lines, fmt.Sprintf("%s %s: %s", units.Count(counts[reason], noun), fate, reason))
		rest -= counts[reason]
	}
	if rest > 0 {
		lines = append(lines, fmt.Sprintf("%s %s for other reasons, which --json lists", units.Count(rest, noun), fate))
	}
	return lines
}

func sumOfCounts(counts map[string]int) (sum int) {
	for _, n := range counts {
		sum += n
	}
	return sum
}

// simProgress rewrites one line on a terminal. Elsewhere it adds a line every few seconds, so a
// quick run leaves nothing in a log.
type simProgress struct {
	console
	name     string
	total    int
	terminal bool
	last     time.Time
}

func (c console) newSimProgress(name string, total int) *simProgress {
	file, ok := c.stderr.(*os.File)
	return &simProgress{c, text.Line(name), total, ok && term.IsTerminal(int(file.Fd())), time.Now()}
}

func (p *simProgress) show(done int) {
	every, format := 5*time.Second, "roost: %s: %d of %d jobs\n"
	if p.terminal {
		every, format = 100*time.Millisecond, "\r%s: %d of %d jobs"
	}
	if time.Since(p.last) >= every {
		p.last = time.Now()
		fmt.Fprintf(p.stderr, format, p.name, done, p.total)
	}
}

func (p *simProgress) clear() {
	if p.terminal {
		fmt.Fprint(p.stderr, "\r\x1b[K")
	}
}
