package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"github.com/roost-sched/roost/internal/pki"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

const (
	// stagger is the head start that an address has over the next.
	stagger = 150 * time.Millisecond
	// handshakePatience is how long one address may take to prove itself.
	handshakePatience = 5 * time.Second
	// A connection that has been silent for pingAfter, the least that gRPC allows, is given up
	// unless it answers within pingPatience.
	pingAfter    = 10 * time.Second
	pingPatience = 3 * time.Second
)

// remote is the way to a pool over the network. Any of its addresses serves any call.
type remote struct {
	addresses []string
	config    *tls.Config
	secret    string
	// current is the newest connection, which may have been closed.
	current atomic.Pointer[link]
	lost    atomic.Uint64
	// failure is why the last try at connecting failed, or nil if it did not.
	failure atomic.Pointer[unreachable]
}

// link is a connection to the address with that index.
type link struct {
	*tls.Conn
	remote *remote
	index  int
	opened time.Time
	closed atomic.Bool
}

func (l *link) Close() error {
	if !l.closed.Swap(true) {
		l.remote.lost.Add(1)
	}
	// TLS would first say goodbye, and wait for seconds on a peer that takes nothing.
	return l.NetConn().Close()
}

func newRemote(addresses []string, t *roostv1.Ticket) *remote {
	config := pki.Pinned(t.GetPin(), pki.UsersName, roostv1.Role_ROLE_NEGOTIATOR, roostv1.Role_ROLE_SCHEDD)
	config.NextProtos = []string{"h2"}
	return &remote{addresses: addresses, config: config, secret: t.GetSecret()}
}

// dialOptions override those for a local pool, which has a nil remote.
func (r *remote) dialOptions() []grpc.DialOption {
	if r == nil {
		return nil
	}
	return []grpc.DialOption{
		grpc.WithAuthority(pki.UsersName),
		grpc.WithTransportCredentials(secured{credentials.NewTLS(r.config)}),
		grpc.WithPerRPCCredentials(bearer(r.secret)),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingAfter, Timeout: pingPatience}),
	}
}

// connect returns the first connection to finish its handshake: the kernel still accepts
// connections for a daemon that is frozen. The address that was used last is tried last.
func (r *remote) connect(ctx context.Context) (net.Conn, error) {
	race, cancel := context.WithCancel(ctx)
	defer cancel()
	first := 0
	if last := r.current.Load(); last != nil {
		first = last.index + 1
	}
	type result struct {
		index int
		conn  net.Conn
		err   error
	}
	results := make(chan result)
	try := func(index int) {
		dialer := tls.Dialer{Config: r.config, NetDialer: &net.Dialer{Timeout: handshakePatience}}
		conn, err := dialer.DialContext(race, "tcp", r.addresses[index])
		select {
		case results <- result{index, conn, err}:
		case <-race.Done():
			if err == nil {
				_ = conn.Close()
			}
		}
	}
	count := len(r.addresses)
	failure := &unreachable{r.addresses, make([]error, count)}
	for started, failed := 0, 0; failed < count; {
		var next <-chan time.Time
		if started < count {
			go try((first + started) % count)
			started, next = started+1, time.After(stagger)
		}
		select {
		case <-next:
		case <-ctx.Done():
			return nil, errorFrom(status.FromContextError(ctx.Err()))
		case got := <-results:
			if got.err == nil {
				l := &link{Conn: got.conn.(*tls.Conn), remote: r, index: got.index, opened: time.Now()}
				r.current.Store(l)
				r.failure.Store(nil)
				return l, nil
			}
			failed, failure.causes[got.index] = failed+1, got.err
		}
	}
	r.failure.Store(failure)
	return nil, failure
}

// link returns the connection in use, or nil if there is none or the pool is local.
func (r *remote) link() *link {
	if r != nil {
		if l := r.current.Load(); l != nil && !l.closed.Load() {
			return l
		}
	}
	return nil
}

// losses counts the connections that have ended. For a local pool it is always 0.
func (r *remote) losses() uint64 {
	if r == nil {
		return 0
	}
	return r.lost.Load()
}

// moveOn drops a connection that has served only an outage for too long, if there is another
// address: its schedd may be cut off from a leader that the others reach.
func (r *remote) moveOn(outage time.Time, tooLong time.Duration) {
	if l := r.link(); l != nil && len(r.addresses) > 1 && min(time.Since(outage), time.Since(l.opened)) >= tooLong {
		_ = l.Close()
	}
}

// explain says why the pool is unavailable, given what the last call was told.
func (r *remote) explain(last *status.Status) string {
	if failure := r.failure.Load(); failure != nil {
		return failure.Error()
	}
	return last.Message()
}

// unreachable has a cause for each address.
type unreachable struct {
	addresses []string
	causes    []error
}

func untrusted(err error) bool { return errors.Is(err, pki.ErrUntrusted) }

func (u *unreachable) Is(target error) bool {
	return target == ErrNoPool && !slices.ContainsFunc(u.causes, untrusted)
}

func (u *unreachable) Error() string {
	lines := []string{"no address of the pool answers"}
	if slices.ContainsFunc(u.causes, untrusted) {
		lines[0] = "the pool that answers is not the one that issued the token, which was not sent"
	}
	for i, cause := range u.causes {
		if op, ok := errors.AsType[*net.OpError](cause); ok && op.Op == "dial" {
			cause = op.Err
		}
		if late, ok := errors.AsType[net.Error](cause); ok && late.Timeout() {
			cause = errors.New("no answer in time")
		}
		lines = append(lines, fmt.Sprintf("%s: %v", u.addresses[i], cause))
	}
	return strings.Join(lines, "\n")
}

// secured tells gRPC of the handshake that connect has already made.
type secured struct {
	credentials.TransportCredentials
}

func (secured) ClientHandshake(_ context.Context, _ string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return conn, credentials.TLSInfo{
		State:          conn.(*link).ConnectionState(),
		CommonAuthInfo: credentials.CommonAuthInfo{SecurityLevel: credentials.PrivacyAndIntegrity},
	}, nil
}

func (s secured) Clone() credentials.TransportCredentials { return s }

// bearer sends a token's secret with each call.
type bearer string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

func (bearer) RequireTransportSecurity() bool { return true }
