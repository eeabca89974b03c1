package policy

import (
	"cmp"
	"container/heap"
	"slices"

	"github.com/roost-sched/roost/policy/config"
)

// order hands out lines, best first. The criteria, in turn:
//
//  1. The tier: jobs that others were evicted for, sessions, aged jobs, the rest.
//  2. Between users, under the fair queue: aged jobs by when their ageing began, and the rest by
//     their owners' recent use. Between two jobs with limits, each one's lean is added to that.
//  3. Among one user's jobs, under the fair queue: priority. Then, once the earmark is given and if
//     all of them have limits, the shortest limit.
//  4. Arrival.
type order struct {
	fair bool
	// A lane is filed by whether its best job leans. In one heap a job with no limit, having no
	// lean, would beat every job that declares one.
	leaning, plain ranked[*lane]
}

// lane is one user's lines.
type lane struct {
	account  Account
	standing float64
	lines    ranked[*line]
	// Of the best line:
	tier        int
	score, lean float64
	head        JobID
}

const (
	tierClaim = iota
	tierSession
	tierAged
	tierRest
)

func (l *line) tier() int {
	switch {
	case l.shape.Claim:
		return tierClaim
	case l.shape.Class == config.ClassInteractive:
		return tierSession
	case l.aged:
		return tierAged
	default:
		return tierRest
	}
}

func (p *pass) newOrder(lines []*line) *order {
	o := &order{fair: p.Policy.Queue == config.Fair}
	o.plain.before = func(a, b *lane) bool { return a.precedes(b, 0, 0) }
	o.leaning.before = func(a, b *lane) bool { return a.precedes(b, a.lean, b.lean) }
	before := func(a, b *line) bool { return compareOwn(a, b, o.fair) < 0 }
	asOf := p.Ledger.lastChange()
	byOwner := map[string]*lane{}
	var lanes []*lane
	for _, l := range lines {
		if l.done() {
			continue
		}
		ln := byOwner[l.owner]
		if ln == nil {
			ln = &lane{account: p.Ledger[l.owner], lines: ranked[*line]{before: before}}
			ln.standing = ln.account.standing(asOf)
			byOwner[l.owner] = ln
			lanes = append(lanes, ln)
		}
		ln.lines.items = append(ln.lines.items, l)
	}
	for _, ln := range lanes {
		heap.Init(&ln.lines)
		o.file(ln)
	}
	return o
}

// precedes compares two lanes, with something added to the score of each.
func (ln *lane) precedes(other *lane, extra, otherExtra float64) bool {
	if ln.tier != other.tier {
		return ln.tier < other.tier
	}
	if a, b := ln.score+extra, other.score+otherExtra; a != b {
		return a < b
	}
	return ln.head.Compare(other.head) < 0
}

// compareOwn orders one user's lines.
func compareOwn(a, b *line, byPriority bool) int {
	if c := cmp.Compare(a.tier(), b.tier()); c != 0 {
		return c
	}
	if byPriority && a.shape.Priority != b.shape.Priority {
		return cmp.Compare(b.shape.Priority, a.shape.Priority)
	}
	if byPriority && a.shape.OwnPriority != b.shape.OwnPriority {
		return cmp.Compare(b.shape.OwnPriority, a.shape.OwnPriority)
	}
	return a.head().Compare(b.head())
}

// shorterFirst orders one user's lines for backfill.
func shorterFirst(a, b *line) bool {
	alike := a.tier() == tierRest && b.tier() == tierRest &&
		a.shape.Priority == b.shape.Priority && a.shape.OwnPriority == b.shape.OwnPriority
	if alike && a.shape.Limit != b.shape.Limit {
		return a.shape.Limit < b.shape.Limit
	}
	return compareOwn(a, b, true) < 0
}

// first returns the heap that has the best lane on top, or nil if both are empty.
func (o *order) first() *ranked[*lane] {
	switch {
	case o.leaning.Len() > 0 && (o.plain.Len() == 0 || o.plain.before(o.leaning.items[0], o.plain.items[0])):
		return &o.leaning
	case o.plain.Len() > 0:
		return &o.plain
	default:
		return nil
	}
}

// best returns the first line, or nil if none is left.
func (o *order) best() *line {
	if lanes := o.first(); lanes != nil {
		return lanes.items[0].lines.items[0]
	}
	return nil
}

// agedNext reports whether the best line's head is aged.
func (o *order) agedNext() bool {
	l := o.best()
	return l != nil && l.tier() == tierAged
}

// advance moves past the best line's head, and charges its owner for it.
func (o *order) advance() {
	ln := heap.Pop(o.first()).(*lane)
	l := ln.lines.items[0]
	ln.standing += float64(weight(l.shape.Total())) * lookAhead.Seconds()
	if l.advance(); l.done() {
		heap.Pop(&ln.lines)
	} else {
		heap.Fix(&ln.lines, 0)
	}
	o.file(ln)
}

// drop gives up on the best line.
func (o *order) drop() {
	ln := heap.Pop(o.first()).(*lane)
	heap.Pop(&ln.lines)
	o.file(ln)
}

// backfill turns to the order for filling in around the earmarks. It gives up on every line that is
// hopeless, more cheaply than by taking them in turn.
func (o *order) backfill(hopeless func(*line) bool) {
	lanes := slices.Concat(o.leaning.items, o.plain.items)
	o.leaning.items, o.plain.items = o.leaning.items[:0], o.plain.items[:0]
	for _, ln := range lanes {
		ln.lines.items = slices.DeleteFunc(ln.lines.items, hopeless)
		if o.fair && !slices.ContainsFunc(ln.lines.items, func(l *line) bool { return l.shape.Limit == 0 }) {
			ln.lines.before = shorterFirst
		}
		heap.Init(&ln.lines)
		o.file(ln)
	}
}

// file ranks a lane by its best line, unless it has none left.
func (o *order) file(ln *lane) {
	if ln.lines.Len() == 0 {
		return
	}
	l, lanes := ln.lines.items[0], &o.plain
	ln.tier, ln.head, ln.score = l.tier(), l.head(), 0
	switch {
	case ln.tier == tierAged:
		ln.score = float64(l.ageingFrom)
	case ln.tier == tierRest && o.fair:
		ln.score = ln.standing
		if l.shape.Limit > 0 {
			ln.lean, lanes = ln.account.lean(l.shape.Total(), l.shape.Limit), &o.leaning
		}
	}
	heap.Push(lanes, ln)
}

// ranked adapts a slice to container/heap.
type ranked[T any] struct {
	items  []T
	before func(a, b T) bool
}

func (r *ranked[T]) Len() int           { return len(r.items) }
func (r *ranked[T]) Less(i, j int) bool { return r.before(r.items[i], r.items[j]) }
func (r *ranked[T]) Swap(i, j int)      { r.items[i], r.items[j] = r.items[j], r.items[i] }
func (r *ranked[T]) Push(x any)         { r.items = append(r.items, x.(T)) }

func (r *ranked[T]) Pop() any {
	last := r.items[len(r.items)-1]
	r.items = r.items[:len(r.items)-1]
	return last
}
