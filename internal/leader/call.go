package leader

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// leaderWait is how long a call waits for an election, so that it goes through the moment that ends.
const leaderWait = time.Second

// find returns the way to the leader.
func (c *Conn) find(ctx context.Context) (*route, error) {
	var timeout <-chan time.Time
	for {
		c.mu.Lock()
		r, changed, expelled := c.route, c.changed, c.expelled
		if r == nil && c.alone() {
			// It knows why it does not lead, and can still answer queries on a full disk.
			r = &route{peer: c.peers[c.config.Name], ctx: c.ctx}
		}
		c.mu.Unlock()
		if r != nil {
			return r, nil
		} else if expelled != nil {
			return nil, expelled
		}
		if timeout == nil {
			timeout = time.After(leaderWait)
		}
		select {
		case <-changed:
		case <-timeout:
			return nil, status.Error(codes.Unavailable, "the pool has no leader that this machine can reach")
		case <-ctx.Done():
			return nil, status.FromContextError(ctx.Err()).Err()
		}
	}
}

// call is one call over a route.
type call struct {
	route  *route
	parent context.Context
	// ctx ends with the caller's or with the route, or at finish.
	ctx    context.Context
	finish context.CancelFunc
}

func (c *Conn) begin(parent context.Context) (*call, error) {
	r, err := c.find(parent)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(parent)
	forget := context.AfterFunc(r.ctx, cancel)
	context.AfterFunc(ctx, func() { forget() })
	return &call{r, parent, ctx, cancel}, nil
}

// explain turns the cancellation that a new leader causes into an error worth a retry.
func (c *call) explain(err error) error {
	if status.Code(err) == codes.Canceled && c.parent.Err() == nil {
		return status.Error(codes.Unavailable, "the pool's leader has changed")
	}
	return err
}

// Invoke implements grpc.ClientConnInterface.
func (c *Conn) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	call, err := c.begin(ctx)
	if err != nil {
		return err
	}
	defer call.finish()
	return call.explain(call.route.conn.Invoke(call.ctx, method, request, reply, options...))
}

// NewStream implements grpc.ClientConnInterface.
func (c *Conn) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	call, err := c.begin(ctx)
	if err != nil {
		return nil, err
	}
	s, err := call.route.conn.NewStream(call.ctx, desc, method, options...)
	if err != nil {
		call.finish()
		return nil, call.explain(err)
	}
	return stream{s, call}, nil
}

type stream struct {
	grpc.ClientStream
	call *call
}

func (s stream) RecvMsg(m any) error {
	err := s.ClientStream.RecvMsg(m)
	if err != nil {
		s.call.finish()
	}
	return s.call.explain(err)
}
