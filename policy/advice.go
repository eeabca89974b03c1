package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/roost-sched/roost/internal/units"
	"github.com/roost-sched/roost/policy/config"
)

// roundLimits are the limits that advice suggests, longest first.
var roundLimits = []time.Duration{
	7 * 24 * time.Hour, 48 * time.Hour, 24 * time.Hour, 12 * time.Hour, 8 * time.Hour, 4 * time.Hour,
	2 * time.Hour, time.Hour, 30 * time.Minute, 15 * time.Minute, 10 * time.Minute, 5 * time.Minute,
	time.Minute, 30 * time.Second, 10 * time.Second, 5 * time.Second,
}

// advise tries smaller requests in the job's own place in the queue, and words the mildest that
// would start sooner.
func (p *pass) advise(shape Shape, start Instant) string {
	try := func(changed Shape) Instant {
		a := p.ask(changed)
		if p.yieldingTo(a) != nil {
			return Forever
		}
		_, t := p.earliestCrew(a, max(p.now, shape.NotBefore))
		return t
	}
	var options []string
	limits := slices.Clone(roundLimits)
	for _, r := range p.rules {
		if r.MaxTime > 0 {
			limits = append(limits, r.MaxTime)
		}
	}
	slices.Sort(limits)
	for _, limit := range slices.Backward(limits) {
		changed := shape
		changed.Limit = limit
		if shape.Limit != 0 && (limit >= shape.Limit || limit < shape.Limit/100) {
			continue
		}
		if t := try(changed); t < start {
			options = append(options, p.option("--time "+units.FormatDuration(limit), t))
			break
		}
	}
	if !p.Opportunistic(shape) && shape.Class != config.ClassInteractive {
		changed := shape
		changed.Opportunistic = true
		if a := p.ask(changed); try(changed) == p.now && start > p.now && p.placeCrew(a) != nil {
			options = append(options, p.option("--opportunistic", p.now)+", but may be evicted")
		}
	}
	for changed := shape; len(options) == 0 && changed.Need.GPUs > 1; {
		changed.Need.GPUs /= 2
		if t := try(changed); t < start {
			options = append(options, p.option(fmt.Sprint("--gpus ", changed.Need.GPUs), t))
		}
	}
	if len(options) == 0 {
		return ""
	}
	return "With " + strings.Join(options, "; with ") + "."
}

func (p *pass) option(flag string, start Instant) string {
	return flag + " it would start " + p.when(start, p.now)
}
