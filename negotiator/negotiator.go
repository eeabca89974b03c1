// Package negotiator keeps the replicated state, and while it leads it decides, commits and
// dispatches. It serves schedds and startds, and trusts a schedd's word for who a user is.
//
// It is not part of Roost's Go API, which is the client and proto packages alone.
package negotiator

import (
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/roost-sched/roost/internal/identity"
	"github.com/roost-sched/roost/internal/limits"
	"github.com/roost-sched/roost/negotiator/decide"
	"github.com/roost-sched/roost/negotiator/internal/boltfile"
	"github.com/roost-sched/roost/policy"
	"github.com/roost-sched/roost/policy/timeline"
	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// Config describes a negotiator.
type Config struct {
	// Dir is its own directory. If that does not exist, it starts a new pool.
	Dir  string
	Name string
	Boot decide.Boot
	Log  *slog.Logger
}

// Negotiator is one member of a pool's Raft group.
type Negotiator struct {
	Config
	*replica
	server  *grpc.Server
	stop    context.CancelFunc
	workers sync.WaitGroup

	// leading is set while this member leads and has applied all that was committed before.
	leading atomic.Pointer[term]
	// current is set once it has led, after which a lone member's state is never behind.
	current  atomic.Bool
	faults   faults
	outputs  relays[nodev1.NodeService_SendOutputServer]
	channels relays[nodev1.NodeService_ChannelServer]
}

// Open starts a negotiator. It answers UNAVAILABLE until it leads.
func Open(c Config) (*Negotiator, error) {
	r, err := openReplica(c)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	n := &Negotiator{Config: c, replica: r, stop: stop}
	n.server = grpc.NewServer(
		grpc.MaxRecvMsgSize(limits.RequestBytes), grpc.WaitForHandlers(true),
		grpc.StaticStreamWindowSize(limits.StreamWindow), grpc.StaticConnWindowSize(4*limits.StreamWindow),
		grpc.UnaryInterceptor(func(ctx context.Context, req any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (reply any, err error) {
			err = n.guard(func() (err error) { reply, err = handler(ctx, req); return err })
			return reply, err
		}),
		grpc.StreamInterceptor(func(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
			return n.guard(func() error { return handler(server, stream) })
		}),
	)
	roostv1.RegisterRoostServiceServer(n.server, &users{Negotiator: n})
	nodev1.RegisterNodeServiceServer(n.server, &nodes{Negotiator: n})
	n.workers.Go(func() { n.followLeadership(ctx) })
	n.workers.Go(func() { n.writeHistory(ctx) })
	n.workers.Go(func() { n.compact(ctx) })
	return n, nil
}

// Server serves schedds and startds. Nobody else may be able to reach its listeners.
func (n *Negotiator) Server() *grpc.Server { return n.server }

// Close stops the negotiator. All that it acknowledged is on disk already.
func (n *Negotiator) Close() error {
	n.stop()
	if n.store.Fault() != nil {
		return n.store.Fault() // Raft may be waiting for the disk, and would not stop
	}
	n.server.Stop()
	n.workers.Wait()
	return n.close(n.current.Load())
}

// users is the negotiator's side of the users' API.
type users struct {
	roostv1.UnimplementedRoostServiceServer
	*Negotiator
}

// guard keeps a fault in one decision or answer from taking the pool down, where it would strike
// again at each restart. It also gives errors of the disk their codes.
func (n *Negotiator) guard(f func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			n.Log.Error("internal error", "panic", r, "stack", string(debug.Stack()))
			err = status.Errorf(codes.Internal, "internal error in the negotiator, with details in its log: %v", r)
		}
	}()
	if err = f(); errors.Is(err, boltfile.ErrDamaged) {
		return status.Error(codes.DataLoss, err.Error())
	}
	return err
}

// lead returns the present term, or why there is none.
func (n *Negotiator) lead() (*term, error) {
	if t := n.leading.Load(); t != nil && t.ctx.Err() == nil {
		return t, nil
	}
	return nil, n.noLeader()
}

func (n *Negotiator) noLeader() error {
	if fault := n.store.Fault(); fault != nil {
		return status.Error(codes.ResourceExhausted, fault.Error())
	}
	if fault := n.faults.of(taskTakeOffice); fault != nil {
		return fault
	}
	return status.Error(codes.Unavailable, "the pool has no leader")
}

// reader identifies the caller of a query, which is answered even while the disk takes no writes.
func (n *Negotiator) reader(ctx context.Context) (*roostv1.Caller, error) {
	if _, err := n.lead(); err != nil && (n.store.Fault() == nil || !n.current.Load()) {
		return nil, err
	}
	return identity.From(ctx)
}

// starter is the negotiator's decide.Starters.
func (n *Negotiator) starter(node string) string {
	if l := n.leading.Load().link(node); l != nil {
		return l.starter
	}
	return ""
}

func now() policy.Instant { return timeline.At(time.Now()) }
