package decide

import (
	"fmt"

	"github.com/roost-sched/roost/internal/ads"
	"github.com/roost-sched/roost/internal/units"
	"github.com/roost-sched/roost/negotiator/state"
	"github.com/roost-sched/roost/policy"
	"github.com/roost-sched/roost/policy/calendar"
	"github.com/roost-sched/roost/policy/timeline"
	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// awaitCron makes a job that has a cron line wait for the next of its times.
func (d *Decision) awaitCron(t *roostv1.Terms, next *logv1.Status) {
	if at, ok := d.cronAfter(t, max(d.now, policy.Instant(next.RetryAt)-1, state.NotBefore(t)-1)); ok {
		next.RetryAt = int64(at)
	}
}

func (d *Decision) cronAfter(t *roostv1.Terms, from policy.Instant) (policy.Instant, bool) {
	if t.Cron == "" {
		return 0, false
	}
	cron, err := calendar.ParseCron(t.Cron, d.s.Policy().Zone)
	if err != nil {
		return 0, false // settleTerms has passed it
	}
	at, ok := cron.After(from.Time())
	return timeline.At(at), ok
}

// due returns the time from which an idle job's start window counts, or 0. A job that was evicted
// has made its start, and one that was released is wanted however late.
func due(b *logv1.Block) policy.Instant {
	switch st := b.Status; {
	case b.Terms.StartWindow == nil:
		return 0
	case b.Terms.Cron != "":
		return policy.Instant(st.RetryAt)
	case st.Attempts > 0 || state.NotBefore(b.Terms) < policy.Instant(st.ParkedAt):
		return 0
	default:
		return state.NotBefore(b.Terms)
	}
}

// missed reports whether an idle job's start window has passed.
func (d *Decision) missed(b *logv1.Block) bool {
	at := due(b)
	if at == 0 || d.time() <= at.Add(b.Terms.StartWindow.AsDuration()) {
		return false
	}
	// A cron job also pauses after a checkpoint or an eviction, and has then made its start.
	cronTime, ok := d.cronAfter(b.Terms, at-1)
	return !ok || cronTime == at
}

func (d *Decision) holdMissed(b *logv1.Block) {
	reason := fmt.Sprintf("held: it did not start within %s of %s", units.FormatDuration(b.Terms.StartWindow.AsDuration()), d.clock(int64(due(b))))
	blame(d.holdOrStop(b, reason), ads.HoldMissedStart, 0)
}
