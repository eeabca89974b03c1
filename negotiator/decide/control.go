package decide

import (
	"cmp"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/roost-sched/roost/internal/ads"
	"github.com/roost-sched/roost/internal/ids"
	"github.com/roost-sched/roost/internal/units"
	"github.com/roost-sched/roost/negotiator/state"
	"github.com/roost-sched/roost/policy"
	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// Control removes, holds or releases jobs.
func (d *Decision) Control(caller *roostv1.Caller, req *roostv1.ControlJobsRequest) error {
	removing := req.Action == roostv1.JobAction_JOB_ACTION_REMOVE
	blocks, err := d.choose(caller, req.Jobs, removing)
	if err != nil {
		return err
	}
	if req.All {
		all := d.s.Submissions()
		if removing {
			all = append(all, d.s.AllKept()...)
		}
		for _, sub := range all {
			if sub.Owner == caller.Name {
				blocks = append(blocks, sub.Blocks...)
			}
		}
	}
	by := caller.Name
	if req.Reason != "" {
		by += ": " + req.Reason
	}
	for _, b := range blocks {
		switch req.Action {
		case roostv1.JobAction_JOB_ACTION_REMOVE:
			d.removeJobs(b, "removed by "+by)
		case roostv1.JobAction_JOB_ACTION_HOLD:
			d.holdJobs(caller, b, "held by "+by)
		default:
			if err := d.releaseJobs(caller, b); err != nil {
				return err
			}
		}
	}
	if req.Action == roostv1.JobAction_JOB_ACTION_RELEASE && !req.All && d.empty() {
		return refuse("job %s is not held", ids.FormatJob(req.Jobs[0]))
	}
	d.answer(caller, req.IdempotencyKey, 0, d.changed())
	return nil
}

func (d *Decision) changed() (count uint64) {
	for _, b := range slices.Concat(d.entry.Jobs, d.entry.Dismissed) {
		count += uint64(b.Count)
	}
	return count
}

// choose returns the queued jobs that references name, each once, if the caller may change them all.
// withKept adds those that have ended and are kept.
func (d *Decision) choose(caller *roostv1.Caller, refs []*roostv1.JobRef, withKept bool) (blocks []*logv1.Block, err error) {
	named := func(ref *roostv1.JobRef) []*logv1.Block {
		if withKept {
			return slices.Concat(d.s.Submission(ref.Cluster).Select(ref), d.s.Kept(ref.Cluster).Select(ref))
		}
		return d.s.Submission(ref.Cluster).Select(ref)
	}
	for _, ref := range refs {
		sub, name := cmp.Or(d.s.Submission(ref.Cluster), d.s.Kept(ref.Cluster)), "job "+ids.FormatJob(ref)
		switch {
		case ref.Cluster == 0 || ref.Cluster > d.s.LastCluster() || sub != nil && ref.GetProc() >= sub.Size:
			return nil, status.Errorf(codes.NotFound, "there is no %s", name)
		case len(named(ref)) == 0 && len(d.s.Kept(ref.Cluster).Select(ref)) > 0:
			return nil, refuse("%s has ended, and is listed only because of its leave_in_queue", name)
		case len(named(ref)) == 0:
			return nil, refuse("%s is no longer in the queue (see roost show %s)", name, ids.FormatJob(ref))
		}
		if err := d.mayChange(caller, sub.Owner, name); err != nil {
			return nil, err
		}
	}
	for _, ref := range state.Distinct(refs) {
		blocks = append(blocks, named(ref)...)
	}
	return blocks, nil
}

func (d *Decision) removeJobs(b *logv1.Block, reason string) {
	switch {
	case state.Ended(b):
		d.dismiss(b)
	case !state.Running(b):
		d.end(b, d.change(b), removed, reason)
	case b.Status.Attempt.Stop.GetCause() != logv1.Cause_CAUSE_REMOVAL:
		d.stop(b, logv1.Cause_CAUSE_REMOVAL, d.afterGrace(b), reason)
	case b.Terms.Triggers.GetLeaveInQueue() != "" && !b.Status.Dismissed:
		d.change(b).Dismissed = true
	}
}

func (d *Decision) holdJobs(caller *roostv1.Caller, b *logv1.Block, reason string) {
	byAdmin := caller.Name != d.s.Submission(b.Cluster).Owner
	cause := b.Status.Attempt.GetStop().GetCause()
	already := b.Status.State == held && !b.Status.ReleaseDue || cause == logv1.Cause_CAUSE_HOLD
	if cause == logv1.Cause_CAUSE_REMOVAL || already && (b.Status.AdminHold || !byAdmin && !releasable(b)) {
		return
	}
	next := d.holdOrStop(b, reason)
	next.AdminHold, next.ReleaseDue = byAdmin, false
	blame(next, ads.HoldByUser, 0)
}

func (d *Decision) releaseJobs(caller *roostv1.Caller, b *logv1.Block) error {
	stopping := b.Status.Attempt.GetStop().GetCause() == logv1.Cause_CAUSE_HOLD
	if b.Status.State != held && !stopping {
		return nil
	}
	if b.Status.AdminHold && !Admin(d.s, caller) {
		return status.Errorf(codes.PermissionDenied, "permission denied: an admin held job %s, so only an admin may release it", state.JobID(b))
	}
	d.unhold(b, "released by "+caller.Name)
	return nil
}

// Edit changes the terms of jobs that are not running.
func (d *Decision) Edit(caller *roostv1.Caller, req *roostv1.EditJobsRequest) error {
	blocks, err := d.choose(caller, req.Jobs, false)
	if err != nil {
		return err
	}
	waiting := slices.DeleteFunc(slices.Clone(blocks), state.Running)
	if len(waiting) == 0 {
		return refuse("job %s is running, and only idle or held jobs can be edited", state.JobID(blocks[0]))
	}
	vetted := map[string]map[policy.Shape]bool{}
	for _, b := range waiting {
		sub := d.s.Submission(b.Cluster)
		edited := state.Part(b, b.First, b.Count)
		if edited.Terms, err = d.settleTerms(caller, sub.Class, overwrite(b.Terms, req)); err != nil {
			return err
		}
		edited.Status = proto.CloneOf(b.Status)
		if before, after := state.Shape(sub.Submission, b), state.Shape(sub.Submission, edited); before.Need != after.Need || before.Nodes != after.Nodes || before.Limit != after.Limit ||
			b.Terms.Requirements != edited.Terms.Requirements || b.Terms.RequireGpus != edited.Terms.RequireGpus {
			// What it earned by waiting or by others' evictions was for the job as it was.
			edited.Status.QueuedAt, edited.Status.Claim = int64(d.now), false
			edited.Status.Evictions, edited.Status.LongGap = 0, false
		}
		if edited.Terms.Cron != b.Terms.Cron || b.Terms.Cron != "" && state.NotBefore(edited.Terms) != state.NotBefore(b.Terms) {
			edited.Status.RetryAt = 0
			d.awaitCron(edited.Terms, edited.Status)
		}
		if vetted[sub.Owner] == nil {
			vetted[sub.Owner] = map[policy.Shape]bool{}
		}
		parts, err := d.admit(sub, edited, vetted[sub.Owner])
		if err != nil {
			return err
		}
		d.entry.Jobs = append(d.entry.Jobs, parts...)
	}
	if n := len(blocks) - len(waiting); n > 0 {
		d.warn("left unchanged: %s", units.Count(n, "running job"))
	}
	d.answer(caller, "", 0, d.changed())
	return nil
}

// overwrite returns terms with the fields that a request names taken from it.
func overwrite(terms *roostv1.Terms, req *roostv1.EditJobsRequest) *roostv1.Terms {
	out := proto.CloneOf(terms)
	to, from := out.ProtoReflect(), req.Terms.ProtoReflect()
	for _, path := range req.UpdateMask.Paths {
		if field := to.Descriptor().Fields().ByName(protoreflect.Name(path)); from.Has(field) {
			to.Set(field, from.Get(field))
		} else {
			to.Clear(field)
		}
	}
	return out
}
