package startd

import (
	"os"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/roost-sched/roost/internal/asuser"
	"github.com/roost-sched/roost/internal/transfer"
	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
	transferv1 "github.com/roost-sched/roost/proto/roost/transfer/v1"
)

// seeOff waits for an attempt to end, delivers its outputs, and only then lets its result go. The
// directory stays until that is acknowledged, so a restart at any point merely delivers again.
func (g *stager) seeOff(e *entry) {
	select {
	case <-e.ended:
	case <-g.ctx.Done():
		return
	}
	attempt, delivery := e.result.GetAttempt(), &nodev1.Result{}
	switch e.result.GetResult().GetOutcome() {
	case nodev1.Outcome_OUTCOME_BAD_LAUNCH, nodev1.Outcome_OUTCOME_NODE_FAULT, nodev1.Outcome_OUTCOME_NOT_BEGUN:
	default:
		if delivery = g.deliver(attempt); delivery == nil {
			return
		}
	}
	g.roster.release(e, delivery)
	select {
	case <-e.forgotten:
		g.remove(g.node.scratch.Dir(attempt.GetId()))
	case <-g.ctx.Done():
	}
}

// deliver tries until the outputs are home or no longer wanted, and returns what to add to the
// result. It returns nil if the stager ends first.
func (g *stager) deliver(attempt *nodev1.Attempt) *nodev1.Result {
	// The job has run, so its owner was admitted, whatever the node's flags are now.
	owner := func() (*asuser.Account, error) { return asuser.Lookup(attempt.GetOwner()) }
	for wait := firstTransferPause; ; wait = min(2*wait, longestTransferPause) {
		var missing *transfer.Fault
		err := g.try(g.ctx, &transferv1.TransferRequest{Attempt: attempt.GetId(), Outputs: true}, owner, g.node.scratch.Dir(attempt.GetId()),
			func(s transfer.Stream, root *os.Root, plan *transferv1.Plan) (err error) {
				missing, err = transfer.Send(s, root, plan)
				return err
			})
		switch {
		case err == nil && missing != nil:
			return &nodev1.Result{Cause: missing.Cause, Detail: missing.Detail}
		case err == nil:
			return &nodev1.Result{}
		case status.Code(err) == codes.NotFound:
			return &nodev1.Result{Undelivered: true}
		case !pause(g.ctx, wait):
			return nil
		}
	}
}
