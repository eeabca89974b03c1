package policy

import (
	"slices"

	"github.com/roost-sched/roost/policy/config"
)

// maxOffers is how many nodes' victims are compared before the best is taken.
const maxOffers = 32

// offer is a way to start a job on a node at a time, by evicting victims now.
type offer struct {
	site    *site
	victims []*Attempt
	ready   Instant
}

// makeRoom evicts for the head of a line if that lets it start, or finds that the room is already
// being made. Either way the room is earmarked for it. hopeless says that a job with the same ask
// found no room in this pass, which settles it unless this one may preempt.
func (p *pass) makeRoom(l *line, a ask, hopeless bool) bool {
	preempts := p.preemptsAt(l) <= p.now
	p.wakeAt(p.preemptsAt(l))
	if a.opportunistic || hopeless && !preempts {
		return false
	}
	best, ok := p.bestOffer(a, preempts, p.now)
	if !ok {
		return false
	}
	if len(best.victims) > 0 {
		kind := "job "
		if a.class == config.ClassInteractive {
			kind = "session "
		}
		p.evict(best.site, best.victims, Eviction{
			KillAt: best.ready, For: l.head(), Reason: "for " + kind + l.head().String() + " of " + l.owner,
		})
	}
	p.forecast.expect(best.site, l, a, best.ready, true)
	p.plan.Earmarks = append(p.plan.Earmarks, best.site.earmark(l, a, best.ready))
	p.wakeAt(best.ready)
	return true
}

// preemptsAt is when the head of a line may begin to evict batch and grid jobs.
func (p *pass) preemptsAt(l *line) Instant {
	if l.shape.Class != config.ClassInteractive {
		return Forever
	}
	return l.since().Add(p.Policy.Interactive.PreemptAfter)
}

// bestOffer finds the least harmful evictions, begun at t, that let a job start.
func (p *pass) bestOffer(a ask, preempts bool, t Instant) (best offer, ok bool) {
	offers := 0
	for _, s := range p.sites {
		if !s.soft && !preempts || !s.Capacity.Covers(a.need) {
			continue
		}
		o, found := s.offer(a, preempts, t)
		if !found {
			continue
		}
		if !ok || p.harm(o.victims...).compare(p.harm(best.victims...)) < 0 {
			best, ok = o, true
		}
		if offers++; offers == maxOffers || len(best.victims) == 0 {
			break
		}
	}
	return best, ok
}

func (s *site) offer(a ask, preempts bool, t Instant) (offer, bool) {
	p := s.p
	works := func(s *site, at Instant) bool {
		r, _ := p.forbidding(a, at)
		return r == nil && s.canStart(a, at)
	}
	var gone Instant
	for _, b := range s.attempts {
		if b.Stopping {
			gone = max(gone, b.KillAt, t+1)
		}
	}
	if gone != 0 && works(s, gone) {
		return offer{site: s, ready: gone}, true
	}
	ready := t.Add(max(p.Policy.Batch.Grace, 1))
	if !preempts && !s.fits(a, ready) {
		return offer{}, false
	}
	want := s.room(a, ready).Lacks(a.need)
	if preempts {
		want = want.Max(s.timeline().firm.free.Least(ready, ready.Add(a.span)).Lacks(a.need))
	}
	candidates := slices.DeleteFunc(slices.Clone(s.attempts), func(b *Attempt) bool {
		preemptible := preempts && b.Reservation == 0 && b.Shape.Class != config.ClassInteractive
		// An attempt with no ID starts in this very pass.
		return b.ID == 0 || b.Stopping || b.KillAt <= ready || !p.yielding(b) && !preemptible
	})
	if !want.Any() || !total(candidates).Covers(want) {
		return offer{}, false
	}
	// The amounts add up, but only the whole timeline can tell whether the job would then start.
	victims := p.victims(candidates, want)
	trial := *s
	trial.stop(victims, ready)
	return offer{s, victims, ready}, works(&trial, ready)
}
