package starter

import (
	"context"
	"fmt"
	"net"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
	"github.com/roost-sched/roost/startd/internal/proc"
)

// forward joins the user to a port on the node's loopback. Jobs share the node's network, so it
// insists that the listener is the job owner's: otherwise a browser could hand a notebook's token
// to whoever had taken the port first, and a user could reach services as the starter's user.
func (c *channel) forward(a *attempt, port int) error {
	address, ok := proc.Listener(port, a.uid)
	if !ok {
		return fmt.Errorf("no process of %s listens on port %d of the node's loopback", a.name.GetOwner(), port)
	}
	conn, err := new(net.Dialer).DialContext(c.ctx, "tcp", address.String())
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(a.presence.gone, func() { _ = conn.Close() })()
	defer context.AfterFunc(c.ctx, func() { _ = conn.Close() })()
	inputEnded, endInput := context.WithCancel(a.presence.gone)
	defer endInput()
	err = c.open(func(m *roostv1.OpenChannelRequest) {
		if m.GetEndInput() {
			_ = conn.(*net.TCPConn).CloseWrite()
			endInput()
		} else if _, err := conn.Write(m.GetInput()); err != nil {
			endInput()
		}
	})
	if err != nil {
		return err
	}
	if err := c.copyFrom(conn, asStdout); err != nil {
		return err
	}
	if c.send(&roostv1.OpenChannelResponse{EndOutput: true}) == nil {
		select {
		case <-inputEnded.Done():
		case <-c.ctx.Done():
		}
	}
	return c.ctx.Err()
}
