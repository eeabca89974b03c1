// Package client is the Go client of a Roost pool. With the proto packages it is the whole of
// Roost's Go API.
//
// A [Client] has a method for each call of [roostv1.RoostServiceClient]. Calls with a single answer
// fill in their idempotency key, retry for 10 seconds while the pool is unavailable, and fail with
// an [*Error]. For the streaming calls use [Client.Jobs], [Client.Output] and [Client.Events],
// which also resume where a stream broke off.
//
// WaitJobs, and following output or events, outlast any number of restarts of the daemon: the
// 10 seconds are counted afresh for each outage.
package client

import (
	"context"
	"net"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/roost-sched/roost/internal/limits"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// Client is a connection to a pool. It is safe for concurrent use.
type Client struct {
	roostv1.RoostServiceClient

	conn *grpc.ClientConn
	// unused holds the connection that found the pool, until gRPC asks for its first.
	unused chan net.Conn
	socket string
	// patience is how long one outage may last.
	patience time.Duration
}

// Dial connects to the pool at addr, which has the form "unix:PATH". An empty addr means
// $ROOST_ADDR or, without that, the user's own pool and then the system's.
//
// Where nothing listens, Dial fails at once with an error that matches [ErrNoPool].
func Dial(ctx context.Context, addr string) (*Client, error) {
	if addr == "" {
		addr = os.Getenv("ROOST_ADDR")
	}
	sockets, err := socketsFor(addr)
	if err != nil {
		return nil, err
	}
	first, socket, err := dialFirst(ctx, sockets)
	if err != nil {
		return nil, err
	}
	c := &Client{unused: make(chan net.Conn, 1), socket: socket, patience: 10 * time.Second}
	c.unused <- first
	c.conn, err = grpc.NewClient("passthrough:///localhost",
		grpc.WithContextDialer(c.connect),
		// The kernel names the caller on a Unix socket, and nobody can listen in.
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithNoProxy(),
		grpc.WithStaticStreamWindowSize(limits.StreamWindow), grpc.WithStaticConnWindowSize(4*limits.StreamWindow),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: firstPause, Multiplier: 2, Jitter: 0.2, MaxDelay: longestPause},
			MinConnectTimeout: c.patience,
		}),
		grpc.WithDefaultCallOptions(
			grpc.MaxCallSendMsgSize(limits.RequestBytes),
			grpc.MaxCallRecvMsgSize(limits.RequestBytes)),
		grpc.WithUnaryInterceptor(c.invoke))
	if err != nil {
		_ = first.Close()
		return nil, err
	}
	c.RoostServiceClient = roostv1.NewRoostServiceClient(c.conn)
	return c, nil
}

// Close ends the connection and the calls in progress. Jobs are not affected.
func (c *Client) Close() error {
	err := c.conn.Close()
	select {
	case first := <-c.unused:
		_ = first.Close()
	default:
	}
	return err
}

func (c *Client) connect(ctx context.Context, _ string) (net.Conn, error) {
	select {
	case first := <-c.unused:
		return first, nil
	default:
		return dialSocket(ctx, c.socket)
	}
}
