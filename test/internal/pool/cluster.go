package pool

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/test/internal/loopback"
)

// Found starts a pool that others can join, as the negotiator node1.
func (p *Pool) Found(flags ...string) *Pool {
	p.t.Helper()
	p.Host, p.Listen = "node1", loopback.NewAddress()
	p.Up(append(append(p.Flags(), "--name", p.Host, "--listen", p.Listen, "--allow-system-users"), flags...)...)
	return p
}

// Machine returns another machine beside p's, on which nothing runs yet. It has the same files,
// users and options, and a state directory of its own.
func (p *Pool) Machine(name string) *Pool {
	machine, operator := *p, *p.User
	machine.Host, machine.Listen, machine.State = name, loopback.NewAddress(), filepath.Join(p.Dir, name+".state")
	machine.User, operator.pool = &operator, &machine
	p.t.Cleanup(func() {
		defer machine.reportLogs()
		machine.downIfStarted()
	})
	return &machine
}

// Invite returns an invitation.
func (p *Pool) Invite(role string, flags ...string) string {
	p.t.Helper()
	return strings.TrimSpace(p.Run(append([]string{"invite", "--quiet", "--role", role}, flags...)...).Stdout)
}

// TryJoin runs `roost join --detach` on a machine.
func (p *Pool) TryJoin(invitation string, flags ...string) Result {
	p.t.Helper()
	return p.WithEnv(p.options.Env...).Try(append([]string{
		"join", invitation, "--detach", "--state", p.State, "--name", p.Host, "--memory", "64G", "--allow-system-users",
		"--cpus", strconv.Itoa(cmp.Or(p.options.CPUs, 16)), "--fake-gpus", strconv.Itoa(p.options.GPUs),
	}, flags...)...)
}

// Add joins a new machine to p's pool as a negotiator, schedd or startd, and returns it.
func (p *Pool) Add(role, name string, flags ...string) *Pool {
	p.t.Helper()
	machine := p.Machine(name)
	if role != "startd" {
		flags = append([]string{"--listen", machine.Listen}, flags...)
	}
	machine.TryJoin(p.Invite(role), flags...).Exits(0)
	return machine
}

// Member is a row of `roost negotiator list`.
type Member struct {
	Name, Role, State string
	Leader, Voter     bool
}

// Members returns the negotiators and schedds.
func (u *User) Members() (members []Member) {
	u.pool.t.Helper()
	u.JSON(&members, "negotiator", "list")
	return members
}

// AwaitVoters returns once n negotiators vote and can be reached.
func (u *User) AwaitVoters(n int) {
	u.pool.t.Helper()
	Eventually(u.pool.t, strconv.Itoa(n)+" negotiators to vote", func() bool {
		up := 0
		for _, m := range u.Members() {
			if m.State == "leader" || m.State == "follower" {
				up++
			}
		}
		return up == n
	})
}

// AwaitNode returns once a node is in this state.
func (u *User) AwaitNode(name, state string) {
	u.pool.t.Helper()
	Eventually(u.pool.t, name+" to be "+state, func() bool {
		for _, node := range u.Status().Nodes {
			if node.Name == name {
				return node.State == state
			}
		}
		return false
	})
}
