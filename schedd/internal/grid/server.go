package grid

import (
	"context"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	headerBytes   = 32 << 10
	headerTimeout = 10 * time.Second
	idleTimeout   = time.Minute
	// A request has patience to be read and answered in, and a file a second more for each leastRate
	// bytes that move. It is never silent for longer than patience.
	patience  = time.Minute
	leastRate = 16 << 10
	// maxConnections bounds what strangers can hold.
	maxConnections = 1024
)

func newServer(handler http.Handler, log *slog.Logger) *http.Server {
	c := &crowd{most: maxConnections, guests: map[net.Conn]*guest{}}
	return &http.Server{
		Handler: handler, MaxHeaderBytes: headerBytes, ConnContext: c.enter, ConnState: c.changed,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: patience, WriteTimeout: patience, IdleTimeout: idleTimeout,
		// Anyone can fail a handshake.
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
}

// crowd bounds the connections. Where there is no room, one that is serving nobody with a token makes
// way: the oldest from the address that has most of them. So slow strangers keep nobody out.
type crowd struct {
	most int

	mu     sync.Mutex
	guests map[net.Conn]*guest
}

type guest struct {
	crowd *crowd
	conn  net.Conn
	host  string
	// since is when it came, or last had a request with a good token. busy is set during one.
	since time.Time
	busy  bool
}

type guestKey struct{}

func (c *crowd) enter(ctx context.Context, conn net.Conn) context.Context {
	host, _, _ := net.SplitHostPort(conn.RemoteAddr().String())
	g := &guest{crowd: c, conn: conn, host: host, since: time.Now()}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.guests[conn] = g; len(c.guests) > c.most {
		out := c.leastWelcome().conn
		delete(c.guests, out)
		if secure, ok := out.(*tls.Conn); ok {
			out = secure.NetConn() // TLS would wait to say goodbye
		}
		_ = out.Close()
	}
	return context.WithValue(ctx, guestKey{}, g)
}

// leastWelcome always finds one, since the newest is not busy.
func (c *crowd) leastWelcome() (out *guest) {
	idle := map[string]int{}
	for _, g := range c.guests {
		if !g.busy {
			idle[g.host]++
		}
	}
	for _, g := range c.guests {
		if !g.busy && (out == nil || idle[g.host] > idle[out.host] || idle[g.host] == idle[out.host] && g.since.Before(out.since)) {
			out = g
		}
	}
	return out
}

func (c *crowd) changed(conn net.Conn, state http.ConnState) {
	if state == http.StateClosed {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.guests, conn)
	}
}

// shelter keeps a request's connection from making way, until the function that it returns is called.
func shelter(ctx context.Context) (leave func()) {
	g := ctx.Value(guestKey{}).(*guest)
	set := func(busy bool) {
		g.crowd.mu.Lock()
		defer g.crowd.mu.Unlock()
		g.busy, g.since = busy, time.Now()
	}
	set(true)
	return func() { set(false) }
}

// paced moves a request's deadlines on for as long as a file moves fast enough.
type paced struct {
	io.Reader
	control  *http.ResponseController
	deadline time.Time
}

func pace(w http.ResponseWriter, r io.Reader) *paced {
	return &paced{r, http.NewResponseController(w), time.Now().Add(patience)}
}

func (p *paced) Read(b []byte) (int, error) {
	n, err := p.Reader.Read(b)
	p.deadline = p.deadline.Add(time.Duration(n) * time.Second / leastRate)
	if most := time.Now().Add(patience); p.deadline.After(most) {
		p.deadline = most
	}
	// These fail only on a closed connection, as the next read or write will.
	_, _ = p.control.SetReadDeadline(p.deadline), p.control.SetWriteDeadline(p.deadline)
	return n, err
}
