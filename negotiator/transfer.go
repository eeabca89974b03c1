package negotiator

import (
	"cmp"
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/roost-sched/roost/internal/staging"
	"github.com/roost-sched/roost/negotiator/decide"
	"github.com/roost-sched/roost/negotiator/state"
	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
	transferv1 "github.com/roost-sched/roost/proto/roost/transfer/v1"
)

var errUnwanted = status.Error(codes.NotFound, "the attempt's files are no longer wanted")

// carrier is the negotiator's side of the nodes that fetch inputs and deliver outputs.
type carrier struct {
	transferv1.UnimplementedTransferServiceServer
	*Negotiator
}

// Transfer joins a node's stream to one from the job's home, for as long as the node holds the attempt.
func (c *carrier) Transfer(node transferv1.TransferService_TransferServer) error {
	first, err := node.Recv()
	if err != nil {
		return err
	}
	t, err := c.lead()
	if err == nil {
		err = t.confirm() // a deposed leader would not know a new attempt, and the node would drop its outputs
	}
	if err != nil {
		return err
	}
	who := memberOf(node.Context())
	order, home, changed := t.transferOrder(who, first)
	if order == nil {
		return errUnwanted
	}
	ctx, end := context.WithCancelCause(node.Context())
	defer end(nil)
	go func() {
		for await(ctx, changed) {
			if _, _, changed = t.transferOrder(who, first); changed == nil {
				end(errUnwanted)
			}
		}
	}()
	p := newPassage(first.Outputs, end)
	if found, ok := t.passages.Swap(passageKey{first.Attempt, who.Name}, p); ok {
		old := found.(*passage)
		if old.end(errors.New("the node has tried again")); old.outputs == p.outputs {
			p.earlier = old.fault.Load()
			p.fault.Store(p.earlier)
		}
	}
	if plan := order.Plan; staging.Empty(plan) {
		p.done.Store(true)
		return node.Send(&transferv1.TransferResponse{Plan: plan})
	}
	if first.Outputs {
		// On a full disk this fails, and the outputs should move all the same.
		if out, _ := t.decide(func(d *decide.Decision) error { d.Deliver(first.Attempt); return nil }); out.committed {
			nudge(t.kick)
		}
	}
	err = t.meetHome(ctx, home, order, func(schedd transferv1.HomeService_ServeServer) error {
		if err := node.Send(&transferv1.TransferResponse{Plan: order.Plan}); err != nil {
			return err
		}
		return t.join(ctx, p, home, schedd, frames{
			send: func(f *transferv1.Frame) error { return node.Send(&transferv1.TransferResponse{Frame: f}) },
			recv: func() (*transferv1.Frame, error) { m, err := node.Recv(); return m.GetFrame(), err },
		})
	})
	if err == nil || errors.Is(err, errUnwanted) {
		return err
	}
	if ctx.Err() == nil {
		p.fault.Store(&transferv1.Fault{Cause: err.Error(), Detail: err.Error()})
	}
	return status.Error(codes.Unavailable, err.Error())
}

// transferOrder says what may move for an attempt and which member has it, and returns a channel
// for the job's next change. All are unset unless the caller holds the attempt and it is not removed.
func (t *term) transferOrder(who member, req *transferv1.TransferRequest) (order *transferv1.OfferResponse, home string, changed <-chan struct{}) {
	t.read(func(s *state.State) {
		b := s.Attempt(req.Attempt)
		if b == nil || b.Status.Attempt.Stop.GetCause() == logv1.Cause_CAUSE_REMOVAL {
			return
		}
		rank, holds := state.RankOn(b.Status.Attempt, who.Name)
		if !holds {
			return
		}
		sub := s.Submission(b.Cluster)
		files := filesOf(sub, b, rank, sub.ResolveRank(b, rank.Number))
		order = &transferv1.OfferResponse{Owner: sub.Owner, Dir: files.Launch.Dir, Spool: sub.Spool.GetId()}
		if req.Outputs {
			order.Plan = files.Outputs(ending(b, req.Result))
		} else {
			order.Plan = files.Inputs()
		}
		home, changed = cmp.Or(sub.Origin, sub.Spool.GetMember()), t.watch(b.Cluster)
	})
	return order, home, changed
}
