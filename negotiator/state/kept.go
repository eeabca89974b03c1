package state

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
)

// A kept job has ended and is in the history like any other. The state only remembers to list it
// with the queue as well.

// Kept returns a submission with its kept jobs and without its environment, or nil.
func (s *State) Kept(cluster uint64) *Submission { return s.kept[cluster] }

// AllKept lists the submissions that have kept jobs, by cluster.
func (s *State) AllKept() []*Submission { return sortedValues(s.kept) }

// keep notes an ended block, and returns it as the history is to have it.
func (s *State) keep(record *logv1.Submission, b *logv1.Block) *logv1.Block {
	sub := s.kept[b.Cluster]
	if sub == nil {
		sub = &Submission{Submission: record}
		s.kept[b.Cluster] = sub
	}
	sub.Blocks = slices.Insert(sub.Blocks, sub.find(b.First), b)
	s.countTriggered(b, 1)
	past := Part(b, b.First, b.Count)
	past.Status = proto.CloneOf(b.Status)
	past.Status.Kept = false
	return past
}

func (s *State) dismiss(b *logv1.Block) {
	sub := s.kept[b.Cluster]
	old := sub.Block(b.First)
	if old == nil || b.First+b.Count > old.First+old.Count {
		return
	}
	i, rest := sub.find(b.First), slices.Concat(before(old, b), after(old, b))
	s.countTriggered(old, len(rest)-1)
	if sub.Blocks = slices.Replace(sub.Blocks, i, i+1, rest...); len(sub.Blocks) == 0 {
		delete(s.kept, b.Cluster)
	}
}

func (s *State) pruneKept(endedBefore int64) {
	for _, sub := range s.kept {
		for _, b := range slices.Clone(sub.Blocks) {
			if b.Status.EndedAt < endedBefore {
				s.dismiss(b)
			}
		}
	}
}

// Triggered lists, in order, the submissions with a job for which Reviewed is true.
func (s *State) Triggered() []uint64 { return slices.Sorted(maps.Keys(s.triggered)) }

// AnyTriggered reports whether Triggered would list any.
func (s *State) AnyTriggered() bool { return len(s.triggered) > 0 }

// Reviewed reports whether a block's jobs have a trigger that could fire in their state.
func Reviewed(b *logv1.Block) bool {
	t := b.Terms.GetTriggers()
	switch {
	case Ended(b):
		return b.Status.Kept && t.GetLeaveInQueue() != "true"
	case Running(b):
		return t.GetPeriodicRemove() != "" || t.GetPeriodicHold() != "" || t.GetPeriodicVacate() != ""
	case Held(b):
		return t.GetPeriodicRemove() != "" || t.GetPeriodicRelease() != ""
	default:
		return t.GetPeriodicRemove() != "" || t.GetPeriodicHold() != "" || b.Terms.StartWindow != nil
	}
}

func (s *State) countTriggered(b *logv1.Block, change int) {
	if !Reviewed(b) {
		return
	}
	if s.triggered[b.Cluster] += change; s.triggered[b.Cluster] == 0 {
		delete(s.triggered, b.Cluster)
	}
}
