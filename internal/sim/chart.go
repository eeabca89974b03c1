package sim

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// Series is one replay in a chart.
type Series struct {
	Name string
	*Result
}

// The layout, in pixels.
const (
	chartWidth  = 960
	plotLeft    = 64
	plotWidth   = 860
	plotHeight  = 150
	panelHeight = 215
	lineHeight  = 20
	// periods is how many steps a line has.
	periods = 120
)

const day = 24 * time.Hour

// colours stay apart under the common kinds of colour blindness.
var colours = []string{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#000000"}

type chart struct {
	bytes.Buffer
	series []Series
	// period is the length of one step.
	period time.Duration
}

// Chart draws the use and the waits of replays of one trace over time, as SVG.
func Chart(title string, series []Series) []byte {
	c := &chart{series: series}
	var span, longest time.Duration
	for _, s := range series {
		span, longest = max(span, s.Span), max(longest, s.MaxWait)
	}
	c.period = span/periods + 1
	top := 50 + lineHeight*len(series) + 25
	height := top + 3*panelHeight - 20
	fmt.Fprintf(c, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="12" fill="#222">`+"\n", chartWidth, height)
	fmt.Fprintf(c, "<title>%s</title>\n"+`<rect width="100%%" height="100%%" fill="#fff"/>`+"\n", escape(title))
	c.text(plotLeft, 26, `font-size="16" font-weight="bold"`, title)
	for i, s := range series {
		y := float64(50 + lineHeight*i)
		fmt.Fprintf(c, `<path d="M%d %.0fh24" stroke="%s" stroke-width="3"/>`+"\n", plotLeft, y-4, colours[i%len(colours)])
		c.text(plotLeft+32, y, "", fmt.Sprintf("%s: %.1f%% used, mean bounded slowdown %.2f", s.Name, 100*s.Utilization, s.MeanBoundedSlowdown))
	}

	unit, unitName := waitUnit(longest)
	var use, mean, most [][]float64
	for _, s := range series {
		percent := s.use(c.period, periods)
		for i := range percent {
			percent[i] = min(100*percent[i], 100) // rounding must not stretch the axis
		}
		means, maxima := s.waits(c.period, unit)
		use, mean, most = append(use, percent), append(mean, means), append(most, maxima)
	}
	c.panel(float64(top), series[0].Resource+"s in use, %", use, 100)
	c.panel(float64(top+panelHeight), "Mean wait in "+unitName+", by time of submission", mean, 0)
	c.panel(float64(top+2*panelHeight), "Longest wait in "+unitName+", by time of submission", most, 0)
	c.WriteString("</svg>\n")
	return c.Bytes()
}

func waitUnit(longest time.Duration) (time.Duration, string) {
	switch {
	case longest > 3*time.Hour:
		return time.Hour, "hours"
	case longest > 3*time.Minute:
		return time.Minute, "minutes"
	default:
		return time.Second, "seconds"
	}
}

// waits returns the mean and the longest wait of the jobs submitted in each period.
func (r *Result) waits(period, unit time.Duration) (mean, longest []float64) {
	mean, longest = make([]float64, periods), make([]float64, periods)
	var counts [periods]float64
	for _, job := range r.ran {
		i, wait := job.submit/period, float64(job.wait())/float64(unit)
		counts[i]++
		mean[i] += (wait - mean[i]) / counts[i]
		longest[i] = max(longest[i], wait)
	}
	return mean, longest
}

// panel draws a line for each series, on an axis that reaches at least to ceiling.
func (c *chart) panel(top float64, title string, lines [][]float64, ceiling float64) {
	for _, values := range lines {
		ceiling = max(ceiling, slices.Max(values))
	}
	step := roundStep(ceiling / 5)
	steps := max(math.Ceil(ceiling/step), 1)
	y := func(value float64) float64 { return top + plotHeight*(1-value/(steps*step)) }
	c.text(plotLeft, top-10, `font-weight="bold"`, title)
	for i := 0.0; i <= steps; i++ {
		fmt.Fprintf(c, `<path d="M%d %.1fh%d" stroke="#ddd"/>`+"\n", plotLeft, y(i*step), plotWidth)
		c.text(plotLeft-8, y(i*step)+4, `text-anchor="end"`, fmt.Sprintf("%.6g", i*step))
	}
	c.timeAxis(top + plotHeight)
	for i, values := range lines {
		fmt.Fprintf(c, `<path fill="none" stroke="%s" stroke-width="1.5" stroke-opacity="0.85" d="M%d %.1f`, colours[i%len(colours)], plotLeft, y(values[0]))
		for j, value := range values {
			fmt.Fprintf(c, "V%.1fH%.1f", y(value), plotLeft+plotWidth*float64(j+1)/periods)
		}
		c.WriteString("\"/>\n")
	}
}

// roundStep returns the first of 1, 2 or 5 times a power of ten that is not below least.
func roundStep(least float64) float64 {
	if least <= 0 {
		return 1
	}
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= least {
			return factor * power
		}
	}
	return 10 * power
}

var tickSteps = []time.Duration{
	time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute,
	time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, day, 2 * day, 7 * day, 14 * day, 28 * day, 56 * day, 112 * day,
}

// timeAxis labels round times of the first series' clock.
func (c *chart) timeAxis(y float64) {
	const mostTicks = 8
	first, span := c.series[0], c.period*periods
	step := (span/mostTicks + day).Truncate(day)
	if i := slices.IndexFunc(tickSteps, func(d time.Duration) bool { return d >= span/mostTicks }); i >= 0 {
		step = tickSteps[i]
	}
	year, month, date := first.Start.Date()
	for offset := 0; ; offset += int(step.Seconds()) {
		// Counting on the wall clock keeps the ticks round across a change to summer time.
		tick := time.Date(year, month, date, 0, 0, offset, 0, first.Start.Location())
		at := tick.Sub(first.Start)
		if at > span {
			return
		}
		if at < 0 {
			continue
		}
		var label string
		switch {
		case step < time.Minute:
			label = tick.Format(time.TimeOnly)
		case step < day:
			label = tick.Format("Mon 15:04")
		case first.dated:
			label = tick.Format("2 Jan 2006")
		default:
			label = fmt.Sprint("day ", offset/int(day.Seconds()))
		}
		x := plotLeft + plotWidth*float64(at)/float64(span)
		fmt.Fprintf(c, `<path d="M%.1f %.1fv5" stroke="#888"/>`+"\n", x, y)
		c.text(x, y+19, `text-anchor="middle"`, label)
	}
}

func (c *chart) text(x, y float64, attributes, text string) {
	fmt.Fprintf(c, `<text x="%.1f" y="%.1f" %s>%s</text>`+"\n", x, y, attributes, escape(text))
}

// escape also replaces the characters that XML cannot hold.
func escape(text string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(text)) // a Builder never fails
	return b.String()
}
