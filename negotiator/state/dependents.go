package state

import (
	"maps"
	"slices"

	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func (s *State) watch(sub *Submission) {
	for _, ref := range sub.After {
		if s.dependents[ref.Cluster] == nil {
			s.dependents[ref.Cluster] = map[uint64]bool{}
		}
		s.dependents[ref.Cluster][sub.Cluster] = true
	}
	if sub.BrokenBy != nil {
		s.broken[sub.Cluster] = true
	}
}

func (s *State) unwatch(sub *Submission) {
	for _, ref := range sub.After {
		if delete(s.dependents[ref.Cluster], sub.Cluster); len(s.dependents[ref.Cluster]) == 0 {
			delete(s.dependents, ref.Cluster)
		}
	}
	delete(s.broken, sub.Cluster)
}

// resolveDependents tells the submissions that wait for these jobs how they ended. Those left with
// nothing to wait for join the queue. Those that wait in vain are marked, for the leader to fail.
func (s *State) resolveDependents(ended *logv1.Block) {
	if len(s.dependents[ended.Cluster]) == 0 {
		return
	}
	succeeded := ended.Status.State == roostv1.JobState_JOB_STATE_COMPLETED
	if succeeded && s.submissions[ended.Cluster] != nil && !s.awaitedAlone(ended) {
		return
	}
	for _, cluster := range slices.Sorted(maps.Keys(s.dependents[ended.Cluster])) {
		sub := s.submissions[cluster]
		if sub.BrokenBy != nil {
			continue
		}
		record := shallow(sub.Submission)
		record.After = slices.DeleteFunc(slices.Clone(sub.After), func(ref *roostv1.JobRef) bool {
			if !names(ref, ended) {
				return false
			}
			if !succeeded {
				record.BrokenBy = ref
			}
			return succeeded && (ref.Proc != nil || s.submissions[ref.Cluster] == nil)
		})
		s.replaceRecord(sub, record)
	}
}

// awaitedAlone reports whether some submission waits for one of these jobs by its own id.
func (s *State) awaitedAlone(ended *logv1.Block) bool {
	for cluster := range s.dependents[ended.Cluster] {
		if slices.ContainsFunc(s.submissions[cluster].After, func(ref *roostv1.JobRef) bool { return ref.Proc != nil && names(ref, ended) }) {
			return true
		}
	}
	return false
}

func names(ref *roostv1.JobRef, b *logv1.Block) bool {
	return ref.Cluster == b.Cluster && (ref.Proc == nil || *ref.Proc >= b.First && *ref.Proc < b.First+b.Count)
}

func (s *State) replaceRecord(sub *Submission, record *logv1.Submission) {
	s.unwatch(sub)
	for _, b := range sub.Blocks {
		s.unindexBlock(sub, b)
	}
	sub.Submission = record
	for _, b := range sub.Blocks {
		s.indexBlock(sub, b)
	}
	s.watch(sub)
}
