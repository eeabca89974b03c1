package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/roost-sched/roost/client"
	"github.com/roost-sched/roost/cmd/roost/internal/tty"
	"github.com/roost-sched/roost/internal/limits"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// channel is one connection to a job.
type channel struct {
	stream roostv1.RoostService_OpenChannelClient
	// close ends it, and returns once nothing more is taken from its input.
	close func()
}

// openChannel returns once the channel is open, with its first message. From then on it sends what
// arrives on input. An attachment waits here for its session to start.
func (g *globals) openChannel(ctx context.Context, target *roostv1.ChannelTarget, input <-chan *roostv1.OpenChannelRequest) (*channel, *roostv1.OpenChannelResponse, error) {
	ctx, cancel := context.WithCancel(ctx)
	c := &channel{}
	var first *roostv1.OpenChannelResponse
	var err error
	if c.stream, err = g.pool.OpenChannel(ctx); err == nil {
		// Whatever makes a send fail also ends the stream, and receiving gives the reason.
		_ = c.stream.Send(&roostv1.OpenChannelRequest{Message: &roostv1.OpenChannelRequest_Target{Target: target}})
		first, err = c.stream.Recv()
	}
	if err != nil {
		cancel()
		return nil, nil, channelError(err)
	}
	stopped := make(chan struct{})
	c.close = func() {
		cancel()
		<-stopped
	}
	go func() {
		defer close(stopped)
		for {
			select {
			case m := <-input:
				if c.stream.Send(m) != nil {
					return
				}
			case <-ctx.Done():
				return
			}
		}
	}()
	return c, first, nil
}

// drain shows each message to handle, from m on, and returns the last.
func (c *channel) drain(m *roostv1.OpenChannelResponse, handle func(*roostv1.OpenChannelResponse) error) (*roostv1.OpenChannelResponse, error) {
	defer c.close()
	for {
		err := handle(m)
		if err != nil || m.GetDone() {
			return m, err
		}
		if m, err = c.stream.Recv(); err != nil {
			return nil, channelError(err)
		}
	}
}

func channelError(err error) error {
	if s := status.Convert(err); s.Code() != codes.Unavailable && !errors.Is(err, io.EOF) {
		return &client.Error{Code: s.Code(), Message: s.Message()}
	}
	return &client.Error{Code: codes.Unavailable, Message: "the connection to the job is lost"}
}

func inputMessage(p []byte) *roostv1.OpenChannelRequest {
	return &roostv1.OpenChannelRequest{Message: &roostv1.OpenChannelRequest_Input{Input: p}}
}

func endOfInput() *roostv1.OpenChannelRequest {
	return &roostv1.OpenChannelRequest{Message: &roostv1.OpenChannelRequest_EndInput{EndInput: true}}
}

// readChunks passes on what r has, until that ends or each says to stop. It reports whether r ended.
func readChunks(r io.Reader, each func([]byte) bool) bool {
	buf := make([]byte, limits.ChunkBytes)
	for {
		n, err := r.Read(buf)
		if n > 0 && !each(slices.Clone(buf[:n])) {
			return false
		}
		if err != nil {
			return true
		}
	}
}

// pipeInput queues all that r has, and then its end.
func pipeInput(ctx context.Context, r io.Reader, input chan<- *roostv1.OpenChannelRequest) {
	if readChunks(r, func(p []byte) bool { return queue(ctx, input, inputMessage(p)) }) {
		queue(ctx, input, endOfInput())
	}
}

func queue(ctx context.Context, input chan<- *roostv1.OpenChannelRequest, m *roostv1.OpenChannelRequest) bool {
	select {
	case input <- m:
		return true
	case <-ctx.Done():
		return false
	}
}

// followSize queues the window's size whenever it changes, until ctx ends.
func followSize(ctx context.Context, local *tty.Local, input chan<- *roostv1.OpenChannelRequest) {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	go func() {
		defer signal.Stop(resized)
		for {
			select {
			case <-ctx.Done():
				return
			case <-resized:
				if size := local.Size(); size != nil {
					queue(ctx, input, &roostv1.OpenChannelRequest{Message: &roostv1.OpenChannelRequest_Resize{Resize: size}})
				}
			}
		}
	}()
}

// catchStops catches the signals that end a command, until release.
func catchStops() (stops <-chan os.Signal, release func()) {
	c := make(chan os.Signal, 2)
	signal.Notify(c, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(c, syscall.SIGHUP)
	}
	signal.Ignore(syscall.SIGPIPE) // so that a write to a closed pipe fails, and does not kill
	return c, func() { signal.Stop(c) }
}
