package state

import (
	"cmp"
	"iter"
	"sort"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roost-sched/roost/internal/launch"
	"github.com/roost-sched/roost/policy"
	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// Describe returns the facts about one of a block's jobs, with its launch as it was submitted.
func (sub *Submission) Describe(b *logv1.Block, proc uint32) *roostv1.Job {
	st := b.Status
	job := &roostv1.Job{
		Cluster: b.Cluster, Proc: proc, Count: 1, Owner: sub.Owner, Class: sub.Class, State: st.State, Reason: st.Reason,
		Terms: b.Terms, Launch: sub.Launch(proc), Attempts: st.Attempts, ExitCode: st.ExitCode, Signal: st.Signal,
		SubmittedAt: Stamp(sub.SubmittedAt), EndedAt: Stamp(st.EndedAt), After: sub.After, SubmissionSize: sub.Size,
		Career: st.Career, Kept: st.Kept, Origin: sub.Origin,
	}
	if a := st.Attempt; a != nil {
		job.Placements, job.StartedAt, job.InReservation = placements(a), Stamp(a.StartedAt), InReservation(a)
	}
	switch {
	case Ended(b):
		job.EnteredAt = job.EndedAt
	case Running(b):
		job.EnteredAt = job.StartedAt
	default:
		job.EnteredAt = Stamp(cmp.Or(st.ParkedAt, sub.SubmittedAt))
	}
	return job
}

func placements(a *logv1.Attempt) (all []*roostv1.Placement) {
	if a.Gang == nil {
		return []*roostv1.Placement{{Node: a.Node, GpuUuids: a.GpuUuids, Simulated: a.Simulated}}
	}
	for _, r := range a.Gang.Ranks {
		all = append(all, &roostv1.Placement{Node: r.Node, GpuUuids: r.GpuUuids, Simulated: r.Simulated})
	}
	return all
}

// Stamp converts a stored time. Zero and Forever are both unknown.
func Stamp(t int64) *timestamppb.Timestamp {
	if t == 0 || policy.Instant(t) == policy.Forever {
		return nil
	}
	return timestamppb.New(policy.Instant(t).Time())
}

// Runs yields a block in parts whose jobs share a launch.
func (sub *Submission) Runs(b *logv1.Block) iter.Seq2[*logv1.Block, *roostv1.Launch] {
	return func(yield func(*logv1.Block, *roostv1.Launch) bool) {
		all := sub.Launches
		i := sort.Search(len(all), func(i int) bool { return all[i].First > b.First })
		for first, end := b.First, b.First+b.Count; first < end; i++ {
			next := end
			if i < len(all) {
				next = min(end, all[i].First)
			}
			if !yield(Part(b, first, next-first), all[i-1].Launch) {
				return
			}
			first = next
		}
	}
}

// Alike returns a block's jobs from proc on, as far as same is true of the launches that follow proc's.
func (sub *Submission) Alike(b *logv1.Block, proc uint32, same func(*roostv1.Launch) bool) *logv1.Block {
	all, end := sub.Launches, b.First+b.Count
	for i := sort.Search(len(all), func(i int) bool { return all[i].First > proc }); i < len(all) && all[i].First < end; i++ {
		if !same(all[i].Launch) {
			end = all[i].First
		}
	}
	return Part(b, proc, end-proc)
}

// OnNode returns the submission as a job's attempt has it, with its node's values in the launch.
func (sub *Submission) OnNode(b *logv1.Block) *Submission {
	values := b.Status.Attempt.GetNodeValues()
	if len(values) == 0 {
		return sub
	}
	record := shallow(sub.Submission)
	record.Launches = []*logv1.Launches{{Launch: launch.ForNode(sub.Launch(b.First), values)}}
	return &Submission{Submission: record, Environment: sub.Environment}
}
