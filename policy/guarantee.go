package policy

import (
	"cmp"
	"slices"

	"github.com/roost-sched/roost/policy/config"
)

// guarantees reports whether a place inside a reservation is a promise. It must be the job's first
// chance there, and hold whatever the other jobs that the reservation suits go on to do.
func (s *site) guarantees(l *line, e Earmark) bool {
	p, r := s.p, e.within
	opens := max(p.now, r.Start)
	late := e.Start > opens
	if r.AtRisk != "" || e.inside != e.Need || e.Start != max(opens, l.shape.NotBefore) ||
		late && e.Start >= r.UsedAt.Add(p.Policy.Reservations.LendAfter) ||
		slices.ContainsFunc(p.rules, func(r *rule) bool { return r.binds(e.ask) && (r.LeaveGPUs > 0 || r.YieldTo != 0) }) {
		return false
	}
	job := Subject{e.Job, l.owner, l.shape}
	left := r.Need
	take := func(n int64, need Resources) {
		left = left.Minus(Resources{CPUs: n * need.CPUs, MemoryMiB: n * need.MemoryMiB, GPUs: n * need.GPUs})
	}
	for _, g := range p.Queue.groups {
		for _, jobs := range g.jobs {
			if !p.MayPrecede(r, Subject{jobs.First, g.owner, g.shape}, job, e.Start) {
				break
			}
			if g == l.group && jobs.First.Cluster == e.Job.Cluster {
				jobs.Count = min(jobs.Count, e.Job.Proc-jobs.First.Proc)
			}
			take(int64(jobs.Count), g.shape.Need)
		}
	}
	for _, n := range p.Nodes {
		for _, a := range n.Attempts {
			if a.Reservation == r.ID || p.MayPrecede(r, Subject{a.Job, a.Owner, a.Shape}, job, e.Start) && p.mayReturn(a) {
				take(1, a.Shape.Need)
			}
		}
	}
	return left.Covers(e.Need)
}

// MayPrecede reports whether a rival could get into r before a job that is expected there at a time.
func (w *World) MayPrecede(r *Reservation, rival, job Subject, at Instant) bool {
	if !r.suits(rival.Owner, rival.Shape) || rival.Shape.NotBefore > at.Add(w.lead()) {
		return false
	}
	readyFirst := job.Shape.NotBefore == at && max(r.Start, rival.Shape.NotBefore) < at
	return readyFirst || cmp.Or(w.compareInside(r, at, rival.Shape, job.Shape), rival.Job.Compare(job.Job)) < 0
}

// mayReturn reports whether an attempt's job could be put back in the queue.
func (p *pass) mayReturn(a *Attempt) bool {
	return a.unlimited() || a.Stopping || a.Reservation != 0 || p.yielding(a) || p.Policy.Interactive.PreemptAfter != config.Never ||
		slices.ContainsFunc(p.rules, func(r *rule) bool { return r.Overrun == config.Evict })
}
