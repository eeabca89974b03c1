package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/roost-sched/roost/client"
	"github.com/roost-sched/roost/internal/statedir"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// host is one machine of the cluster.
type host struct {
	name, address, state string
	roost                string
	flags                []string // of its first start
	log                  *os.File
	// pool is the way to its schedd, if it has one.
	pool *client.Client
	// busy is held by the fault that has its processes. One at a time keeps its startd and its starter
	// from being down together, which no lease covers.
	busy sync.Mutex
	// full is set while a fault has its disk.
	full atomic.Bool

	mu     sync.Mutex
	daemon *daemon
}

type daemon struct {
	*os.Process
	gone chan struct{}
}

func newHost(o options, name string, number int) (h *host, err error) {
	h = &host{name: name, state: "/run/" + name, roost: o.roost}
	if h.address, err = plugIn(name, number); err != nil {
		return nil, err
	}
	if h.log, err = os.OpenFile(filepath.Join(o.dir, name+".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644); err != nil {
		return nil, err
	}
	return h, h.mountDisk()
}

func (h *host) namespace() string { return "/run/netns/" + h.name }

// start runs `roost up`, or `roost join`, and does not wait for it to be ready.
func (h *host) start(args ...string) error {
	cmd := exec.Command("nsenter", slices.Concat([]string{"--net=" + h.namespace(), h.roost}, args,
		[]string{"--state", h.state, "--log-level", "debug"})...)
	cmd.Stdout, cmd.Stderr = h.log, h.log
	if err := cmd.Start(); err != nil {
		return err
	}
	d := &daemon{cmd.Process, make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		fmt.Fprintln(h.log, "chaos: the daemon has ended:", cmd.ProcessState)
		close(d.gone)
	}()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.daemon = d
	return nil
}

func (h *host) join(ctx context.Context, through *host, role roostv1.Role) error {
	reply, err := through.pool.Invite(ctx, &roostv1.InviteRequest{Role: role})
	if err != nil {
		return err
	}
	return h.start(append([]string{"join", reply.Invitation}, h.flags...)...)
}

func (h *host) current() *daemon {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.daemon
}

func (d *daemon) ended() bool {
	select {
	case <-d.gone:
		return true
	default:
		return false
	}
}

func (h *host) kill() {
	d := h.current()
	_ = d.Signal(syscall.SIGKILL) // it may have ended by itself
	<-d.gone
}

func (h *host) dial(ctx context.Context) error {
	return poll(ctx, "the schedd of "+h.name, func() bool {
		h.pool, _ = client.Dial(ctx, "unix:"+statedir.Socket(h.state))
		return h.pool != nil
	})
}

// starter returns the id of the host's starter, or 0.
func (h *host) starter(all []process) int {
	ours, _ := os.Stat(h.namespace())
	for _, p := range all {
		// A job bears its starter's name until its exec.
		if p.name != "roost-starter" || slices.ContainsFunc(all, func(q process) bool { return q.pid == p.parent && q.name == p.name }) {
			continue
		}
		if theirs, err := os.Stat(fmt.Sprintf("/proc/%d/ns/net", p.pid)); err == nil && os.SameFile(ours, theirs) {
			return p.pid
		}
	}
	return 0
}
