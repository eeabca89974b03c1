package startd

import (
	"bufio"
	"context"
	"sync"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/roost-sched/roost/internal/streams"
	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
	"github.com/roost-sched/roost/startd/internal/starter"
)

// relays holds, by token, the way to cancel each channel that one connection has ordered.
type relays struct{ cancels sync.Map }

func (r *relays) start(ctx context.Context, token uint64, relay func(context.Context)) {
	ctx, cancel := context.WithCancel(ctx)
	r.cancels.Store(token, cancel)
	go func() {
		defer r.stop(token)
		relay(ctx)
	}()
}

func (r *relays) stop(token uint64) {
	if cancel, ok := r.cancels.LoadAndDelete(token); ok {
		cancel.(context.CancelFunc)()
	}
}

// relayChannel answers an OpenChannel by joining a new stream to a new connection to the starter.
// It shares nothing with the control stream, so no flood of output delays an order or a result.
func (s *Startd) relayChannel(ctx context.Context, client nodev1.NodeServiceClient, order *nodev1.OpenChannel) {
	stream, err := client.Channel(ctx)
	if err != nil || stream.Send(&nodev1.ChannelRequest{Message: &nodev1.ChannelRequest_Token{Token: order.GetToken()}}) != nil {
		return // the connection has failed, and the user's call with it
	}
	if err := s.admitChannel(order); err != nil {
		refuse(stream, err)
		return
	}
	conn, err := starter.DialChannel(ctx, s.dir)
	if err != nil {
		if ctx.Err() == nil {
			s.log.Warn("cannot open a channel to the starter", "error", err)
		}
		return
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if _, err := protodelim.MarshalTo(conn, order); err != nil {
		return
	}
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		defer conn.Close()
		// Input that comes after the starter has hung up is dropped, so that its last output still goes out.
		_ = streams.Copy(func(m *nodev1.ChannelResponse) error {
			_, _ = protodelim.MarshalTo(conn, m.GetInput())
			return nil
		}, stream.Recv)
	}()
	in := bufio.NewReaderSize(conn, 64<<10)
	// A stream that ends without the starter's last word tells the user to connect again.
	_ = streams.Copy(stream.Send, func() (*nodev1.ChannelRequest, error) {
		m := new(nodev1.ChannelRequest)
		return m, protodelim.UnmarshalFrom(in, m)
	})
	_, _ = conn.Close(), stream.CloseSend()
	<-finished // cancelling before the call has ended could discard what is still queued
}
