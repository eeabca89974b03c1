package port

import (
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	"github.com/roost-sched/roost/internal/limits"
)

// A silent connection is probed after pingAfter, the least that gRPC allows, and dropped pingTimeout later.
const (
	pingAfter   = 10 * time.Second
	pingTimeout = 5 * time.Second
)

// ServerOptions are those that the schedd and the negotiator share. local vouches for the
// connections that do not come from a Port.
func ServerOptions(local credentials.TransportCredentials, more ...grpc.ServerOption) []grpc.ServerOption {
	return append([]grpc.ServerOption{
		grpc.Creds(Credentials{local}), grpc.ConnectionTimeout(handshakeTimeout),
		grpc.MaxRecvMsgSize(limits.RequestBytes),
		grpc.StaticStreamWindowSize(limits.StreamWindow), grpc.StaticConnWindowSize(4 * limits.StreamWindow),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingAfter / 2, PermitWithoutStream: true}),
	}, more...)
}

// DialOptions are those of a member's connection to a negotiator.
func DialOptions(c credentials.TransportCredentials, more ...grpc.DialOption) []grpc.DialOption {
	return append([]grpc.DialOption{
		grpc.WithTransportCredentials(c), grpc.WithNoProxy(), grpc.WithIdleTimeout(0),
		grpc.WithStaticStreamWindowSize(limits.StreamWindow), grpc.WithStaticConnWindowSize(4 * limits.StreamWindow),
		// A reply may hold a whole request, and more.
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(2 * limits.RequestBytes)),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
			MinConnectTimeout: handshakeTimeout,
		}),
	}, more...)
}

// Keepalive is the further option of a connection that crosses a network.
func Keepalive() grpc.DialOption {
	return grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingAfter, Timeout: pingTimeout})
}
