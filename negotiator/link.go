package negotiator

import (
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roost-sched/roost/negotiator/state"
	"github.com/roost-sched/roost/policy"
	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// link is the way to one connected node. Orders queue in it, so that a slow node delays no decision.
type link struct {
	starter string
	ctx     context.Context
	hangUp  context.CancelCauseFunc

	mu sync.Mutex
	// Each order is made as it is sent, because its times count from then.
	orders []func() *nodev1.ConnectResponse
	ready  chan struct{}
}

// link returns the way to a node, or nil. t may be nil.
func (t *term) link(node string) *link {
	if t == nil {
		return nil
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.links[node]
}

// order queues an order. With no link it does nothing: the node is put right when it connects.
func (l *link) order(build func() *nodev1.ConnectResponse) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.orders = append(l.orders, build)
	nudge(l.ready)
}

// pump sends orders until the link is hung up.
func (l *link) pump(send func(*nodev1.ConnectResponse) error) error {
	for await(l.ctx, l.ready) {
		l.mu.Lock()
		orders := l.orders
		l.orders = nil
		l.mu.Unlock()
		for _, build := range orders {
			if err := send(build()); err != nil {
				return err
			}
		}
	}
	return context.Cause(l.ctx)
}

func (l *link) welcome(term uint64, keepOutput time.Duration) {
	l.order(func() *nodev1.ConnectResponse {
		return &nodev1.ConnectResponse{Message: &nodev1.ConnectResponse_Welcome{Welcome: &nodev1.Welcome{Term: term, KeepOutput: durationpb.New(keepOutput)}}}
	})
}

func (l *link) ack(attempts []uint64) {
	l.order(func() *nodev1.ConnectResponse {
		return &nodev1.ConnectResponse{Message: &nodev1.ConnectResponse_Ack{Ack: &nodev1.Ack{Attempts: attempts}}}
	})
}

func (l *link) setStop(attempt uint64, stop *logv1.Stop) {
	l.order(func() *nodev1.ConnectResponse {
		return &nodev1.ConnectResponse{Message: &nodev1.ConnectResponse_SetStop{SetStop: &nodev1.SetStop{Attempt: attempt, Stop: fromNow(stop)}}}
	})
}

func (l *link) start(s *state.State, b *logv1.Block) {
	sub, a := s.Submission(b.Cluster), b.Status.Attempt
	start := &nodev1.Start{
		Attempt:    &nodev1.Attempt{Id: a.Id, Cluster: b.Cluster, Proc: b.First, Number: b.Status.Attempts, Owner: sub.Owner},
		Launch:     sub.Resolve(b.First, b.Status.Attempts),
		StopSignal: b.Terms.StopSignal,
		Grace:      durationpb.New(time.Duration(a.Grace)),
		Gpus: slices.DeleteFunc(slices.Clone(s.Node(a.Node).Machine.Gpus), func(gpu *roostv1.Gpu) bool {
			return !slices.Contains(a.GpuUuids, gpu.Uuid)
		}),
	}
	l.order(func() *nodev1.ConnectResponse {
		start.Stop = fromNow(a.Stop)
		return &nodev1.ConnectResponse{Message: &nodev1.ConnectResponse_Start{Start: start}}
	})
}

func fromNow(stop *logv1.Stop) *nodev1.Stop {
	if stop == nil {
		return nil
	}
	in := func(t int64) *durationpb.Duration { return durationpb.New(max(policy.Instant(t).Sub(now()), 0)) }
	return &nodev1.Stop{SignalIn: in(stop.SignalAt), KillIn: in(stop.KillAt)}
}

// dispatch tells the nodes of an entry that has been applied.
func (t *term) dispatch(e *logv1.Entry, fx state.Effects) {
	if len(fx.Started) > 0 {
		t.read(func(s *state.State) {
			for _, b := range fx.Started {
				t.link(b.Status.Attempt.Node).start(s, b)
			}
		})
	}
	for _, b := range fx.Restopped {
		a := b.Status.Attempt
		t.link(a.Node).setStop(a.Id, a.Stop)
	}
	if e.Policy != nil {
		keep := t.keepHistory()
		t.mu.RLock()
		defer t.mu.RUnlock()
		for _, l := range t.links {
			l.welcome(t.number, keep)
		}
	}
}
