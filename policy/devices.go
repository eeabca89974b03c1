package policy

import (
	"cmp"
	"slices"
)

// The timeline counts a node's GPUs and tells none apart. That is all there is to it unless a job
// may have only some of them. Such a job also needs enough of those free, and its earmark names
// the devices that it waits for, which others then leave alone.

// picky reports whether it matters which GPUs a job would get here.
func (s *site) picky(a ask) bool {
	return a.need.GPUs > 0 && a.match != nil && len(a.match.On(s.Node).Barred) > 0
}

// holder returns the attempt that has a device at t by the timeline, or nil.
func (s *site) holder(uuid string, t Instant) *Attempt {
	for _, b := range s.attempts {
		if slices.Contains(b.GPUs, uuid) && s.end(b) > t {
			return b
		}
	}
	return nil
}

// keeper returns an earmark that a job would run into on a device if it started at t, or nil.
func (s *site) keeper(uuid string, a ask, t Instant) *Earmark {
	for i, e := range s.earmarks {
		if !slices.Contains(e.devices, uuid) || e.End <= t {
			continue
		}
		endless := a.limit == 0 || e.Start == someday && a.limit > longestBlindBackfill
		if e.Start < t.Add(a.span) || endless && !a.opportunistic {
			return &s.earmarks[i]
		}
	}
	return nil
}

// devices lists the GPUs that a job could have at t, those that no earmark names first. stays
// tells which attempts keep theirs.
func (s *site) devices(a ask, t Instant, stays func(*Attempt) bool) (free []string) {
	barred := a.on(s.Node).Barred
	var named []string
	for _, uuid := range s.GPUs {
		if slices.Contains(barred, uuid) || slices.ContainsFunc(s.attempts, func(b *Attempt) bool { return slices.Contains(b.GPUs, uuid) && stays(b) }) {
			continue
		}
		switch {
		case !s.pinned || !slices.ContainsFunc(s.earmarks, func(e Earmark) bool { return slices.Contains(e.devices, uuid) }):
			free = append(free, uuid)
		case a.inside || s.keeper(uuid, a, t) == nil: // a reservation comes before any earmark
			named = append(named, uuid)
		}
	}
	return append(free, named...)
}

// devicesShort returns how many GPUs a job lacks at t that the timeline's count does not show.
func (s *site) devicesShort(a ask, t Instant, stays func(*Attempt) bool) Resources {
	if a.need.GPUs == 0 || !s.pinned && !s.picky(a) {
		return Resources{}
	}
	s.timeline()
	return Resources{GPUs: max(a.need.GPUs-int64(len(s.devices(a, t, stays))), 0)}
}

// hasDevices reports whether the right GPUs are free for a job at t, as far as the timeline's layer
// for it is concerned.
func (s *site) hasDevices(a ask, t Instant) bool {
	return !s.devicesShort(a, t, func(b *Attempt) bool { return s.end(b) > t && (a.opportunistic || !s.p.yielding(b)) }).Any()
}

// lackDevices is to hasDevices what lack is to fits.
func (s *site) lackDevices(a ask, t Instant) Resources {
	return s.devicesShort(a, t, func(b *Attempt) bool { return t == s.p.now || s.end(b) > t })
}

// pick returns the GPUs for a job that starts now, or too few.
func (s *site) pick(a ask) []string {
	if a.need.GPUs == 0 {
		return nil
	}
	free := s.devices(a, s.p.now, func(*Attempt) bool { return true })
	return slices.Clip(free[:min(int64(len(free)), a.need.GPUs)])
}

// pin returns the devices to name in an earmark from a time on, if that matters.
func (s *site) pin(a ask, start Instant) []string {
	if !s.picky(a) {
		return nil
	}
	barred := a.on(s.Node).Barred
	rank := func(uuid string) (rank int) {
		if s.holder(uuid, start) != nil {
			rank++
		}
		if s.keeper(uuid, a, start) != nil {
			rank += 2
		}
		return rank
	}
	allowed := slices.DeleteFunc(slices.Clone(s.GPUs), func(uuid string) bool { return slices.Contains(barred, uuid) })
	slices.SortStableFunc(allowed, func(x, y string) int { return cmp.Compare(rank(x), rank(y)) })
	return allowed[:a.need.GPUs]
}

// worthEvicting leaves out the candidates whose GPUs would be of no use to a job.
func (s *site) worthEvicting(a ask, candidates []*Attempt) []*Attempt {
	if !s.picky(a) {
		return candidates
	}
	barred := a.on(s.Node).Barred
	return slices.DeleteFunc(candidates, func(b *Attempt) bool {
		return len(b.GPUs) > 0 && !slices.ContainsFunc(b.GPUs, func(uuid string) bool { return !slices.Contains(barred, uuid) })
	})
}

// deviceObstacle returns the first to end of what has the GPUs that a job could use at t.
func (s *site) deviceObstacle(a ask, t Instant) (first Obstacle) {
	barred := a.on(s.Node).Barred
	for _, uuid := range s.GPUs {
		var o Obstacle
		switch b, e := s.holder(uuid, t), s.keeper(uuid, a, t); {
		case slices.Contains(barred, uuid):
		case b != nil && (a.opportunistic || !s.p.yielding(b)):
			o = Obstacle{kind: byAttempt, job: b.Job, owner: b.Owner, until: s.end(b), amount: mainPart(b.Shape.Need, a.need)}
		case e != nil:
			o = e.obstacle(a.need)
		}
		if o.kind != unknown && (first.kind == unknown || o.until < first.until) {
			first = o
		}
	}
	return first
}
