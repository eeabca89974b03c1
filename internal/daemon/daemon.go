// Package daemon runs a pool on one box: the negotiator, the schedd and the startd in one process.
// They talk gRPC as they would between machines, over connections in memory that nobody else can reach.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	"github.com/roost-sched/roost/internal/identity"
	"github.com/roost-sched/roost/internal/limits"
	"github.com/roost-sched/roost/internal/statedir"
	"github.com/roost-sched/roost/internal/version"
	"github.com/roost-sched/roost/negotiator"
	"github.com/roost-sched/roost/negotiator/decide"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
	"github.com/roost-sched/roost/schedd"
	"github.com/roost-sched/roost/startd"
)

// startPatience is far longer than replaying the longest log takes.
const startPatience = time.Minute

// Options says how to run a pool.
type Options struct {
	// Dir is the state directory, absolute.
	Dir string
	// Adjust changes the remembered settings by the flags that were given.
	Adjust func(*Settings)
	Log    *slog.Logger
	// Ready is called once a job could start.
	Ready func(Started)
}

// Started describes a pool that has come up.
type Started struct {
	Pid      int
	Machine  *roostv1.Machine
	Warnings []string
}

// Run runs the pool until ctx ends. Its jobs keep running after that.
func Run(ctx context.Context, o Options) (err error) {
	if err := statedir.Prepare(o.Dir); err != nil {
		return err
	}
	lock, err := statedir.TryLock(o.Dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := statedir.CheckFormat(o.Dir); err != nil {
		return err
	}
	operator := schedd.Operator()
	boot := decide.Boot{Timezone: localZone(), User: operator.Name}
	settings, warnings, err := o.settle(&boot)
	if err != nil {
		return err
	}
	o.Log.Info("starting", "version", version.String(), "state", o.Dir, "node", settings.Name)
	// The working directory that it was started in should be free to unmount.
	if err := os.Chdir("/"); err != nil {
		return err
	}

	n, err := negotiator.Open(negotiator.Config{Dir: statedir.Negotiator(o.Dir), Name: settings.Name, Boot: boot, Log: o.Log.With("role", "negotiator")})
	if misnamed, ok := errors.AsType[*negotiator.NameError](err); ok {
		return fmt.Errorf("%s is damaged (%w): put that name back", statedir.Settings(o.Dir), misnamed)
	} else if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, n.Close()) }()
	conn, err := connect(n.Server())
	if err != nil {
		return err
	}
	defer conn.Close()
	node, err := startd.New(ctx, startd.Config{
		Dir: statedir.Node(o.Dir), Name: settings.Name, CPUs: settings.CPUs, MemoryMiB: settings.MemoryMiB,
		FakeGPUs: settings.FakeGPUs, Labels: settings.Labels, Log: o.Log.With("role", "startd"),
	})
	if err != nil {
		return err
	}
	defer node.Close()
	socket, err := listen(o.Dir)
	if err != nil {
		return err
	}
	defer socket.Close()
	if err := settings.save(o.Dir); err != nil {
		return fmt.Errorf("cannot remember the flags: %w", err)
	}
	// Roost itself goes by the lock, and a pool must come up on a full disk so that jobs can be removed.
	_ = os.Remove(statedir.Pid(o.Dir))
	if err := statedir.WriteFile(statedir.Pid(o.Dir), fmt.Appendln(nil, os.Getpid())); err != nil {
		warnings = append(warnings, fmt.Sprintf("there is no pid file: %v", err))
	}
	defer os.Remove(statedir.Pid(o.Dir))

	roles, ctx := errgroup.WithContext(ctx)
	roles.Go(func() error { return node.Run(ctx, conn) })
	roles.Go(func() error {
		return schedd.Serve(ctx, schedd.Config{
			Negotiator: conn, HooksDir: statedir.Hooks(o.Dir), HooksCursor: statedir.HooksCursor(o.Dir), Log: o.Log.With("role", "schedd"),
		}, socket)
	})
	roles.Go(func() error {
		pool, err := awaitNode(identity.Attach(ctx, operator), roostv1.NewRoostServiceClient(conn))
		if ctx.Err() != nil {
			return nil //nolint:nilerr // it was told to stop, or another role has failed and says why
		} else if err != nil {
			return fmt.Errorf("the pool did not come up: %w", err)
		}
		o.Log.Info("ready", "socket", statedir.Socket(o.Dir))
		o.Ready(Started{os.Getpid(), pool.Nodes[0].Machine, append(warnings, pool.Warnings...)})
		return nil
	})
	err = roles.Wait()
	o.Log.Info("stopping; running jobs keep running")
	return err
}

// connect serves the negotiator in memory, and returns the way to it.
func connect(server *grpc.Server) (*grpc.ClientConn, error) {
	const buffer = 256 << 10
	listener := bufconn.Listen(buffer)
	go func() { _ = server.Serve(listener) }() // it ends only when the negotiator is closed
	return grpc.NewClient("passthrough:negotiator",
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithIdleTimeout(0),
		grpc.WithStaticStreamWindowSize(limits.StreamWindow), grpc.WithStaticConnWindowSize(4*limits.StreamWindow),
		// A reply may hold a whole request, and more.
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(2*limits.RequestBytes)),
	)
}

// listen replaces any socket that a killed daemon left: the lock shows that nobody serves it.
func listen(dir string) (net.Listener, error) {
	path := statedir.Socket(dir)
	if err := os.Remove(path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	socket, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	// The kernel names each caller, so the directory alone decides who may connect.
	if err := os.Chmod(path, 0o666); err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return socket, nil
}

// awaitNode returns the pool's status once the negotiator leads and the node has connected.
func awaitNode(ctx context.Context, pool roostv1.RoostServiceClient) (*roostv1.GetStatusResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	for {
		reply, err := pool.GetStatus(ctx, &roostv1.GetStatusRequest{})
		if err == nil && len(reply.Nodes) > 0 && reply.Nodes[0].State == roostv1.NodeState_NODE_STATE_READY {
			return reply, nil
		}
		if ctx.Err() != nil || status.Code(err) == codes.DeadlineExceeded {
			return nil, fmt.Errorf("its node had not joined a leader after %s; its log may say why", startPatience)
		}
		if err != nil && status.Code(err) != codes.Unavailable {
			return nil, errors.New(status.Convert(err).Message())
		}
		time.Sleep(2 * time.Millisecond)
	}
}
