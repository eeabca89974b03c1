package report

import (
	"github.com/roost-sched/roost/negotiator/state"
	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
)

func lostNodes(s *state.State) (lost map[string]bool) {
	for _, n := range s.World().Nodes {
		if !n.Lost || n.Drained || len(n.Attempts) == 0 {
			continue
		}
		if lost == nil {
			lost = map[string]bool{}
		}
		lost[n.Name] = true
	}
	return lost
}

// lostNote tells of a running attempt's lost node, or returns "".
func lostNote(lost map[string]bool, a *logv1.Attempt) string {
	if lost == nil {
		return ""
	}
	for rank := range state.Ranks(a) {
		if lost[rank.Node] {
			return "node " + rank.Node + " is lost; unless it is back before its lease ends, so is this attempt"
		}
	}
	return ""
}
