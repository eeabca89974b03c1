package negotiator

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/roost-sched/roost/negotiator/decide"
	"github.com/roost-sched/roost/policy"
)

const (
	// longestSleep bounds how late a step of the wall clock, or a suspend, can make a timer.
	longestSleep = time.Minute
	pruneEvery   = time.Hour
)

// term is one spell as leader. All in it is rebuilt for the next.
type term struct {
	*Negotiator
	number uint64
	ctx    context.Context
	// deciding is held from reading the state for a decision until that is applied and dispatched.
	deciding sync.Mutex
	// kick asks the loop for a pass.
	kick chan struct{}

	mu      sync.RWMutex
	links   map[string]*link
	reports []decide.Report
}

func (n *Negotiator) followLeadership(ctx context.Context) {
	resign := func() {}
	defer func() { resign() }()
	for {
		select {
		case <-ctx.Done():
			return
		case leader := <-n.raft.LeaderCh():
			resign()
			if !leader {
				continue
			}
			termCtx, cancel := context.WithCancel(ctx)
			resign = cancel
			t := &term{Negotiator: n, number: n.raft.CurrentTerm(), ctx: termCtx, kick: make(chan struct{}, 1), links: map[string]*link{}}
			n.workers.Go(t.run)
		}
	}
}

// run is the leader's loop. It sleeps until something happens or the planner's one timer fires.
func (t *term) run() {
	for t.takeOffice() != nil {
		if !await(t.ctx, time.After(retryDelay)) {
			return
		}
	}
	t.Log.Info("leading", "term", t.number)
	timer := time.NewTimer(0)
	defer timer.Stop()
	var pruneAt policy.Instant
	for {
		select {
		case <-t.ctx.Done():
			return
		case <-t.kick:
		case <-timer.C:
		}
		var wake policy.Instant
		err := t.guard(func() (err error) { wake, err = t.catchUp(); return err })
		if status.Code(err) != codes.Unavailable {
			t.note("scheduling", err)
		}
		if err != nil {
			await(t.ctx, time.After(retryDelay))
		}
		if now() >= pruneAt {
			t.note("pruning the history", t.guard(t.prune))
			pruneAt = now().Add(min(pruneEvery, t.keepHistory()))
		}
		sleep := pruneAt.Sub(now())
		if wake != policy.Forever {
			sleep = min(sleep, wake.Sub(now()), longestSleep)
		}
		timer.Reset(sleep)
	}
}

func (t *term) takeOffice() error {
	if err := t.raft.Barrier(0).Error(); err != nil {
		return err
	}
	t.current.Store(true)
	if _, err := t.decide(func(d *decide.Decision) error { d.Boot(t.Boot); return nil }); err != nil {
		t.Log.Error("cannot record the pool's settings", "error", err)
		return err
	}
	t.leading.Store(t)
	return nil
}

// catchUp commits results and plans, until there is nothing left to do. It returns when to look again.
func (t *term) catchUp() (policy.Instant, error) {
	for t.ctx.Err() == nil {
		select {
		case <-t.kick: // this round sees whatever that was for
		default:
		}
		if err := t.commitResults(); err != nil {
			return 0, err
		}
		out, err := t.decide(func(d *decide.Decision) error { d.Step(t.starter); return nil })
		if err != nil {
			return 0, err
		}
		if !out.committed {
			return out.wake, nil
		}
	}
	return policy.Forever, nil
}

// commitResults ends all the attempts that nodes have reported, in one entry. A node keeps a result
// until it is acknowledged, so one that fails here comes again with the next connection.
func (t *term) commitResults() error {
	t.mu.Lock()
	reports := t.reports
	t.reports = nil
	t.mu.Unlock()
	if len(reports) == 0 {
		return nil
	}
	_, err := t.decide(func(d *decide.Decision) error { d.Results(reports); return nil })
	done := map[string][]uint64{}
	for _, r := range reports {
		done[r.Node] = append(done[r.Node], r.Result.Attempt)
	}
	for node, attempts := range done {
		if l := t.link(node); l != nil && err != nil {
			l.hangUp(err)
		} else if l != nil {
			l.ack(attempts)
		}
	}
	return err
}

func (t *term) prune() error {
	oldest, err := t.history.Oldest()
	if err == nil {
		_, err = t.decide(func(d *decide.Decision) error { d.Prune(oldest); return nil })
	}
	return err
}
