package negotiator

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/roost-sched/roost/internal/admission"
	"github.com/roost-sched/roost/internal/streams"
	"github.com/roost-sched/roost/negotiator/decide"
	"github.com/roost-sched/roost/negotiator/state"
	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// StartSession is never independent of other decisions, since a user's sessions are counted.
func (u *users) StartSession(ctx context.Context, req *roostv1.StartSessionRequest) (*roostv1.StartSessionResponse, error) {
	out, err := u.submit(ctx, admission.AsSubmission(req), roostv1.JobClass_JOB_CLASS_INTERACTIVE, false)
	if err != nil {
		return nil, err
	}
	return &roostv1.StartSessionResponse{Cluster: out.Receipt.Number, Warnings: out.warnings}, nil
}

// OpenChannel joins the caller to a stream that the job's node opens for the purpose.
func (u *users) OpenChannel(user roostv1.RoostService_OpenChannelServer) error {
	ctx := user.Context()
	caller, err := u.reader(ctx)
	if err != nil {
		return err
	}
	first, err := user.Recv()
	if err != nil {
		return err
	}
	for {
		sub, b, changed, err := u.awaitTarget(ctx, caller, first.GetTarget())
		if err != nil {
			return err
		}
		if sub.Owner != caller.Name {
			action := fmt.Sprintf("open a channel into job %s of %s", state.JobID(b), sub.Owner)
			if err := u.audit(ctx, action, func(*decide.Decision, *roostv1.Caller) error { return nil }); err != nil {
				return err
			}
		}
		if err := u.join(user, first.GetTarget(), sub, b); !errors.Is(err, errNoTerminal) {
			return err
		}
		if state.Ended(b) {
			return user.Send(&roostv1.OpenChannelResponse{Done: true})
		}
		// An attempt that failed to launch through the node's fault is followed by another.
		if !await(ctx, changed) {
			return ctx.Err()
		}
	}
}

// errNoTerminal means that an attempt is over and left nothing to show. Nothing has been relayed.
var errNoTerminal = errors.New("the attempt has no terminal")

// join relays a channel to a job's latest attempt.
func (u *users) join(user roostv1.RoostService_OpenChannelServer, target *roostv1.ChannelTarget, sub *state.Submission, b *logv1.Block) error {
	a := b.Status.Attempt
	if a == nil {
		return errNoTerminal
	}
	order := &nodev1.OpenChannel{Target: target, Start: &nodev1.Start{Attempt: attemptOf(sub, b)}}
	if target.GetExec() != nil {
		u.read(func(s *state.State) { order.Start = startOrder(s, sub, b, state.FirstRank(a)) })
	}
	var sent atomic.Uint64
	defer func() {
		if t, err := u.lead(); err == nil && user.Context().Err() != nil {
			t.link(a.Node).order(func() *nodev1.ConnectResponse {
				return &nodev1.ConnectResponse{Message: &nodev1.ConnectResponse_CloseChannel{CloseChannel: sent.Load()}}
			})
		}
	}()
	build := func(token uint64) *nodev1.ConnectResponse {
		order.Token = token
		sent.Store(token)
		return &nodev1.ConnectResponse{Message: &nodev1.ConnectResponse_OpenChannel{OpenChannel: order}}
	}
	return u.channels.relay(user.Context(), u.Negotiator, a.Node, build, func(node nodev1.NodeService_ChannelServer) error {
		for open := false; ; open = true {
			m, err := node.Recv()
			switch {
			case err != nil:
				return status.Errorf(codes.Unavailable, "the connection to node %s broke", a.Node)
			case m.GetOutput() == nil:
				return status.Error(codes.FailedPrecondition, m.GetError())
			case !open && m.GetOutput().Done:
				return errNoTerminal
			case !open:
				go func() {
					// Whatever ends this direction early also ends the other.
					_ = streams.Copy(func(m *roostv1.OpenChannelRequest) error { return node.Send(&nodev1.ChannelResponse{Input: m}) }, user.Recv)
				}()
			}
			if err := user.Send(m.GetOutput()); err != nil || m.GetOutput().Done {
				return err
			}
		}
	})
}

// awaitTarget returns the job that a channel is for, and the signal of its next change. An attachment
// waits for its session to start, and one that resumes is owed the last output of one that has ended.
func (n *Negotiator) awaitTarget(ctx context.Context, caller *roostv1.Caller, target *roostv1.ChannelTarget) (*state.Submission, *logv1.Block, <-chan struct{}, error) {
	attach := target.GetAttach()
	for {
		sub, b, changed, err := n.privateJob(caller, target.Job)
		switch {
		case err != nil:
			return nil, nil, nil, err
		case attach != nil && sub.Class != roostv1.JobClass_JOB_CLASS_INTERACTIVE:
			return nil, nil, nil, status.Errorf(codes.FailedPrecondition, "job %s is not a session and has no terminal; roost exec %[1]s opens a shell inside it", state.JobID(b))
		case state.Running(b), state.Ended(b) && attach != nil && attach.Offset != nil:
			return sub, b, changed, nil
		case state.Ended(b):
			return nil, nil, nil, status.Errorf(codes.FailedPrecondition, "job %s has ended (see roost show %[1]s)", state.JobID(b))
		case attach == nil:
			return nil, nil, nil, status.Errorf(codes.FailedPrecondition, "job %s is not running (see roost why %[1]s)", state.JobID(b))
		case !await(ctx, changed):
			return nil, nil, nil, ctx.Err()
		}
	}
}

// Channel is a node's answer to an OpenChannel order.
func (n *nodes) Channel(stream nodev1.NodeService_ChannelServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	return n.channels.arrive(stream.Context(), first.GetToken(), stream)
}
