package decide

import (
	"fmt"

	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// HTCondor's HoldReasonCode for each direction.
const (
	holdOutputTransfer = 12
	holdInputTransfer  = 13
)

// holdForFiles holds a staged job that lacked an input or an output, and reports whether it did.
func (d *Decision) holdForFiles(b *logv1.Block, next *logv1.Status, r *nodev1.Result) bool {
	if !next.Attempt.Staged || next.Attempt.Stop.GetCause() == logv1.Cause_CAUSE_REMOVAL {
		return false
	}
	code, prefix := uint32(holdInputTransfer), "held: "
	switch {
	case r.Unfetched:
		next.Attempts--
	case r.Outcome != nodev1.Outcome_OUTCOME_EXITED || r.Cause == "":
		return false
	case r.Signal != 0:
		code, prefix = holdOutputTransfer, fmt.Sprintf("held: it was killed by signal %d, and ", r.Signal)
	default:
		code, prefix = holdOutputTransfer, fmt.Sprintf("held: it exited with status %d, but ", r.ExitCode)
	}
	if d.hold(b, next, prefix+r.Cause); next.State == held {
		if next.Career == nil {
			next.Career = &roostv1.Career{}
		}
		next.PrivateReason, next.Career.HoldCode = prefix+r.Detail, code
	}
	return true
}
