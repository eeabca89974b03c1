package policy

import (
	"cmp"
	"slices"

	"github.com/roost-sched/roost/policy/config"
	"github.com/roost-sched/roost/policy/timeline"
)

// fillReservations starts jobs inside the reservations that are on, and returns those that some
// job wants. A job that does not name the reservation and whose limit reaches past its end is
// taken only with cutShort, after it has had the chance of a place where it is not cut short.
func (p *pass) fillReservations(cutShort bool) (wanted []ReservationID) {
	var byOwner map[string][]*line
	for _, s := range p.sites {
		for _, r := range s.Reservations {
			if r.Start > p.now || r.End <= p.now || r.Maintenance {
				continue
			}
			if byOwner == nil {
				byOwner = map[string][]*line{}
				for _, l := range slices.Concat(p.named, p.regular, p.fillers) {
					byOwner[l.owner] = append(byOwner[l.owner], l)
				}
			}
			var lines []*line
			for _, user := range append([]string{r.Owner}, r.With...) {
				for _, l := range byOwner[user] {
					if l.mayUse(r) && !l.earmarked && (cutShort || !l.cutShortBy(r, p.World, p.now)) {
						lines = append(lines, l)
					}
				}
			}
			if s.fill(r, lines) {
				wanted = append(wanted, r.ID)
			}
		}
	}
	return wanted
}

// mayUse reports whether a line's jobs belong in r: they name it, or want GPUs and no more than it has.
func (l *line) mayUse(r *Reservation) bool {
	if l.shape.Reservation != 0 {
		return l.shape.Reservation == r.ID && r.Admits(l.owner)
	}
	return r.Admits(l.owner) && l.shape.Need.GPUs > 0 && l.shape.Need.GPUs <= r.Need.GPUs
}

func (l *line) cutShortBy(r *Reservation, w *World, start Instant) bool {
	return l.shape.Reservation == 0 && l.shape.Limit > 0 && !l.shape.Elastic &&
		NewDeadline(start, l.shape.Limit, w.Policy.Batch.Grace, r).Cut
}

// fill starts what it can of lines inside r, and reports whether any of them has a place there.
func (s *site) fill(r *Reservation, lines []*line) (wanted bool) {
	p := s.p
	for len(p.plan.Starts) < maxStarts {
		if lines = slices.DeleteFunc(lines, (*line).done); len(lines) == 0 {
			break
		}
		l := slices.MinFunc(lines, func(a, b *line) int {
			return cmp.Or(cmp.Compare(b.shape.Reservation, a.shape.Reservation), compareOwn(a, b, true))
		})
		start, _, ok := s.within(r, l.shape, p.now)
		if wanted = wanted || ok; ok && s.idle.Covers(l.shape.Need) && p.start(s, l, start) {
			l.advance()
			continue
		}
		// While a job that names the reservation waits for its GPUs, others may not take them.
		holdBack := l.shape.Reservation != 0 && (ok || s.share(r).Free(p.now).GPUs < l.shape.Need.GPUs)
		lines = slices.DeleteFunc(lines, func(o *line) bool { return o == l || holdBack && o.shape.Reservation == 0 })
	}
	return wanted
}

// share returns what is free of a reservation over time.
func (s *site) share(r *Reservation) *timeline.Profile {
	share := timeline.New(r.Need)
	for _, a := range s.attempts {
		if a.Reservation == r.ID {
			share.Take(s.p.now, a.KillAt, a.Inside)
		}
	}
	for _, e := range s.earmarks {
		if e.within == r {
			share.Take(e.Start, e.End, e.inside)
		}
	}
	return share
}

// within works out a start inside r at t. All the job's GPUs must come from r. CPUs and memory
// that r lacks may come from the rest of the node, if they are free there throughout.
func (s *site) within(r *Reservation, shape Shape, t Instant) (Start, ask, bool) {
	p := s.p
	usable := *r
	if r.AtRisk {
		usable.End = min(r.End, s.leftovers().FirstShort(t, shape.Need))
	}
	start := Start{Limit: shape.Limit, Reservation: r.ID, Deadline: NewDeadline(t, shape.Limit, p.Policy.Batch.Grace, &usable)}
	end := start.Deadline.KillAt
	a := ask{class: shape.Class, need: shape.Need, inside: true, limit: start.Deadline.SignalAt.Sub(t), span: end.Sub(t)}
	a.brief = min(a.span, p.lead()+shortestRun)
	if a.limit <= 0 {
		return start, a, false
	}
	start.Inside = shape.Need.Min(s.share(r).Least(t, end)).Max(Resources{})
	extra := shape.Need.Minus(start.Inside)
	firm := &s.timeline().firm
	forbidden, _ := p.forbidding(a, t)
	capped, _ := firm.capping(a, t)
	return start, a, extra.GPUs == 0 && firm.free.Least(t, end).Covers(extra) &&
		forbidden == nil && capped == nil && (t > p.now || p.yieldingTo(a) == nil)
}

// leftovers returns what is left for the reservations at risk once the sound ones are served.
func (s *site) leftovers() *timeline.Profile {
	left := timeline.New(s.Capacity)
	for _, r := range s.Reservations {
		if !r.AtRisk {
			left.Take(r.Start, r.End, s.takes(r))
			continue
		}
		for _, a := range s.attempts {
			if a.Reservation == r.ID {
				left.Take(s.p.now, a.KillAt, a.Inside)
			}
		}
	}
	return left
}

// lend opens unused reservations to opportunistic jobs, and takes back those that a job wants.
func (p *pass) lend(wanted []ReservationID) {
	after := p.Policy.Reservations.LendAfter
	for _, s := range p.sites {
		for _, r := range s.Reservations {
			if r.Start > p.now || r.End <= p.now || r.Maintenance {
				continue
			}
			used := slices.Contains(wanted, r.ID) ||
				slices.ContainsFunc(s.attempts, func(a *Attempt) bool { return a.Reservation == r.ID })
			switch at := r.UsedAt.Add(after); {
			case r.Lent && (used || after == config.Never):
				p.plan.Reclaim = append(p.plan.Reclaim, r.ID)
				s.reclaimed, s.line = append(s.reclaimed, r.ID), nil
				s.evictDue()
			case r.Lent || used:
			case at <= p.now:
				p.plan.Lend = append(p.plan.Lend, r.ID)
			default:
				p.wakeAt(at)
			}
		}
	}
}

// placeInside finds the first place in a reservation for the head of a line, no later than a time.
func (p *pass) placeInside(l *line, latest Instant) (at *site, e Earmark, found bool) {
	for _, s := range p.sites {
		for _, r := range s.Reservations {
			if r.End <= p.now || r.Start > latest || !l.mayUse(r) {
				continue
			}
			from, share := max(p.now, r.Start, l.shape.NotBefore), s.share(r)
			// With its GPUs alone the job may find CPUs outside; failing that it waits for r's own.
			for _, need := range []Resources{{GPUs: l.shape.Need.GPUs}, l.shape.Need.Min(r.Need)} {
				t := share.Earliest(from, 0, need)
				if t > latest || t >= r.End || found && t == latest {
					break
				}
				if start, a, ok := s.within(r, l.shape, t); ok {
					at, latest, found = s, t, true
					e = Earmark{
						Job: l.head(), Owner: l.owner, Node: s.Name, Need: a.need, Start: t,
						End: start.Deadline.KillAt, ask: a, within: r, inside: start.Inside,
					}
					break
				}
			}
		}
	}
	return at, e, found
}
