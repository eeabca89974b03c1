package sim

import (
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roost-sched/roost/policy"
	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
)

// seat identifies one node's part of an attempt.
type seat struct {
	id   uint64
	node string
}

// attempt is a job on a simulated node.
type attempt struct {
	Behaviour
	seat
	start    policy.Instant
	signalAt policy.Instant
	end      policy.Instant
	killed   bool
	slot     int // in exits
}

// plan works out when the attempt ends under a stop, as a starter would enforce it.
func (a *attempt) plan(stop *logv1.Stop, now policy.Instant) {
	signalled := a.signalAt != 0 && a.signalAt <= now
	if signalled && stop == nil {
		return
	}
	killAt := policy.Forever
	if !signalled {
		a.signalAt = policy.Forever
		if stop != nil {
			a.signalAt = max(now, policy.Instant(stop.SignalAt))
		}
	}
	if stop != nil {
		killAt = max(now, policy.Instant(stop.KillAt))
	}
	exitAt := min(a.start.Add(a.Run), a.signalAt.Add(a.Linger))
	a.end, a.killed = min(exitAt, killAt), killAt < exitAt
}

func (a *attempt) result(now policy.Instant) *nodev1.Result {
	const sigkill, sigterm = 9, 15
	r := &nodev1.Result{Attempt: a.id, Outcome: nodev1.Outcome_OUTCOME_STOPPED, Signal: sigterm, Age: durationpb.New(now.Sub(a.end))}
	switch {
	case a.Refused:
		r.Outcome, r.Signal, r.OwnerRefused = nodev1.Outcome_OUTCOME_BAD_LAUNCH, 0, true
		r.Cause, r.Detail = "the owner has no account on the node", "the owner has no account on the node"
	case a.start.Add(a.Run) <= a.signalAt:
		r.Outcome, r.Signal, r.ExitCode = nodev1.Outcome_OUTCOME_EXITED, 0, a.ExitCode
	case a.killed:
		r.Signal = sigkill
	}
	return r
}

// exits is a heap of attempts by their ends.
type exits []*attempt

func (e exits) Len() int           { return len(e) }
func (e exits) Less(i, j int) bool { return e[i].end < e[j].end }

func (e exits) Swap(i, j int) {
	e[i], e[j] = e[j], e[i]
	e[i].slot, e[j].slot = i, j
}

func (e *exits) Push(x any) {
	a := x.(*attempt)
	a.slot = len(*e)
	*e = append(*e, a)
}

func (e *exits) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}
