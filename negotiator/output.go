package negotiator

import (
	"path/filepath"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/roost-sched/roost/internal/ids"
	"github.com/roost-sched/roost/internal/units"
	"github.com/roost-sched/roost/negotiator/decide"
	"github.com/roost-sched/roost/negotiator/state"
	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// ReadOutput asks the job's node for what each attempt wrote. To follow, it asks again whenever the job changes.
func (u *users) ReadOutput(req *roostv1.ReadOutputRequest, stream roostv1.RoostService_ReadOutputServer) error {
	ctx := stream.Context()
	caller, err := u.reader(ctx)
	if err != nil {
		return err
	}
	position := &roostv1.OutputPosition{
		Attempt: max(req.From.GetAttempt(), 1), StdoutOffset: req.From.GetStdoutOffset(), StderrOffset: req.From.GetStderrOffset(),
	}
	for {
		sub, b, changed, err := u.privateJob(caller, req.Job)
		if err != nil {
			return err
		}
		var kept bool
		u.read(func(s *state.State) { kept = keepsOutput(s, sub, b) })
		for last := lastWriter(b); position.Attempt <= last; {
			order := outputOrder(sub, b, position, last)
			if kept {
				order.Stdout, order.Stderr = "", ""
			}
			order.Follow = req.Follow && order.Attempt.Id != 0
			err := u.relayOutput(ctx, b.Status.OutputNode, order, func(chunk *roostv1.ReadOutputResponse) error {
				position = chunk.Position
				return stream.Send(chunk)
			})
			if err != nil {
				return err
			}
			if order.Attempt.Number == last {
				break
			}
			position = nextPosition(sub, b, position, order.Attempt.Number)
		}
		if !req.Follow || state.Ended(b) {
			return nil
		}
		if !await(ctx, changed) {
			return ctx.Err()
		}
	}
}

// privateJob returns one job of the caller's, or anyone's for an admin, and a channel for its next change.
func (n *Negotiator) privateJob(caller *roostv1.Caller, ref *roostv1.JobRef) (sub *state.Submission, b *logv1.Block, changed <-chan struct{}, err error) {
	var v *view
	var admin bool
	n.read(func(s *state.State) {
		v, admin = n.newView(s, []*roostv1.JobRef{ref}), decide.Admin(s, caller)
		if s.Submission(ref.Cluster) != nil {
			changed = n.watch(ref.Cluster)
		}
	})
	sub, b, err = v.first(ref)
	switch {
	case err != nil:
	case sub.Owner != caller.Name && !admin:
		err = status.Errorf(codes.PermissionDenied, "permission denied: job %s belongs to %s, and is private to its owner and admins", ids.FormatJob(ref), sub.Owner)
	case ref.Proc == nil && sub.Size > 1:
		err = status.Errorf(codes.InvalidArgument, "submission %d has %s: name one, such as %s", sub.Cluster, units.Count(int(sub.Size), "job"), ids.Job(sub.Cluster, 0))
	}
	return sub, b, changed, err
}

// lastWriter returns the last attempt that can have written anything. One that failed to launch
// has not, and its files may be missing or an earlier job's.
func lastWriter(b *logv1.Block) uint32 {
	if state.Ended(b) && b.Status.PrivateReason != "" && b.Status.ExitCode == nil {
		return b.Status.Attempts - 1
	}
	return b.Status.Attempts
}

// outputOrder asks for the files of the position's attempt. Where the last attempt shares them, it
// asks in that one's name, so that one read covers them all.
func outputOrder(sub *state.Submission, b *logv1.Block, from *roostv1.OutputPosition, last uint32) *nodev1.ReadOutput {
	attempt := &nodev1.Attempt{Cluster: b.Cluster, Proc: b.First, Number: from.Attempt, Owner: sub.Owner, Origin: sub.Origin}
	paths := outputPaths(sub, b, from.Attempt)
	if paths == outputPaths(sub, b, last) {
		attempt.Number = last
	}
	if attempt.Number == b.Status.Attempts && state.Running(b) {
		attempt.Id = b.Status.Attempt.Id
	}
	return &nodev1.ReadOutput{Attempt: attempt, Stdout: paths[0], Stderr: paths[1], From: from}
}

// nextPosition moves on from an attempt, to the start of each file that the next does not share.
func nextPosition(sub *state.Submission, b *logv1.Block, at *roostv1.OutputPosition, attempt uint32) *roostv1.OutputPosition {
	next := &roostv1.OutputPosition{Attempt: attempt + 1}
	old, paths := outputPaths(sub, b, attempt), outputPaths(sub, b, attempt+1)
	if paths[0] == old[0] {
		next.StdoutOffset = at.StdoutOffset
	}
	if paths[1] == old[1] {
		next.StderrOffset = at.StderrOffset
	}
	return next
}

func outputPaths(sub *state.Submission, b *logv1.Block, attempt uint32) [2]string {
	l := sub.OnNode(b).Resolve(b.First, attempt)
	paths := [2]string{l.Stdout, l.Stderr}
	for i, path := range paths {
		if path != "" && !filepath.IsAbs(path) {
			paths[i] = l.Dir + "/" + path // not cleaned: ".." after a symbolic link is the kernel's to resolve
		}
	}
	return paths
}
