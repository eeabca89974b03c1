package state

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/roost-sched/roost/internal/launch"
	"github.com/roost-sched/roost/policy"
	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// Rank is one node's part of an attempt. A job on one node has only rank 0.
type Rank struct {
	Number          int
	Node, StarterID string
	GPUs            []string
	// Reservation is the one that it runs inside, and InsideCPUs and InsideMemoryMiB what it takes from that.
	Reservation     uint64
	InsideCPUs      uint32
	InsideMemoryMiB uint64
}

// FirstRank returns rank 0, even if it has ended.
func FirstRank(a *logv1.Attempt) Rank {
	return Rank{0, a.Node, a.StarterId, a.GpuUuids, a.Reservation, a.InsideCpus, a.InsideMemoryMib}
}

// Ranks yields the ranks of a running attempt that are not known to be gone.
func Ranks(a *logv1.Attempt) iter.Seq[Rank] {
	return func(yield func(Rank) bool) {
		if a.Gang == nil {
			yield(FirstRank(a))
			return
		}
		for i, r := range a.Gang.Ranks {
			if r.EndedAt == 0 && !yield(Rank{i, r.Node, r.StarterId, r.GpuUuids, r.Reservation, r.InsideCpus, r.InsideMemoryMib}) {
				return
			}
		}
	}
}

// RankOn returns the rank that may still run on a node.
func RankOn(a *logv1.Attempt, node string) (Rank, bool) {
	for rank := range Ranks(a) {
		if rank.Node == node {
			return rank, true
		}
	}
	return Rank{}, false
}

// Where names an attempt's nodes for a sentence.
func Where(a *logv1.Attempt) string {
	const most = 4
	if a.Gang == nil {
		return a.Node
	}
	var names []string
	for _, r := range a.Gang.Ranks {
		names = append(names, r.Node)
	}
	if len(names) > most {
		names = append(names[:most-1], fmt.Sprint(len(names)-most+1, " other nodes"))
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

// ResolveRank returns what one rank of a job's attempt runs with. A staging mode that is set
// becomes always or never.
func (sub *Submission) ResolveRank(b *logv1.Block, rank int) *roostv1.Launch {
	l := sub.OnNode(b).Launch(b.First)
	if g := b.Status.Attempt.Gang; g != nil {
		l = launch.ForRank(l, launch.Rank{
			Number: rank, Nodes: len(g.Ranks), GPUs: b.Terms.Gpus, MasterAddr: g.MasterAddr, MasterPort: g.MasterPort,
		})
	}
	l = launch.Resolve(l, sub.Environment, sub.Cluster, b.First, b.Status.Attempts)
	if b.Status.Attempt.Staged {
		l.StagingMode = roostv1.StagingMode_STAGING_MODE_ALWAYS
	} else if l.StagingMode != roostv1.StagingMode_STAGING_MODE_UNSPECIFIED {
		l.StagingMode, l.Staging = roostv1.StagingMode_STAGING_MODE_NEVER, nil
	}
	return l
}

// inside returns all that a rank takes from a reservation.
func (r Rank) inside() policy.Resources {
	if r.Reservation == 0 {
		return policy.Resources{}
	}
	return policy.Resources{CPUs: int64(r.InsideCPUs), MemoryMiB: int64(r.InsideMemoryMiB), GPUs: int64(len(r.GPUs))}
}

// whole reports whether a new attempt is on as many different nodes as its job asks for.
func whole(a *logv1.Attempt, t *roostv1.Terms) bool {
	if a.Gang == nil {
		return t.Nodes == 0
	}
	nodes := map[string]bool{}
	for rank := range Ranks(a) {
		nodes[rank.Node] = true
	}
	return len(nodes) == int(t.Nodes) && len(nodes) == len(a.Gang.Ranks)
}

// onlyShrinks reports whether a gang's ranks stay where they are, and those that have ended stay so.
func onlyShrinks(old, next *logv1.Gang) bool {
	return slices.EqualFunc(old.GetRanks(), next.GetRanks(), func(was, is *logv1.Rank) bool {
		return was.Node == is.Node && slices.Equal(was.GpuUuids, is.GpuUuids) && (was.EndedAt == 0 || is.EndedAt != 0)
	})
}
