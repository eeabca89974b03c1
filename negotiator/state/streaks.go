package state

import (
	"fmt"
	"slices"

	"github.com/roost-sched/roost/policy"
	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
)

// Streaked lists the nodes that have a streak, by name.
func (s *State) Streaked() []string { return s.streaked }

// Bar returns a streak that bars its node, as the planner knows it.
func Bar(s *logv1.Streak) policy.Bar {
	bar := policy.Bar{Until: policy.Instant(s.BarredUntil), Reason: s.Cause}
	if !s.Refused {
		bar.Reason = fmt.Sprintf("%d in a row failed there at once (%s)", s.Length, s.Cause)
	}
	return bar
}

func (s *State) indexStreaks(n *node) {
	switch i, listed := slices.BinarySearch(s.streaked, n.planned.Name); {
	case listed && len(n.record.Streaks) == 0:
		s.streaked = slices.Delete(s.streaked, i, i+1)
	case !listed && len(n.record.Streaks) > 0:
		s.streaked = slices.Insert(s.streaked, i, n.planned.Name)
	}
	for owner := range n.planned.Bars {
		if s.world.Barred[owner]--; s.world.Barred[owner] == 0 {
			delete(s.world.Barred, owner)
		}
	}
	n.planned.Bars = nil
	for _, streak := range n.record.Streaks {
		if streak.BarredUntil == 0 {
			continue
		}
		if n.planned.Bars == nil {
			n.planned.Bars = map[string]policy.Bar{}
		}
		if s.world.Barred == nil {
			s.world.Barred = map[string]int{}
		}
		n.planned.Bars[streak.Owner] = Bar(streak)
		s.world.Barred[streak.Owner]++
	}
}
