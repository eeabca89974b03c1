package negotiator

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/roost-sched/roost/internal/limits"
	"github.com/roost-sched/roost/internal/staging"
	"github.com/roost-sched/roost/internal/streams"
	"github.com/roost-sched/roost/internal/units"
	"github.com/roost-sched/roost/negotiator/decide"
	"github.com/roost-sched/roost/negotiator/state"
	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
	transferv1 "github.com/roost-sched/roost/proto/roost/transfer/v1"
)

// underWay is more than a sender gets through before a receiver's refusal reaches it.
const underWay = 8 * limits.StreamWindow

var errUnwanted = status.Error(codes.NotFound, "the attempt's files are no longer wanted")

// carrier is the negotiator's side of the nodes that fetch inputs and deliver outputs.
type carrier struct {
	transferv1.UnimplementedTransferServiceServer
	*Negotiator
}

// passage is one try at moving an attempt's files, as far as the frames tell.
type passage struct {
	outputs     bool
	end         context.CancelCauseFunc
	sent, total atomic.Int64
	done        atomic.Bool
	// fault is why this try failed. Until it is well under way it is earlier, that of the try before.
	fault   atomic.Pointer[transferv1.Fault]
	earlier *transferv1.Fault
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
	p := &passage{outputs: first.Outputs, end: end}
	if found, ok := t.passages.Swap(first.Attempt, p); ok {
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
		if p.join(node, schedd) != nil {
			return fmt.Errorf("the connection to %s, where it was submitted, broke", home)
		}
		return nil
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
		order = &transferv1.OfferResponse{Owner: sub.Owner, Dir: files.Launch.Dir, Plan: files.Inputs()}
		if req.Outputs {
			order.Plan = files.Outputs(ending(b, req.Result))
		}
		home, changed = sub.Origin, t.watch(b.Cluster)
	})
	return order, home, changed
}

// join passes frames both ways until either end has had its say.
func (p *passage) join(node transferv1.TransferService_TransferServer, schedd transferv1.HomeService_ServeServer) error {
	ended := make(chan error, 2)
	go func() {
		ended <- streams.Copy(func(m *transferv1.TransferRequest) error {
			return schedd.Send(&transferv1.ServeResponse{Frame: p.note(m.Frame, !p.outputs)})
		}, node.Recv)
	}()
	go func() {
		ended <- streams.Copy(func(m *transferv1.ServeRequest) error {
			return node.Send(&transferv1.TransferResponse{Frame: p.note(m.Frame, p.outputs)})
		}, schedd.Recv)
	}()
	return <-ended
}

func (p *passage) note(f *transferv1.Frame, fromReceiver bool) *transferv1.Frame {
	switch {
	case f.GetFault() != nil:
		p.fault.Store(f.GetFault())
	case f.GetDone() && fromReceiver:
		p.done.Store(true)
	case f.GetData() != nil:
		p.sent.Store(f.GetData().Sent)
		p.total.Store(f.GetData().Total)
		if f.GetData().Sent > underWay {
			p.fault.CompareAndSwap(p.earlier, nil)
		}
	}
	return f
}

// whyTransferring is a sentence to add about an attempt whose files are on their way, or "". t may be nil.
func (t *term) whyTransferring(attempt uint64, private bool) string {
	if t == nil {
		return ""
	}
	found, _ := t.passages.Load(attempt)
	p, _ := found.(*passage)
	if p == nil || p.done.Load() {
		return ""
	}
	moving, waiting := " Its inputs are being copied to the node", " It waits for its inputs"
	if p.outputs {
		moving, waiting = " Its outputs are being copied back", " Its outputs wait on the node"
	}
	switch fault := p.fault.Load(); {
	case fault == nil:
		size := func(bytes int64) string { return units.FormatMiB(uint64(bytes) >> 20) }
		return fmt.Sprintf("%s: %s of %s.", moving, size(p.sent.Load()), size(p.total.Load()))
	case private:
		return fmt.Sprintf("%s: %s. Roost keeps trying; `roost rm` gives up.", waiting, fault.Detail)
	default:
		return fmt.Sprintf("%s: %s.", waiting, fault.Cause)
	}
}
