package negotiator

import (
	"context"
	"crypto/tls"
	"net"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/roost-sched/roost/internal/pki"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// raftTimeout bounds one exchange between negotiators, which may carry the largest request.
const raftTimeout = 10 * time.Second

// raftStreams lets only negotiators in good standing speak Raft, in either direction.
type raftStreams struct {
	net.Listener
	credentials *pki.Credentials
	address     raftAddress
	standing    func(pki.Identity) error
}

type raftAddress string

func (a raftAddress) Network() string { return "tcp" }
func (a raftAddress) String() string  { return string(a) }

func newTransport(c Config, m *machine, logger hclog.Logger) *raft.NetworkTransport {
	return raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: &raftStreams{c.Raft, c.Credentials, raftAddress(c.raftAddress()), m.standing},
		Logger: logger, MaxPool: 3, Timeout: raftTimeout, MsgpackUseNewTimeFormat: true,
	})
}

func (s *raftStreams) Addr() net.Addr { return s.address }

func (s *raftStreams) Accept() (net.Conn, error) {
	for {
		conn, err := s.Listener.Accept()
		if err != nil {
			return nil, err
		}
		who, _ := pki.Peer(conn.(*tls.Conn).ConnectionState())
		if who.Role == roostv1.Role_ROLE_NEGOTIATOR {
			return &raftConn{conn, who, s.standing}, nil
		}
		go conn.Close() // which writes, and so may wait
	}
}

// raftConn checks its peer at each read, since Raft keeps connections for longer than a member may last.
type raftConn struct {
	net.Conn
	who      pki.Identity
	standing func(pki.Identity) error
}

func (c *raftConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if refusal := c.standing(c.who); refusal != nil {
		return 0, refusal
	}
	return n, err
}

func (s *raftStreams) Dial(address raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return (&tls.Dialer{Config: s.credentials.Client(pki.RaftName, s.standing)}).DialContext(ctx, "tcp", string(address))
}
