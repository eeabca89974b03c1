package negotiator

import (
	"context"
	"fmt"
	"time"

	transferv1 "github.com/roost-sched/roost/proto/roost/transfer/v1"
)

// homePatience is how long a schedd may take to answer an order.
const homePatience = 5 * time.Second

// homes is the negotiator's side of the schedds that serve their users' files.
type homes struct {
	transferv1.UnimplementedHomeServiceServer
	*Negotiator
}

// offer is the way to one schedd.
type offer struct {
	orders chan *transferv1.OfferResponse
	ctx    context.Context
	end    context.CancelFunc
}

// Offer passes orders to a schedd until it hangs up, offers again, or the term ends.
func (h *homes) Offer(_ *transferv1.OfferRequest, stream transferv1.HomeService_OfferServer) error {
	t, err := h.lead()
	if err != nil {
		return err
	}
	name, o := memberOf(stream.Context()).Name, &offer{orders: make(chan *transferv1.OfferResponse)}
	o.ctx, o.end = context.WithCancel(stream.Context())
	defer o.end()
	defer context.AfterFunc(t.ctx, o.end)()
	if old, ok := t.offers.Swap(name, o); ok {
		old.(*offer).end()
	}
	defer t.offers.CompareAndDelete(name, o)
	for {
		select {
		case order := <-o.orders:
			if err := h.standing(memberOf(stream.Context()).Identity); err != nil {
				return err // it was removed since its call began
			}
			if err := stream.Send(order); err != nil {
				return err
			}
		case <-o.ctx.Done():
			return o.ctx.Err()
		}
	}
}

// Serve is a schedd's answer to an order.
func (h *homes) Serve(stream transferv1.HomeService_ServeServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	return h.servings.arrive(stream.Context(), first.GetToken(), stream)
}

// meetHome gives a member's schedd an order, and lends use the stream that answers it. It returns
// as soon as ctx ends or the schedd goes, without waiting for use.
func (t *term) meetHome(ctx context.Context, name string, order *transferv1.OfferResponse, use func(transferv1.HomeService_ServeServer) error) error {
	gone := fmt.Errorf("%s, where it was submitted, is not connected", name)
	found, ok := t.offers.Load(name)
	if !ok {
		return gone
	}
	o := found.(*offer)
	m := &meeting[transferv1.HomeService_ServeServer]{node: name, arrived: make(chan transferv1.HomeService_ServeServer, 1), done: make(chan struct{})}
	defer close(m.done)
	order.Token = t.servings.expect(m)
	defer t.servings.take(order.Token, name)
	orders, late, result := o.orders, time.After(homePatience), make(chan error, 1)
	for {
		select {
		case orders <- order:
			orders = nil
		case stream := <-m.arrived:
			late = nil
			go func() { result <- use(stream) }()
		case err := <-result:
			return err
		case <-late:
			return gone
		case <-o.ctx.Done():
			return gone
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
