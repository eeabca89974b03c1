package negotiator

import (
	"context"
	"fmt"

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
	target := first.GetTarget()
	sub, b, err := u.awaitTarget(ctx, caller, target)
	if err != nil {
		return err
	}
	if sub.Owner != caller.Name {
		action := fmt.Sprintf("open a channel into job %s of %s", state.JobID(b), sub.Owner)
		if err := u.audit(ctx, action, func(*decide.Decision, *roostv1.Caller) error { return nil }); err != nil {
			return err
		}
	}
	a := b.Status.Attempt
	if a == nil {
		return user.Send(&roostv1.OpenChannelResponse{Done: true}) // a session that ended without having run
	}
	order := &nodev1.OpenChannel{Target: target, Start: &nodev1.Start{Attempt: attemptOf(sub, b)}}
	if target.GetExec() != nil {
		u.read(func(s *state.State) { order.Start = startOrder(s, sub, b) })
	}
	build := func(token uint64) *nodev1.ConnectResponse {
		order.Token = token
		return &nodev1.ConnectResponse{Message: &nodev1.ConnectResponse_OpenChannel{OpenChannel: order}}
	}
	return u.channels.relay(ctx, u.Negotiator, a.Node, build, func(node nodev1.NodeService_ChannelServer) error {
		go func() {
			// Whatever ends this direction early also ends the other.
			_ = streams.Copy(func(m *roostv1.OpenChannelRequest) error { return node.Send(&nodev1.ChannelResponse{Input: m}) }, user.Recv)
		}()
		for {
			m, err := node.Recv()
			if err != nil {
				return status.Errorf(codes.Unavailable, "the connection to node %s broke", a.Node)
			}
			if m.GetOutput() == nil {
				return status.Error(codes.FailedPrecondition, m.GetError())
			}
			if err := user.Send(m.GetOutput()); err != nil || m.GetOutput().Done {
				return err
			}
		}
	})
}

// awaitTarget returns the job that a channel is for. An attachment waits for its session to start,
// and one that resumes is owed the last output of a session that has ended.
func (n *Negotiator) awaitTarget(ctx context.Context, caller *roostv1.Caller, target *roostv1.ChannelTarget) (*state.Submission, *logv1.Block, error) {
	attach := target.GetAttach()
	for {
		sub, b, changed, err := n.privateJob(caller, target.Job)
		switch {
		case err != nil:
			return nil, nil, err
		case attach != nil && sub.Class != roostv1.JobClass_JOB_CLASS_INTERACTIVE:
			return nil, nil, status.Errorf(codes.FailedPrecondition, "job %s is not a session and has no terminal; roost exec %[1]s opens a shell inside it", state.JobID(b))
		case state.Running(b), state.Ended(b) && attach != nil && attach.Offset != nil:
			return sub, b, nil
		case state.Ended(b):
			return nil, nil, status.Errorf(codes.FailedPrecondition, "job %s has ended (see roost show %[1]s)", state.JobID(b))
		case attach == nil:
			return nil, nil, status.Errorf(codes.FailedPrecondition, "job %s is not running (see roost why %[1]s)", state.JobID(b))
		case !await(ctx, changed):
			return nil, nil, ctx.Err()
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
