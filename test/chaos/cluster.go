package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

const (
	negotiators, startds = 3, 4
	gpusPerNode          = 4
	lease, grace         = 3 * time.Second, time.Second
	// margin is as docs/nodes.md gives it.
	margin = 3*time.Second + lease/20
)

// cluster is the hosts. The first negotiator runs jobs too, as a box that has grown does.
type cluster struct {
	negotiators, startds []*host
}

func (c *cluster) hosts() []*host { return slices.Concat(c.negotiators, c.startds) }
func (c *cluster) nodes() []*host { return slices.Concat(c.negotiators[:1], c.startds) }

func startCluster(ctx context.Context, o options) (*cluster, error) {
	policy := filepath.Join(o.dir, "policy.yaml")
	if err := os.WriteFile(policy, fmt.Appendf(nil, "lease: %s\nbatch: {grace: %s}\n", lease, grace), 0o644); err != nil {
		return nil, err
	}
	if err := route(); err != nil {
		return nil, err
	}
	c := &cluster{}
	for i := range negotiators + startds {
		name, role, group := fmt.Sprint("neg", i+1), roostv1.Role_ROLE_NEGOTIATOR, &c.negotiators
		if i >= negotiators {
			name, role, group = fmt.Sprint("node", i+1-negotiators), roostv1.Role_ROLE_STARTD, &c.startds
		}
		h, err := newHost(o, name, i+1)
		if err != nil {
			return nil, err
		}
		*group = append(*group, h)
		if h.flags = []string{"--name", name}; i < negotiators {
			h.flags = append(h.flags, "--listen", h.address+":7620")
		}
		if i == 0 || i >= negotiators {
			h.flags = append(h.flags, "--fake-gpus", fmt.Sprint(gpusPerNode), "--cpus", "16", "--allow-system-users")
		} else {
			h.flags = append(h.flags, "--no-jobs")
		}
		if i == 0 {
			err = h.start(append([]string{"up", "--policy", policy}, h.flags...)...)
		} else {
			err = h.join(ctx, c.negotiators[0], role)
		}
		if err == nil && i < negotiators {
			err = h.dial(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	return c, c.awaitWhole(ctx)
}

// awaitWhole waits until every negotiator votes and every node takes jobs.
func (c *cluster) awaitWhole(ctx context.Context) error {
	var missing []string
	err := poll(ctx, "the cluster to be whole", func() bool {
		missing = nil
		pool := c.negotiators[0].pool
		members, _ := pool.ListMembers(ctx, &roostv1.ListMembersRequest{}) // an error leaves all missing
		for _, h := range c.negotiators {
			if !slices.ContainsFunc(members.GetMembers(), func(m *roostv1.Member) bool { return m.Name == h.name && m.Voter && !m.Unreachable }) {
				missing = append(missing, h.name)
			}
		}
		status, _ := pool.GetStatus(ctx, &roostv1.GetStatusRequest{})
		for _, h := range c.nodes() {
			if !slices.ContainsFunc(status.GetNodes(), func(n *roostv1.Node) bool {
				return n.Machine.Name == h.name && n.State == roostv1.NodeState_NODE_STATE_READY
			}) {
				missing = append(missing, h.name)
			}
		}
		return len(missing) == 0
	})
	if err != nil {
		return fmt.Errorf("%w: it lacks %s", err, strings.Join(missing, ", "))
	}
	return nil
}

// leader returns the negotiator that has just confirmed its quorum, or nil. It asks them all, since any may be frozen.
func (c *cluster) leader(ctx context.Context) *host {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	answers := make(chan string, len(c.negotiators))
	for _, h := range c.negotiators {
		go func() {
			status, _ := h.pool.GetStatus(ctx, &roostv1.GetStatusRequest{})
			answers <- status.GetLeader()
		}()
	}
	for range c.negotiators {
		name := <-answers
		if i := slices.IndexFunc(c.negotiators, func(h *host) bool { return h.name == name }); i >= 0 {
			return c.negotiators[i]
		}
	}
	return nil
}

// resumeNodes does what an admin would for nodes that a full disk has had drained.
func (c *cluster) resumeNodes(ctx context.Context) (resumed int) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	pool := c.negotiators[0].pool
	status, _ := pool.GetStatus(ctx, &roostv1.GetStatusRequest{}) // the next call makes up for it
	for _, n := range status.GetNodes() {
		if n.State == roostv1.NodeState_NODE_STATE_DRAINED || n.State == roostv1.NodeState_NODE_STATE_DRAINING {
			if _, err := pool.DrainNode(ctx, &roostv1.DrainNodeRequest{Name: n.Machine.Name, Resume: true}); err == nil {
				resumed++
			}
		}
	}
	return resumed
}
