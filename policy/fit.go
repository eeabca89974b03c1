package policy

import (
	"time"

	"github.com/roost-sched/roost/internal/limits"
)

const (
	// maxSearch is how far ahead a start is looked for.
	maxSearch = 2 * limits.Duration
	// maxCapSteps bounds the search for a start under a cap on one node: two months of daily windows.
	maxCapSteps = 64
)

// room returns what a job could take at t without evicting anyone more: what neither an attempt
// nor an earmark holds then, within the caps in force.
func (s *site) room(a ask, t Instant) Resources {
	room := s.Capacity
	s.holders(t, func(b ask) { room = room.Minus(b.need) })
	for _, r := range s.p.rules {
		if r.LeaveGPUs > 0 && r.binds(a) && r.inForce(t) {
			under := s.gpuCap(r)
			s.holders(t, func(b ask) {
				if r.binds(b) {
					under -= b.need.GPUs
				}
			})
			room.GPUs = min(room.GPUs, under)
		}
	}
	return room
}

func (s *site) holders(t Instant, visit func(ask)) {
	for _, a := range s.attempts {
		if t == s.p.now || a.KillAt > t {
			visit(s.askOf(a))
		}
	}
	for _, e := range s.earmarks {
		if e.Start <= t && t < e.End {
			visit(e.ask)
		}
	}
}

// canStart reports whether a job can start here at t, the rules that forbid it aside.
func (s *site) canStart(a ask, t Instant) bool {
	if !s.fits(a, t) || !s.room(a, t).Covers(a.need) {
		return false
	}
	// The timeline counts on evicting opportunistic jobs, for which an imminent earmark has no time.
	imminent := min(t.Add(a.span), s.p.now.Add(s.p.lead()+shortestRun))
	for _, e := range s.earmarks {
		if (s.soft || a.opportunistic) && t < e.Start && e.Start <= imminent && !s.room(a, e.Start).Covers(a.need) {
			return false
		}
	}
	return true
}

// fits reports whether the timeline has a place for a job at t.
func (s *site) fits(a ask, t Instant) bool {
	l := s.layer(a)
	if !l.free.Least(t, t.Add(a.span)).Covers(a.need) {
		return false
	}
	c, _ := l.capping(a, t)
	return c == nil && s.crossed(a, t) == nil
}

// crossed returns the last earmark that a job with no limit would run into if it started at t.
func (s *site) crossed(a ask, t Instant) *Earmark {
	if !a.unlimited() {
		return nil
	}
	var last *Earmark
	firm := &s.timeline().firm
	for i, e := range s.earmarks {
		if e.End <= t || last != nil && e.Start <= last.Start {
			continue
		}
		// Only its start needs guarding: from then on it runs, and is safe.
		start := max(t, e.Start)
		end := min(e.End, start.Add(e.ask.span))
		short := firm.free.Least(start, end).Lacks(a.need).Shares(e.Need.Minus(e.inside))
		for _, c := range firm.caps {
			short = short || e.Need.GPUs > 0 && c.binds(e.ask) && c.breach(a, start, end) != Forever
		}
		if short {
			last = &s.earmarks[i]
		}
	}
	return last
}

// earliest returns the first time in [t, before) at which the rules and the timeline allow a job
// to start here, or Forever.
func (s *site) earliest(a ask, t, before Instant) Instant {
	l := s.layer(a)
	before = min(before, s.p.now.Add(maxSearch))
	for capSteps := 0; t < before && capSteps < maxCapSteps; {
		if next := l.free.Earliest(t, a.span, a.need); next != t {
			t = next
		} else if next := s.p.allowedFrom(a, t); next != t {
			t = next
		} else if c, at := l.capping(a, t); c != nil {
			t = min(c.next(at).end, c.room.Earliest(at, 0, Resources{GPUs: a.need.GPUs}))
			capSteps++
		} else if e := s.crossed(a, t); e != nil {
			t = e.End
		} else {
			return t
		}
	}
	return Forever
}

// earliest returns the node on which a job can start first, from a time on. Where no start is in
// sight it returns Forever and the node nearest to having room; where none is large enough, nil.
func (p *pass) earliest(a ask, from Instant) (*site, Instant) {
	var best *site
	first := Forever
	from = p.allowedFrom(a, from)
	for _, s := range p.sites {
		if !s.Capacity.Covers(a.need) {
			continue
		}
		if t := s.earliest(a, from, first); t < first {
			best, first = s, t
		} else if first == Forever && (best == nil || s.lacksInTheEnd(a) < best.lacksInTheEnd(a)) {
			best = s
		}
		if first == from && first != Forever {
			break
		}
	}
	return best, first
}

func (s *site) lacksInTheEnd(a ask) int64 { return weight(s.layer(a).free.Free(someday).Lacks(a.need)) }

// place returns the node on which to start a job now, or nil. It takes the tightest fit, which
// keeps whole nodes free and CPU jobs off idle GPUs.
func (p *pass) place(a ask) *site {
	var best *site
	for _, s := range p.open {
		if !s.idle.Covers(a.need) || best != nil && !tighter(s.idle, best.idle) || !s.canStart(a, p.now) {
			continue
		}
		if best = s; s.idle.GPUs == a.need.GPUs && a.need.GPUs > 0 {
			break
		}
	}
	return best
}

func tighter(a, b Resources) bool { return a.GPUs < b.GPUs || a.GPUs == b.GPUs && a.CPUs < b.CPUs }

// stretch returns the longest limit, up to the one wanted and in whole minutes short of that, with
// which an elastic job can start here now.
func (s *site) stretch(a ask, wanted time.Duration) time.Duration {
	works := func(limit time.Duration) bool {
		longer := s.p.withLimit(a, limit)
		r, _ := s.p.forbidding(longer, s.p.now)
		return r == nil && s.fits(longer, s.p.now)
	}
	if works(wanted) {
		return wanted
	}
	low, high := a.limit, wanted
	for {
		mid := (low + (high-low)/2).Truncate(time.Minute)
		switch {
		case mid <= low:
			return low
		case works(mid):
			low = mid
		default:
			high = mid
		}
	}
}
