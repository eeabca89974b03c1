package negotiator

import (
	"context"
	"errors"
	"io"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// relays pairs a user's stream with the one that a node opens in answer to an order.
type relays[S any] struct {
	mu      sync.Mutex
	last    uint64
	waiting map[uint64]*meeting[S]
}

type meeting[S any] struct {
	node    string
	arrived chan S
	done    chan struct{}
}

// relay gives a node an order with a token, waits for the stream that brings the token back, and
// lends that to use.
func (r *relays[S]) relay(ctx context.Context, n *Negotiator, node string, order func(token uint64) *nodev1.ConnectResponse, use func(S) error) error {
	t, err := n.lead()
	if err != nil {
		return err
	}
	m := &meeting[S]{node: node, arrived: make(chan S, 1), done: make(chan struct{})}
	defer close(m.done)
	token := r.expect(m)
	defer r.take(token, node)
	// A decision in flight may have started the job. Its order must reach the node before this one.
	t.deciding.Lock()
	l := t.link(node)
	l.order(func() *nodev1.ConnectResponse { return order(token) })
	t.deciding.Unlock()
	gone := status.Errorf(codes.Unavailable, "node %s is not connected", node)
	if l == nil {
		return gone
	}
	select {
	case stream := <-m.arrived:
		// Ending the node's call is the only way to interrupt a read from it.
		result := make(chan error, 1)
		go func() { result <- use(stream) }()
		select {
		case err := <-result:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	case <-l.ctx.Done():
		return gone
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *relays[S]) expect(m *meeting[S]) uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.waiting == nil {
		r.waiting = map[uint64]*meeting[S]{}
	}
	r.last++
	r.waiting[r.last] = m
	return r.last
}

// take gives a meeting only to the node that was asked, since tokens are easily guessed.
func (r *relays[S]) take(token uint64, node string) *meeting[S] {
	r.mu.Lock()
	defer r.mu.Unlock()
	m := r.waiting[token]
	if m == nil || m.node != node {
		return nil
	}
	delete(r.waiting, token)
	return m
}

// arrive hands a node's stream to whoever waits for its token, and returns when they are done with it.
func (r *relays[S]) arrive(ctx context.Context, token uint64, stream S) error {
	m := r.take(token, memberOf(ctx).Name)
	if m == nil {
		return status.Error(codes.NotFound, "nobody waits for this stream")
	}
	m.arrived <- stream
	<-m.done
	return nil
}

func (n *Negotiator) relayOutput(ctx context.Context, node string, order *nodev1.ReadOutput, send func(*roostv1.ReadOutputResponse) error) error {
	build := func(token uint64) *nodev1.ConnectResponse {
		order.Token = token
		return &nodev1.ConnectResponse{Message: &nodev1.ConnectResponse_ReadOutput{ReadOutput: order}}
	}
	return n.outputs.relay(ctx, n, node, build, func(from nodev1.NodeService_SendOutputServer) error {
		for {
			m, err := from.Recv()
			switch {
			case errors.Is(err, io.EOF):
				return nil
			case err != nil:
				return status.Errorf(codes.Unavailable, "node %s stopped sending the output", node)
			case m.GetOutput().GetPosition() == nil:
				return status.Error(codes.FailedPrecondition, m.GetError())
			}
			if err := send(m.GetOutput()); err != nil {
				return err
			}
		}
	})
}

// SendOutput is a node's answer to a ReadOutput order.
func (n *nodes) SendOutput(stream nodev1.NodeService_SendOutputServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	if err := n.outputs.arrive(stream.Context(), first.GetToken(), stream); err != nil {
		return err
	}
	return stream.SendAndClose(&nodev1.SendOutputResponse{})
}
