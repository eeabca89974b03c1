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
//  2. Between users, under the fair queue and for the rest only: recent use, plus the predicted
//     cost of the job if it has a limit.
//  3. Among one user's jobs, under the fair queue: priority.
//  4. Arrival.
type order struct {
	fair  bool
	lanes ranked[*lane]
}

// lane is one user's lines.
type lane struct {
	account  Account
	standing float64
	lines    ranked[*line]
	// Of the best line:
	tier  int
	score float64
	head  JobID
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
	o.lanes.before = func(a, b *lane) bool {
		if a.tier != b.tier {
			return a.tier < b.tier
		}
		if a.score != b.score {
			return a.score < b.score
		}
		return a.head.Compare(b.head) < 0
	}
	before := func(a, b *line) bool { return compareOwn(a, b, o.fair) < 0 }
	byOwner := map[string]*lane{}
	for _, l := range lines {
		if l.done() {
			continue
		}
		ln := byOwner[l.owner]
		if ln == nil {
			ln = &lane{account: p.Ledger[l.owner], lines: ranked[*line]{before: before}}
			ln.standing = ln.account.standing(p.now)
			byOwner[l.owner] = ln
			o.lanes.items = append(o.lanes.items, ln)
		}
		ln.lines.items = append(ln.lines.items, l)
	}
	o.rank()
	return o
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

// age marks each user's oldest job if it has waited long enough. The clock starts afresh when an
// aged job of the user starts, so that an old backlog cannot hold the front of the queue.
func (p *pass) age(lines []*line) {
	if p.Policy.Queue != config.Fair {
		return
	}
	oldest := map[string]*line{}
	for _, l := range lines {
		if l.done() || l.shape.Class == config.ClassInteractive {
			continue
		}
		if at := l.since().Add(p.Policy.AgeAfter); at > p.now {
			p.wakeAt(at)
		} else if o := oldest[l.owner]; o == nil || l.head().Compare(o.head()) < 0 {
			oldest[l.owner] = l
		}
	}
	for owner, l := range oldest {
		at := p.Ledger[owner].ServedAt.Add(p.Policy.AgeAfter)
		l.aged = at <= p.now
		p.wakeAt(at)
	}
}

// best returns the first line, or nil if none is left.
func (o *order) best() *line {
	if len(o.lanes.items) == 0 {
		return nil
	}
	return o.lanes.items[0].lines.items[0]
}

// advance moves past the best line's head, and charges its owner for it.
func (o *order) advance() {
	ln, l := o.lanes.items[0], o.best()
	ln.standing += float64(weight(l.shape.Need)) * lookAhead.Seconds()
	if l.advance(); l.done() {
		o.drop()
		return
	}
	heap.Fix(&ln.lines, 0)
	o.rescore(ln)
	heap.Fix(&o.lanes, 0)
}

// drop gives up on the best line.
func (o *order) drop() {
	ln := o.lanes.items[0]
	if heap.Pop(&ln.lines); ln.lines.Len() == 0 {
		heap.Pop(&o.lanes)
		return
	}
	o.rescore(ln)
	heap.Fix(&o.lanes, 0)
}

// dropAll gives up on every line that is hopeless, more cheaply than by taking them in turn.
func (o *order) dropAll(hopeless func(*line) bool) {
	o.lanes.items = slices.DeleteFunc(o.lanes.items, func(ln *lane) bool {
		ln.lines.items = slices.DeleteFunc(ln.lines.items, hopeless)
		return ln.lines.Len() == 0
	})
	o.rank()
}

func (o *order) rank() {
	for _, ln := range o.lanes.items {
		heap.Init(&ln.lines)
		o.rescore(ln)
	}
	heap.Init(&o.lanes)
}

func (o *order) rescore(ln *lane) {
	l := ln.lines.items[0]
	ln.tier, ln.head, ln.score = l.tier(), l.head(), 0
	if o.fair && ln.tier == tierRest {
		ln.score = ln.standing + float64(weight(l.shape.Need))*ln.account.predict(l.shape.Limit).Seconds()
	}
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
