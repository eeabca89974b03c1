package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/roost-sched/roost/client"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// handOver has the leadership move, whichever negotiator has it by then.
func (in *injector) handOver(ctx context.Context, h *host) error {
	return poll(ctx, "a handover", func() bool {
		_, err := h.pool.HandOver(ctx, &roostv1.HandOverRequest{})
		return err == nil
	})
}

// replace removes a member that is still running. Healing empties its disk and joins it again, under
// whatever faults follow.
func (in *injector) replace(ctx context.Context, h *host) (heal func() error, err error) {
	through, role := in.negotiators[0], roostv1.Role_ROLE_STARTD
	if slices.Contains(in.negotiators, h) {
		role = roostv1.Role_ROLE_NEGOTIATOR
	}
	remove := func() error {
		var last error
		err := poll(ctx, "the removal of "+h.name, func() bool {
			_, last = through.pool.RemoveMember(ctx, &roostv1.RemoveMemberRequest{Name: h.name, Force: true})
			return last == nil || status.Code(last) == codes.NotFound
		})
		if err != nil {
			return errors.Join(err, last)
		}
		return nil
	}
	// A join can fail for want of a leader, or because the node's old jobs are not requeued yet.
	rejoin := func() error {
		h.kill()
		err := poll(ctx, "the old jobs of "+h.name+" to end", func() bool { return h.starter(processes()) == 0 })
		if err = errors.Join(err, remove(), syscall.Unmount(h.state, syscall.MNT_DETACH), h.mountDisk()); err != nil {
			return err
		}
		return poll(ctx, "an invitation", func() bool { return h.join(ctx, through, role) == nil })
	}
	return func() error {
		failure := rejoin()
		err := poll(ctx, h.name+" to be a member again", func() bool {
			if failure == nil && h.current().ended() {
				failure = rejoin()
			}
			return failure != nil || serves(ctx, through.pool, h.name, role)
		})
		if err = errors.Join(err, failure); err != nil {
			return fmt.Errorf("replacing %s: %w", h.name, err)
		}
		return nil
	}, remove()
}

// serves reports whether a negotiator votes, or a startd has connected.
func serves(ctx context.Context, pool *client.Client, name string, role roostv1.Role) bool {
	if role == roostv1.Role_ROLE_NEGOTIATOR {
		list, _ := pool.ListMembers(ctx, &roostv1.ListMembersRequest{}) // an error lists nobody
		return slices.ContainsFunc(list.GetMembers(), func(m *roostv1.Member) bool { return m.Name == name && m.Voter })
	}
	list, _ := pool.GetStatus(ctx, &roostv1.GetStatusRequest{})
	return slices.ContainsFunc(list.GetNodes(), func(n *roostv1.Node) bool { return n.Machine.Name == name })
}
