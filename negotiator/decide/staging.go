package decide

import (
	"fmt"

	"github.com/roost-sched/roost/internal/ads"
	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
)

// holdForFiles holds a staged job that lacked an input or an output, and reports whether it did.
func (d *Decision) holdForFiles(b *logv1.Block, next *logv1.Status, r *nodev1.Result) bool {
	if !next.Attempt.Staged || next.Attempt.Stop.GetCause() == logv1.Cause_CAUSE_REMOVAL {
		return false
	}
	code, prefix := uint32(ads.HoldInputs), "held: "
	switch {
	case r.Unfetched:
		next.Attempts--
	case r.Outcome != nodev1.Outcome_OUTCOME_EXITED || r.Cause == "":
		return false
	case r.Signal != 0:
		code, prefix = ads.HoldOutputs, fmt.Sprintf("held: it was killed by signal %d, and ", r.Signal)
	default:
		code, prefix = ads.HoldOutputs, fmt.Sprintf("held: it exited with status %d, but ", r.ExitCode)
	}
	if d.hold(b, next, prefix+r.Cause); next.State == held {
		next.PrivateReason = prefix + r.Detail
		blame(next, code, 0)
	}
	return true
}
