package schedd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/roost-sched/roost/internal/asuser"
	"github.com/roost-sched/roost/internal/transfer"
	transferv1 "github.com/roost-sched/roost/proto/roost/transfer/v1"
)

const offerAgainAfter = 100 * time.Millisecond

// home serves the files of the jobs that were submitted on this member's own socket, and its spools.
type home struct {
	leader transferv1.HomeServiceClient
	turns  transfer.Turns
	spools spoolArea
}

// offerFiles takes the leader's orders until ctx ends. The leader tells users when it cannot give any.
func offerFiles(ctx context.Context, c Config) {
	h := &home{leader: transferv1.NewHomeServiceClient(c.Negotiator), spools: spoolArea{dir: c.SpoolDir, log: c.Log, due: make(chan struct{}, 1)}}
	go h.spools.sweep(ctx, h.leader)
	for ctx.Err() == nil {
		orders, err := h.leader.Offer(ctx, &transferv1.OfferRequest{})
		for err == nil {
			var order *transferv1.OfferResponse
			if order, err = orders.Recv(); err == nil {
				go h.serve(ctx, order) // nothing waits for it, since a hung mount may keep it
			}
		}
		pause(ctx, offerAgainAfter)
	}
}

func (h *home) serve(ctx context.Context, order *transferv1.OfferResponse) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	call, err := h.leader.Serve(ctx)
	if err != nil || call.Send(&transferv1.ServeRequest{Token: order.Token}) != nil {
		return // the node tries again
	}
	stream := transfer.Stream{
		Send: func(f *transferv1.Frame) error { return call.Send(&transferv1.ServeRequest{Frame: f}) },
		Recv: func() (*transferv1.Frame, error) { m, err := call.Recv(); return m.GetFrame(), err },
	}
	if order.Plan != nil {
		turn := fmt.Sprintln(order.Owner, order.Plan.Job, order.Fetch) // a slow fetch holds up no delivery
		stream.Report(h.turns.Take(turn, func() error { return h.serveAsOwner(stream, order) }))
	}
	// Cancelling before the call has ended could discard the last frame.
	for err := call.CloseSend(); err == nil; {
		_, err = call.Recv()
	}
}

func (h *home) serveAsOwner(stream transfer.Stream, order *transferv1.OfferResponse) error {
	owner, err := asuser.Lookup(order.Owner)
	if errors.Is(err, asuser.ErrUnknown) || errors.Is(err, asuser.ErrNotRoot) {
		return transfer.NewFault("the submitting machine cannot act for the owner", order.Owner, errors.New("they have no account there, or its daemon is not root's"))
	} else if err != nil {
		fault := transfer.NewFault("the submitting machine could not look up the owner", order.Owner, err)
		fault.Passing = true
		return fault
	}
	if order.Spool != "" {
		return h.spools.serve(stream, order, owner)
	}
	entered := false
	err = owner.Within(order.Dir, func(root *os.Root) error {
		if entered = true; order.Plan.GetOutputs() {
			return transfer.Receive(stream, root, order.Plan)
		}
		_, err := transfer.Send(stream, root, order.Plan, nil)
		return err
	})
	if !entered {
		return transfer.NewFault("the submit directory could not be entered", order.Dir, err)
	}
	return err
}
