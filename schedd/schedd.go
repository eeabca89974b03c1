// Package schedd is the users' door to a pool. It finds out who is calling, checks the form of what
// they ask, and passes it to the negotiator in their name. It holds no queue.
//
// It is not part of Roost's Go API, which is the client and proto packages alone.
package schedd

import (
	"context"
	"log/slog"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	"github.com/roost-sched/roost/internal/identity"
	"github.com/roost-sched/roost/internal/limits"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
	"github.com/roost-sched/roost/schedd/internal/hooks"
)

const (
	handshakeTimeout     = 10 * time.Second
	streamsPerConnection = 2 * limits.ChannelsPerJob
)

// Config describes a schedd.
type Config struct {
	// Negotiator must allow messages of limits.RequestBytes.
	Negotiator grpc.ClientConnInterface
	// HooksDir holds what the policy's hooks name, and HooksCursor is the file that remembers
	// which events they have had.
	HooksDir, HooksCursor string
	Log                   *slog.Logger
}

// Serve serves the users who connect to a Unix socket, until ctx ends.
func Serve(ctx context.Context, c Config, socket net.Listener) error {
	pool := roostv1.NewRoostServiceClient(c.Negotiator)
	runner := hooks.New(pool, c.HooksDir, c.HooksCursor, c.Log)
	checks := health.NewServer()
	server := grpc.NewServer(
		grpc.Creds(peerCredentials{}), grpc.ConnectionTimeout(handshakeTimeout),
		grpc.MaxRecvMsgSize(limits.RequestBytes), grpc.MaxConcurrentStreams(streamsPerConnection),
		grpc.StaticStreamWindowSize(limits.StreamWindow), grpc.StaticConnWindowSize(4*limits.StreamWindow),
	)
	roostv1.RegisterRoostServiceServer(server, &door{pool: pool, hooks: runner})
	healthv1.RegisterHealthServer(server, checks)
	reflection.Register(server)

	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The runner's stream of events lasts for as long as the negotiator answers, so it tells the
	// API's health too. The server's own, under the empty name, is liveness.
	serving := func(up bool) {
		status := healthv1.HealthCheckResponse_NOT_SERVING
		if up {
			status = healthv1.HealthCheckResponse_SERVING
		}
		checks.SetServingStatus(roostv1.RoostService_ServiceDesc.ServiceName, status)
	}
	serving(false)
	workers.Go(func() { runner.Run(identity.Attach(ctx, Operator()), serving) })
	workers.Go(func() {
		<-ctx.Done()
		server.Stop()
	})
	if err := server.Serve(socket); ctx.Err() == nil {
		return err
	}
	return nil
}
