package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/internal/login"
	"github.com/roost-sched/roost/internal/ticket"
)

// Option changes how [Dial] reaches a pool.
type Option func(*settings)

type settings struct{ token *string }

// WithToken gives the text that `roost token issue` prints. Dial then ignores the environment and
// the stored login, and takes an empty addr to mean the token's own addresses.
func WithToken(text string) Option { return func(s *settings) { s.token = &text } }

// find settles which pool is meant, and returns a first connection to it.
func (c *Client) find(ctx context.Context, addr string, options []Option) (net.Conn, error) {
	var s settings
	for _, set := range options {
		set(&s)
	}
	if s.token != nil {
		return c.findRemote(ctx, addr, *s.token, "")
	}
	addr, token := cmp.Or(addr, os.Getenv("ROOST_ADDR")), os.Getenv("ROOST_TOKEN")
	switch {
	case token != "" && (addr == "" || isRemote(addr)):
		return c.findRemote(ctx, addr, token, "$ROOST_TOKEN: ")
	case isRemote(addr):
		if _, err := splitAddresses(addr); err != nil {
			return nil, err
		}
		return c.findLogin(ctx, addr, fmt.Errorf(
			"the pool at %s needs a token: get one with `roost token issue` on one of its machines, then run `roost login` or set ROOST_TOKEN", addr))
	}
	sockets, err := socketsFor(addr)
	if err != nil {
		return nil, err
	}
	var first net.Conn
	if first, c.socket, err = dialFirst(ctx, sockets); addr == "" && errors.Is(err, ErrNoPool) {
		return c.findLogin(ctx, "", fmt.Errorf("%w\nFor a pool on other machines, see `roost login`", err))
	}
	return first, err
}

// findLogin uses the stored login, and fails with otherwise if there is none.
func (c *Client) findLogin(ctx context.Context, addr string, otherwise error) (net.Conn, error) {
	stored, err := login.Load()
	switch {
	case errors.Is(err, login.ErrNone):
		return nil, otherwise
	case err != nil:
		return nil, err
	}
	return c.findRemote(ctx, cmp.Or(addr, stored.Addr), stored.Token, "the stored login: ")
}

// findRemote puts source before a complaint about the token, to say where that came from.
func (c *Client) findRemote(ctx context.Context, addr, token, source string) (net.Conn, error) {
	t, err := ticket.Token.Parse(token)
	if err != nil {
		return nil, fmt.Errorf("%s%w", source, err)
	}
	addresses, err := splitAddresses(cmp.Or(addr, strings.Join(t.GetAddresses(), ",")))
	if err != nil {
		return nil, err
	}
	c.remote = newRemote(addresses, t)
	return c.remote.connect(ctx)
}

func isRemote(addr string) bool {
	return strings.Contains(addr, ":") && !strings.HasPrefix(addr, "unix:")
}

func splitAddresses(list string) ([]string, error) {
	var addresses []string
	for address := range strings.SplitSeq(list, ",") {
		address = strings.TrimSpace(address)
		host, port, _ := net.SplitHostPort(address)
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || host == "" {
			return nil, fmt.Errorf("%q is not an address to use a token at: write HOST:PORT[,HOST:PORT...]", address)
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

// LocalSocket returns the socket of the user's own pool or else the system's, or "" if neither runs.
func LocalSocket(ctx context.Context) string {
	sockets, _ := socketsFor("")
	conn, socket, err := dialFirst(ctx, sockets)
	if err == nil {
		_ = conn.Close()
	}
	return socket
}
