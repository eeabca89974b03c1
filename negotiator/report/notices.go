package report

import (
	"fmt"
	"time"

	"github.com/roost-sched/roost/internal/ids"
	"github.com/roost-sched/roost/internal/units"
	"github.com/roost-sched/roost/negotiator/state"
	"github.com/roost-sched/roost/policy"
	"github.com/roost-sched/roost/policy/config"
	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
)

// Notice is a line for a job's terminals.
type Notice struct {
	At   policy.Instant
	Text string
}

// Notices returns what an attempt's terminals are told of its stop: warnings, and the text that
// goes with the signal. The node shows them, so they come on time even while no negotiator runs.
func Notices(p *config.Policy, a *logv1.Attempt) (warnings []Notice, last string) {
	stop := a.Stop
	signalAt, killAt := policy.Instant(stop.SignalAt), policy.Instant(stop.KillAt)
	words := &policy.World{Policy: p}
	left := units.FormatDuration(killAt.Sub(signalAt).Round(time.Second))
	var end policy.Instant
	var subject, remedy string
	switch stop.Cause {
	case logv1.Cause_CAUSE_TIME_LIMIT:
		end, subject = signalAt, "the time limit is reached"
		last = "the time limit is reached; whatever still runs in " + left + " is killed"
	case logv1.Cause_CAUSE_RESERVATION_END:
		id := ids.Reservation(state.InReservation(a))
		end, subject, remedy = killAt, "reservation "+id+" ends", "; to keep it: roost reservation extend "+id+" 1h"
		last = "reservation " + id + " is ending; whatever still runs in " + left + " is killed"
	default:
		return nil, stop.Reason + "; whatever still runs in " + left + " is killed"
	}
	if start := policy.Instant(a.StartedAt); a.Shortened {
		warnings = append(warnings, Notice{start, fmt.Sprintf("this session is shortened to %s, the gap that there is, and ends at %s",
			units.FormatDuration(time.Duration(a.Limit)), words.Clock(signalAt, start))})
	}
	for _, ahead := range p.Reservations.Warn {
		if at := end.Add(-ahead); at < signalAt && int64(at) > a.StartedAt {
			warnings = append(warnings, Notice{at, fmt.Sprintf("%s in %s, at %s%s", subject, units.FormatDuration(ahead), words.Clock(end, at), remedy)})
		}
	}
	// A session that starts with less time than the first warning gives is told at once.
	if start := policy.Instant(a.StartedAt); remedy != "" && len(p.Reservations.Warn) > 0 && end.Sub(start) <= p.Reservations.Warn[0] {
		warnings = append(warnings, Notice{start, fmt.Sprintf("%s at %s%s", subject, words.Clock(end, start), remedy)})
	}
	return warnings, last
}
