// Package sim runs the production planner and state transitions in virtual time. Only the clock and
// the nodes are simulated.
package sim

import (
	"container/heap"
	"fmt"
	"iter"
	"time"

	"github.com/roost-sched/roost/negotiator/decide"
	"github.com/roost-sched/roost/negotiator/state"
	"github.com/roost-sched/roost/policy"
	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// Behaviour is what an attempt does once it has started.
type Behaviour struct {
	// Run is how long it takes if nothing stops it, and ExitCode how it ends then.
	Run      time.Duration
	ExitCode int32
	// Linger is how long it takes to exit after its stop signal. The kill cuts that short.
	Linger time.Duration
	// Refused means that its node does not act for its owner.
	Refused bool
	// Ranks holds those of a gang's ranks that do something else.
	Ranks map[int]Behaviour
}

// Pool is a pool in virtual time.
type Pool struct {
	State *state.State
	Now   policy.Instant
	// Behave is asked about each attempt as it starts.
	Behave func(job *logv1.Block) Behaviour
	// Before and After, if set, see each entry before it is applied and its effects afterwards.
	Before func(*logv1.Entry)
	After  func(state.Effects)

	starters map[string]string
	attempts map[seat]*attempt
	exits    exits
	wake     policy.Instant
}

// maxSteps bounds the decisions at one instant. More would mean that the planner goes round in circles.
const maxSteps = 100_000

// NewPool returns a pool with no nodes.
func NewPool(now policy.Instant, behave func(*logv1.Block) Behaviour) *Pool {
	return &Pool{
		State: state.New(), Now: now, Behave: behave,
		starters: map[string]string{}, attempts: map[seat]*attempt{}, wake: now,
	}
}

// Starter is the pool's decide.Starters.
func (p *Pool) Starter(node string) string { return p.starters[node] }

// Decide makes a decision now and applies it. The planner runs at the next RunUntil.
func (p *Pool) Decide(f func(*decide.Decision) error) (*logv1.Receipt, *decide.Decision, error) {
	d := decide.New(p.State, p.Now)
	if err := f(d); err != nil {
		return nil, d, err
	}
	e := d.Entry()
	if e == nil {
		return nil, d, nil
	}
	if p.Before != nil {
		p.Before(e)
	}
	fx, err := p.State.Apply(p.State.Index()+1, 0, e)
	if err != nil {
		return nil, d, err
	}
	for _, b := range fx.Started {
		behaviour := p.Behave(b)
		for rank := range state.Ranks(b.Status.Attempt) {
			a := &attempt{Behaviour: behaviour, seat: seat{b.Status.Attempt.Id, rank.Node}, start: p.Now}
			if own, ok := behaviour.Ranks[rank.Number]; ok {
				a.Behaviour = own
			}
			p.attempts[a.seat] = a
			a.plan(b.Status.Attempt.Stop, p.Now)
			heap.Push(&p.exits, a)
		}
	}
	for _, b := range fx.Restopped {
		for rank := range state.Ranks(b.Status.Attempt) {
			if a := p.attempts[seat{b.Status.Attempt.Id, rank.Node}]; a != nil {
				a.plan(b.Status.Attempt.Stop, p.Now)
				heap.Fix(&p.exits, a.slot)
			}
		}
	}
	if p.After != nil {
		p.After(fx)
	}
	p.wake = p.Now
	return fx.Receipt, d, nil
}

// Connect brings a node up, or reconnects it with a changed machine.
func (p *Pool) Connect(m *roostv1.Machine) error {
	if p.starters[m.Name] == "" {
		p.starters[m.Name] = fmt.Sprint("starter-", p.State.Index())
	}
	hello := &nodev1.Hello{Machine: m, StarterId: p.starters[m.Name]}
	for _, a := range p.exits {
		if a.node == m.Name {
			hello.Attempts = append(hello.Attempts, a.id)
		}
	}
	p.wake = p.Now
	_, _, err := p.Decide(func(d *decide.Decision) error { d.Hello(hello); return nil })
	return err
}

// Crash takes a node down with its jobs. The pool learns of them when the node connects again.
func (p *Pool) Crash(node string) error {
	delete(p.starters, node)
	for _, b := range p.State.AttemptsOn(node) {
		if a := p.attempts[seat{b.Status.Attempt.Id, node}]; a != nil {
			heap.Remove(&p.exits, a.slot)
			delete(p.attempts, a.seat)
		}
	}
	_, _, err := p.Decide(func(d *decide.Decision) error { d.Lose(node); return nil })
	return err
}

// Alive yields the node and id of every attempt that really runs, whatever the state says.
func (p *Pool) Alive() iter.Seq2[string, uint64] {
	return func(yield func(string, uint64) bool) {
		for _, a := range p.exits {
			if !yield(a.node, a.id) {
				return
			}
		}
	}
}

// Next is when something next happens by itself, or Forever.
func (p *Pool) Next() policy.Instant {
	if len(p.exits) > 0 {
		return max(p.Now, min(p.wake, p.exits[0].end))
	}
	return max(p.Now, p.wake)
}

// RunUntil does all that happens up to and including t.
func (p *Pool) RunUntil(t policy.Instant) error {
	for steps := 0; p.Next() <= t && p.Next() != policy.Forever; steps++ {
		if next := p.Next(); next > p.Now {
			p.Now, steps = next, 0
		}
		if steps > maxSteps {
			return fmt.Errorf("the planner does not come to rest at %s", p.Now.Time())
		}
		if err := p.step(); err != nil {
			return err
		}
	}
	if t != policy.Forever {
		p.Now = max(p.Now, t)
	}
	return nil
}

// Skip moves the clock with no negotiator running. Nodes enforce deadlines meanwhile, and report later.
func (p *Pool) Skip(t policy.Instant) { p.Now = max(p.Now, t) }

func (p *Pool) step() error {
	var reports []decide.Report
	for len(p.exits) > 0 && p.exits[0].end <= p.Now {
		a := heap.Pop(&p.exits).(*attempt)
		delete(p.attempts, a.seat)
		reports = append(reports, decide.Report{Node: a.node, Result: a.result(p.Now)})
	}
	_, d, err := p.Decide(func(d *decide.Decision) error {
		if len(reports) > 0 {
			d.Results(reports)
		} else {
			d.Step(p.Starter)
		}
		return nil
	})
	if len(reports) == 0 && d.Entry() == nil {
		p.wake = d.Wake
	}
	return err
}
