package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

type portPair struct{ local, remote uint32 }

func parsePorts(s string) (p portPair, err error) {
	const lastPort = 65535
	local, remote, both := strings.Cut(s, ":")
	if !both {
		remote = local
	}
	var localErr, remoteErr error
	p.local, localErr = between(0, lastPort)(local)
	p.remote, remoteErr = between(1, lastPort)(remote)
	if localErr != nil || remoteErr != nil {
		return p, fmt.Errorf("%q is not a port, or two as LOCAL:REMOTE, from 1 to %d", s, lastPort)
	}
	return p, nil
}

// tunnels are local ports that lead to a job.
type tunnels struct {
	g   *globals
	all []tunnel
}

// tunnel has no listener where the job's port is a local one already.
type tunnel struct {
	listener net.Listener
	remote   uint32
}

func loopback(port uint32) string { return fmt.Sprint("127.0.0.1:", port) }

func (t tunnel) address() string {
	if t.listener == nil {
		return loopback(t.remote)
	}
	return t.listener.Addr().String()
}

// listen binds the local ports, on loopback only.
func (g *globals) listen(ctx context.Context, ports []portPair) (*tunnels, error) {
	ts := &tunnels{g: g}
	for _, pair := range ports {
		t := tunnel{remote: pair.remote}
		// On the node itself, listening on the job's own port would take it from the job.
		if pair.local != pair.remote || !g.onNode(ctx) {
			var err error
			if t.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", loopback(pair.local)); err != nil {
				ts.close()
				return nil, fmt.Errorf("cannot forward from local port %d (%w); choose another, or any free one with 0:%d", pair.local, err, pair.remote)
			}
		}
		ts.all = append(ts.all, t)
	}
	return ts, nil
}

// onNode reports whether jobs run on this very machine.
func (g *globals) onNode(ctx context.Context) bool {
	host, _ := os.Hostname()
	pool, err := g.connect(ctx)
	if err != nil {
		return false
	}
	status, _ := pool.GetStatus(ctx, &roostv1.GetStatusRequest{})
	return slices.ContainsFunc(status.GetNodes(), func(n *roostv1.Node) bool { return n.GetMachine().GetName() == host })
}

func (ts *tunnels) close() {
	for _, t := range ts.all {
		if t.listener != nil {
			_ = t.listener.Close()
		}
	}
}

// serve says where each port is, and passes connections on until close.
func (ts *tunnels) serve(ctx context.Context, job *roostv1.JobRef, say func(string)) {
	for _, t := range ts.all {
		if t.listener == nil {
			say(fmt.Sprintf("the job runs on this machine, so its port is %s itself", t.address()))
			continue
		}
		say(fmt.Sprintf("forwarding %s to port %d of the job", t.address(), t.remote))
		go ts.accept(ctx, t, job, say)
	}
}

func (ts *tunnels) accept(ctx context.Context, t tunnel, job *roostv1.JobRef, say func(string)) {
	var complaint atomic.Value // a browser tries many times, and one line says it all
	for {
		conn, err := t.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(reconnectEvery) // out of descriptors, for now
			continue
		}
		go func() {
			err := ts.pass(ctx, conn.(*net.TCPConn), &roostv1.ChannelTarget{Job: job, Kind: &roostv1.ChannelTarget_Port{Port: t.remote}})
			if err == nil {
				complaint.Store("")
			} else if ctx.Err() == nil && complaint.Swap(err.Error()) != err.Error() {
				say("cannot forward a connection: " + err.Error())
			}
		}()
	}
}

// pass carries one connection. Its error is why that could not be opened.
func (ts *tunnels) pass(ctx context.Context, conn *net.TCPConn, target *roostv1.ChannelTarget) error {
	defer conn.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	input := make(chan *roostv1.OpenChannelRequest)
	c, first, err := ts.g.openChannel(ctx, target, input)
	if err != nil {
		return err
	}
	go pipeInput(ctx, conn, input)
	// Until the job's side has ended cleanly, any close is a reset, even that of this process's exit.
	// So a broken transfer never passes for a whole one, and the reset is all there is to say of it.
	_ = conn.SetLinger(0)
	_, _ = c.drain(first, func(m *roostv1.OpenChannelResponse) (err error) {
		if m.GetEndOutput() {
			return errors.Join(conn.SetLinger(-1), conn.CloseWrite())
		} else if len(m.GetStdout()) > 0 {
			_, err = conn.Write(m.GetStdout())
		}
		return err
	})
	return nil
}
