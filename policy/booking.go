package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/roost-sched/roost/policy/timeline"
)

// Booking is a request for a reservation.
type Booking struct {
	// Need's CPUs and memory may be 0, for a share of the node's in proportion to the GPUs.
	Need        Resources
	Length      time.Duration
	Node        string // "" is any
	Maintenance bool
}

// Place is where and when a booking can be guaranteed.
type Place struct {
	Node  *Node
	Need  Resources
	Start Instant
	// Evicts lists the jobs that it will evict if they still run then.
	Evicts []*Attempt
}

// FindPlace returns the earliest place for a booking from a time on, on the node where it evicts least.
func (w *World) FindPlace(b Booking, from, now Instant) (Place, error) {
	var best Place
	offers := 0
	for _, n := range w.Nodes {
		need := b.needOn(n)
		if n.Lost || b.Node != "" && b.Node != n.Name || !n.Capacity.Covers(need) {
			continue
		}
		start := earliestWhole(w.promised(n, b.Maintenance, now), from, b.Length, need)
		if best.Node != nil && (start > best.Start || start == best.Start && (len(best.Evicts) == 0 || offers >= maxOffers)) {
			continue
		}
		offers++
		place := Place{n, need, start, w.evictedBy(n, &Reservation{Need: need, Start: start, End: start.Add(b.Length)}, now)}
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
	return Place{}, errors.New("every node that is large enough is lost")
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
	for _, a := range n.Attempts {
		holds := n.outside(a, now)
		if maintenance {
			holds = a.Shape.Need
		}
		all = append(all, promise{Obstacle{kind: byAttempt, job: a.Job, owner: a.Owner, from: now, until: w.evictableFrom(a, now)}, a, holds})
	}
	return all
}

func (w *World) promised(n *Node, maintenance bool, now Instant) *timeline.Profile {
	free := timeline.New(n.Capacity)
	for _, p := range w.promises(n, maintenance, now) {
		free.Take(p.from, p.until, p.holds)
	}
	return free
}

// Room returns for how long a booking could have its place from an earlier start.
func (w *World) Room(b Booking, place Place, start, now Instant) time.Duration {
	return w.promised(place.Node, b.Maintenance, now).FirstShort(start, place.Need).Sub(start)
}

// Conflict says in a clause why a booking cannot have its place from an earlier start.
func (w *World) Conflict(b Booking, place Place, start, now Instant) string {
	free := w.promised(place.Node, b.Maintenance, now)
	at := free.FirstShort(start, place.Need)
	lack := free.Free(at).Lacks(place.Need)
	blockers := slices.DeleteFunc(w.promises(place.Node, b.Maintenance, now), func(p promise) bool {
		return p.from > at || p.until <= at || !p.holds.Shares(mainPart(lack, lack))
	})
	p := slices.MinFunc(blockers, func(a, b promise) int { return cmp.Compare(a.until, b.until) })
	p.amount = mainPart(p.holds, lack)
	if p.attempt == nil || p.until == p.attempt.KillAt {
		return w.describe(p.Obstacle, now)
	}
	return fmt.Sprintf("job %s (%s) holds %s and cannot be evicted before %s", p.job, p.owner, Describe(p.amount), w.Clock(p.until, now))
}

// evictedBy lists the attempts that the calendar would evict with r on the node, but not as soon without.
func (w *World) evictedBy(n *Node, r *Reservation, now Instant) []*Attempt {
	with := *n
	with.Reservations = append(slices.Clone(n.Reservations), r)
	slices.SortStableFunc(with.Reservations, func(a, b *Reservation) int { return cmp.Compare(a.Start, b.Start) })
	before, after := w.settled(n, now), w.settled(&with, now)
	return slices.DeleteFunc(slices.Clone(n.Attempts), func(a *Attempt) bool { return after.end(a) >= before.end(a) })
}

// settled returns one node's timeline.
func (w *World) settled(n *Node, now Instant) *site {
	p := (&World{Policy: w.Policy}).newPass(now, nil)
	s := new(site)
	s.init(p, n)
	s.settle()
	return s
}

// Rehoming is a change of a reservation's fortunes.
type Rehoming struct {
	Reservation *Reservation
	// Node is where it is now to be. AtRisk says why that node cannot keep it, or is "".
	Node, AtRisk string
}

// Rehome checks that each reservation's node can still keep it. One that cannot be kept moves if
// there is a place, and is otherwise at risk until there is.
func (w *World) Rehome(now Instant) (changes []Rehoming) {
	for _, n := range w.Nodes {
		if len(n.Reservations) == 0 {
			continue
		}
		unkept := w.unkept(n, now)
		for _, r := range n.Reservations {
			why, short := unkept[r.ID]
			if short {
				if other := w.otherHome(n, r, now); other != nil {
					// One move at a time, so that the next is found with this one in place.
					return append(changes, Rehoming{Reservation: r, Node: other.Name})
				}
			}
			if short != r.AtRisk && r.End > now {
				changes = append(changes, Rehoming{r, n.Name, why})
			}
		}
	}
	return changes
}

// unkept serves maintenance first, then the reservations that were sound, oldest first.
func (w *World) unkept(n *Node, now Instant) (unkept map[ReservationID]string) {
	free := timeline.New(n.Capacity)
	for _, a := range n.Attempts {
		if !a.Stopping && !a.unlimited() && !w.yielding(a) {
			free.Take(now, a.KillAt, n.outside(a, now))
		}
	}
	rank := func(r *Reservation) int {
		switch {
		case r.Maintenance:
			return 0
		case r.AtRisk:
			return 2
		default:
			return 1
		}
	}
	inTurn := slices.SortedFunc(slices.Values(n.Reservations), func(a, b *Reservation) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.ID, b.ID))
	})
	for _, r := range inTurn {
		start := max(now, r.Start)
		lack := free.Least(start, r.End).Lacks(r.Need)
		if r.Maintenance || r.End <= now || !n.Lost && !lack.Any() {
			free.Take(start, r.End, n.takes(r))
			continue
		}
		if unkept == nil {
			unkept = map[ReservationID]string{}
		}
		closed := slices.IndexFunc(inTurn, func(m *Reservation) bool { return m.Maintenance && m.Start < r.End && start < m.End })
		switch {
		case n.Lost:
			unkept[r.ID] = "node " + n.Name + " is lost"
		case closed >= 0:
			unkept[r.ID] = inTurn[closed].title() + " closes node " + n.Name
		default:
			unkept[r.ID] = "node " + n.Name + " is " + Describe(mainPart(lack, lack)) + " short"
		}
	}
	return unkept
}

func (w *World) otherHome(n *Node, r *Reservation, now Instant) *Node {
	if !n.Lost && slices.ContainsFunc(n.Attempts, func(a *Attempt) bool { return a.Reservation == r.ID }) {
		return nil // its jobs are better off where they are
	}
	others := World{Policy: w.Policy, Nodes: slices.DeleteFunc(slices.Clone(w.Nodes), func(o *Node) bool { return o == n })}
	// One that is on already can wait for evictions, which is better than having nothing.
	start := max(r.Start, now.Add(w.lead()))
	place, err := others.FindPlace(Booking{Need: r.Need, Length: r.End.Sub(start)}, start, now)
	if err != nil || place.Start != start || start >= r.End {
		return nil
	}
	return place.Node
}
