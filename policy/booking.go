package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/roost-sched/roost/policy/config"
	"github.com/roost-sched/roost/policy/timeline"
)

// Booking is a request for a reservation.
type Booking struct {
	// Need's CPUs and memory may be 0, for a share of the node's in proportion to the GPUs.
	Need        Resources
	Length      time.Duration
	Node        string // "" is any
	Maintenance bool
	// Owner and With are those whose running jobs it may adopt.
	Owner string
	With  []string
}

// Place is where and when a booking can be guaranteed.
type Place struct {
	Node  *Node
	Need  Resources
	Start Instant
	// Evicts lists the jobs that it will evict if they still run then.
	Evicts []*Attempt
}

// unbooked stands for the id of a reservation that is only being tried out.
const unbooked = ^ReservationID(0)

// FindPlace returns the earliest place for a booking from a time on, on the node where it evicts least.
func (w *World) FindPlace(b Booking, from, now Instant) (Place, error) {
	var best Place
	offers := 0
	for _, n := range w.Nodes {
		need := b.needOn(n)
		if n.Lost && (!n.Drained || !b.Maintenance) || b.Node != "" && b.Node != n.Name || !n.Capacity.Covers(need) {
			continue
		}
		start := earliestWhole(w.promised(n, b.Maintenance, now), from, b.Length, need)
		if best.Node != nil && (start > best.Start || start == best.Start && (len(best.Evicts) == 0 || offers >= maxOffers)) {
			continue
		}
		offers++
		place := w.placeOn(n, b, start, now)
		if best.Node == nil || start < best.Start || len(place.Evicts) < len(best.Evicts) {
			best = place
		}
	}
	if best.Node != nil {
		return best, nil
	}
	candidates := World{Nodes: slices.DeleteFunc(slices.Clone(w.Nodes), func(n *Node) bool { return b.Node != "" && b.Node != n.Name })}
	if b.Node != "" && len(candidates.Nodes) == 0 {
		return Place{}, fmt.Errorf("there is no node %q", b.Node)
	}
	if err := candidates.largeEnough(b.Need); err != nil {
		return Place{}, err
	}
	return Place{}, errors.New("every node that is large enough is lost or drained")
}

func (w *World) placeOn(n *Node, b Booking, start, now Instant) Place {
	need := b.needOn(n)
	r := &Reservation{ID: unbooked, Owner: b.Owner, With: b.With, Need: need, Start: start, End: start.Add(b.Length), Maintenance: b.Maintenance}
	return Place{n, need, start, w.evictedBy(n, r, now)}
}

// earliestWhole returns from if that works, or else a whole second, which a user can be told and type.
func earliestWhole(free *timeline.Profile, from Instant, length time.Duration, need Resources) Instant {
	for {
		start := free.Earliest(from, length, need)
		if start == from {
			return start
		}
		from = start.Ceil(time.Second)
	}
}

func (b Booking) needOn(n *Node) Resources {
	if b.Maintenance {
		return n.Capacity
	}
	share := func(asked, has int64) int64 {
		return cmp.Or(asked, max(has*b.Need.GPUs/max(n.Capacity.GPUs, 1), 1))
	}
	return Resources{CPUs: share(b.Need.CPUs, n.Capacity.CPUs), MemoryMiB: share(b.Need.MemoryMiB, n.Capacity.MemoryMiB), GPUs: b.Need.GPUs}
}

// promise is something on a node that a new reservation cannot have.
type promise struct {
	Obstacle
	attempt *Attempt
	holds   Resources
}

// promises lists them. Maintenance outranks reservations, though not the jobs already running inside them.
func (w *World) promises(n *Node, maintenance bool, now Instant) []promise {
	var all []promise
	for _, r := range n.Reservations {
		if r.Maintenance || !maintenance {
			all = append(all, promise{Obstacle: Obstacle{kind: byReservation, reservation: r, from: r.Start, until: r.End}, holds: n.takes(r)})
		}
	}
	// Nobody is evicted for what a stopping attempt still holds, so no eviction can be counted on
	// before those are gone. That matters only where one has a longer grace than an eviction would now.
	stopped := now
	for _, a := range n.Attempts {
		if a.Stopping {
			stopped = max(stopped, a.KillAt)
		}
	}
	for _, a := range n.Attempts {
		holds := n.outside(a, now)
		if maintenance {
			holds = a.Shape.Need
		}
		until := min(a.KillAt, max(w.evictableFrom(a, now), stopped))
		all = append(all, promise{Obstacle{kind: byAttempt, job: a.Job, owner: a.Owner, from: now, until: until}, a, holds})
	}
	return all
}

func (w *World) promised(n *Node, maintenance bool, now Instant) *timeline.Profile {
	return n.beside(w.promises(n, maintenance, now))
}

// beside returns what some promises leave free of the node.
func (n *Node) beside(promises []promise) *timeline.Profile {
	free := timeline.New(n.Capacity)
	for _, p := range promises {
		free.Take(p.from, p.until, p.holds)
	}
	return free
}

// Room returns for how long a booking could have its place from an earlier start.
func (w *World) Room(b Booking, place Place, start, now Instant) time.Duration {
	return w.promised(place.Node, b.Maintenance, now).FirstShort(start, place.Need).Sub(start)
}

// lasting leaves out the promises that end with a grace that has begun, or could begin now.
func (w *World) lasting(all []promise, now Instant) []promise {
	return slices.DeleteFunc(slices.Clone(all), func(p promise) bool {
		a := p.attempt
		return a != nil && (a.Stopping || w.yielding(a) || a.unlimited() && p.until <= now.Add(w.lead()))
	})
}

// AwaitsGrace reports whether a booking could start now, but for the grace of jobs that may be evicted now.
func (w *World) AwaitsGrace(b Booking, place Place, now Instant) bool {
	lasting := w.lasting(w.promises(place.Node, b.Maintenance, now), now)
	return place.Node.beside(lasting).FirstShort(now, place.Need) >= place.Start
}

// Conflict says in a clause why a booking cannot have its place from an earlier start.
func (w *World) Conflict(b Booking, place Place, start, now Instant) string {
	all := w.promises(place.Node, b.Maintenance, now)
	// A grace is blamed only if nothing else is in the way.
	if lasting := w.lasting(all, now); place.Node.beside(lasting).FirstShort(start, place.Need) < place.Start {
		all = lasting
	}
	free := place.Node.beside(all)
	at := free.FirstShort(start, place.Need)
	lack := free.Free(at).Lacks(place.Need)
	blockers := slices.DeleteFunc(all, func(p promise) bool {
		return p.from > at || p.until <= at || !p.holds.Shares(mainPart(lack, lack))
	})
	// The one that the booking waits for last says most.
	slices.SortStableFunc(blockers, func(a, b promise) int { return cmp.Compare(a.until, b.until) })
	p := blockers[0]
	for _, later := range blockers {
		if p.until < later.until && later.until <= place.Start {
			p = later
		}
	}
	p.amount = mainPart(p.holds, lack)
	text := w.describe(p.Obstacle, now)
	if p.attempt != nil && p.until != p.attempt.KillAt {
		text = fmt.Sprintf("job %s (%s) holds %s and cannot be evicted before %s", p.job, p.owner, Describe(p.amount), w.Clock(p.until, now))
	}
	if least := free.Least(start, start.Add(b.Length)); !b.Maintenance && least.GPUs >= place.Need.GPUs {
		return text + b.shortShare(place.Need, least)
	}
	return text
}

// shortShare explains an obstacle in CPUs or memory that a booking did not ask for.
func (b Booking) shortShare(need, free Resources) string {
	const lead = ". The GPUs are free, but "
	var share Resources
	var flags []string
	if b.Need.CPUs == 0 && free.CPUs < need.CPUs {
		if free.CPUs <= 0 {
			return lead + "no CPU is, and each job needs one"
		}
		share.CPUs, flags = need.CPUs, append(flags, fmt.Sprint("--cpus ", free.CPUs))
	}
	if b.Need.MemoryMiB == 0 && free.MemoryMiB < need.MemoryMiB {
		if free.MemoryMiB <= 0 {
			return lead + "all of the memory is set aside"
		}
		share.MemoryMiB, flags = need.MemoryMiB, append(flags, fmt.Sprint("--memory ", free.MemoryMiB, "M"))
	}
	if flags == nil {
		return ""
	}
	return lead + "not their default share of " + Describe(share) + ": " + strings.Join(flags, " ") + " asks for less"
}

// evictedBy lists the attempts that the calendar would evict with r on the node, but not as soon without.
func (w *World) evictedBy(n *Node, r *Reservation, now Instant) []*Attempt {
	with := *n
	with.Reservations = append(slices.Clone(n.Reservations), r)
	slices.SortStableFunc(with.Reservations, func(a, b *Reservation) int { return cmp.Compare(a.Start, b.Start) })
	before, after := w.settled(n, now), w.settled(&with, now)
	return slices.DeleteFunc(slices.Clone(n.Attempts), func(a *Attempt) bool {
		return after.end(a) >= before.end(a) || after.line.cuts[after.cutOf(a)].into != nil
	})
}

// settled returns one node's timeline.
func (w *World) settled(n *Node, now Instant) *site {
	p := w.barePass(now)
	s := new(site)
	s.init(p, n)
	s.settle()
	return s
}

// Permits reports whether the rules let a job inside a reservation run on past its kill time,
// until a later one.
func (w *World) Permits(node *Node, job JobID, until, now Instant) bool {
	s := w.settled(node, now)
	attempt := node.Attempts[slices.IndexFunc(node.Attempts, func(a *Attempt) bool { return a.Job == job })]
	a := s.askOf(attempt)
	// Any other overrun lets it run on, or evicts it in good time.
	waits := func(r *rule) bool { return r.binds(a) && r.Overrun == config.Wait }
	return !slices.ContainsFunc(s.p.rules, func(r *rule) bool { return waits(r) && r.forbids(a) && r.next(attempt.KillAt).start < until }) &&
		!slices.ContainsFunc(s.line.firm.caps, func(c gpuCap) bool { return waits(c.rule) && c.breach(a, attempt.KillAt, until) != Forever })
}
