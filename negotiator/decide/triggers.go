package decide

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/roost-sched/roost/internal/ads"
	"github.com/roost-sched/roost/internal/classad"
	"github.com/roost-sched/roost/internal/limits"
	"github.com/roost-sched/roost/negotiator/state"
	"github.com/roost-sched/roost/policy"
	"github.com/roost-sched/roost/policy/config"
	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// longestPause bounds how long a job that keeps coming back is made to wait: a second for each time
// that it has before. Without that, a trigger could spin a job as fast as the pool can start it.
const longestPause = time.Minute

func pause(times uint32) time.Duration {
	return min(time.Duration(max(times, 1)-1)*time.Second, longestPause)
}

// Round is how far a review of all triggers has come.
type Round struct {
	// Next is the first job that has not been looked at, and Done is set once there is none.
	Next policy.JobID
	Done bool
	// Timed means that the passing of time alone may make a trigger fire.
	Timed bool
}

// Review goes on with a round for as long as more says, and acts on the triggers that fire.
func (d *Decision) Review(round *Round, more func() bool) {
	clusters := d.s.Triggered()
	from, _ := slices.BinarySearch(clusters, round.Next.Cluster)
	defer func() { round.Timed = round.Timed || d.readClock }()
	for _, cluster := range clusters[from:] {
		var blocks []*logv1.Block
		queued, kept := d.s.Submission(cluster), d.s.Kept(cluster)
		for _, sub := range []*state.Submission{queued, kept} {
			if sub != nil {
				blocks = append(blocks, sub.Blocks...)
			}
		}
		slices.SortFunc(blocks, state.CompareBlocks)
		for _, b := range blocks {
			sub := queued
			if state.Ended(b) {
				sub = kept
			}
			if state.Reviewed(b) && !d.reviewBlock(sub, b, round, more) {
				return
			}
		}
	}
	round.Done = true
}

// reviewBlock reports whether it got to the block's end.
func (d *Decision) reviewBlock(sub *state.Submission, b *logv1.Block, round *Round, more func() bool) bool {
	if round.Next.Cluster == b.Cluster && round.Next.Proc > b.First {
		if round.Next.Proc >= b.First+b.Count {
			return true
		}
		b = state.Part(b, round.Next.Proc, b.First+b.Count-round.Next.Proc)
	}
	for run := range sub.Runs(b) {
		for proc, end := run.First, run.First+run.Count; proc < end; {
			t := d.triggersOf(sub, run, proc)
			act, part := d.verdict(t, run), state.Part(run, proc, end-proc)
			if t.personal {
				part.Count = 1
			}
			if act != nil {
				act(part)
			}
			proc += part.Count
			if round.Next = (policy.JobID{Cluster: b.Cluster, Proc: proc}); !more() {
				return false
			}
		}
	}
	return true
}

// verdict returns what a job's triggers call for, or nil.
func (d *Decision) verdict(t *triggers, b *logv1.Block) func(*logv1.Block) {
	st, stopping := b.Status, state.Stopping(b.Status.Attempt)
	switch cause := st.Attempt.GetStop().GetCause(); {
	case state.Ended(b):
		if !t.holds(t.GetLeaveInQueue()) {
			return d.dismiss
		}
	case cause == logv1.Cause_CAUSE_REMOVAL || st.Attempt.GetDelivering():
	case t.holds(t.GetPeriodicRemove()):
		return func(b *logv1.Block) { d.removeJobs(b, "removed: "+fired("periodic_remove", t.PeriodicRemove)) }
	case state.Held(b):
		if !releasable(b) || !t.holds(t.GetPeriodicRelease()) {
			break
		}
		if d.time() >= policy.Instant(st.ParkedAt).Add(pause(st.Career.GetHolds())) {
			return func(b *logv1.Block) { d.unhold(b, "released: "+fired("periodic_release", t.PeriodicRelease)) }
		}
	case cause != logv1.Cause_CAUSE_HOLD && t.holds(t.GetPeriodicHold()):
		reason, subcode := t.hold("periodic_hold", t.PeriodicHold, t.PeriodicHoldReason, t.PeriodicHoldSubcode)
		return func(b *logv1.Block) { blame(d.holdOrStop(b, reason), ads.HoldByPolicy, subcode) }
	case state.Running(b):
		if !stopping && t.holds(t.GetPeriodicVacate()) {
			return func(b *logv1.Block) {
				reason := "evicted: " + fired("periodic_vacate", t.PeriodicVacate)
				d.stop(b, logv1.Cause_CAUSE_PREEMPTION, d.afterGrace(b), reason).RetryAt = int64(d.now.Add(pause(st.Attempts)))
				d.jobEvent(config.EventJobEvicting, b, "is being "+reason)
			}
		}
	case d.missed(b):
		return d.holdMissed
	}
	return nil
}

// releasable reports whether a trigger may undo a job's hold.
func releasable(b *logv1.Block) bool {
	return b.Terms.Triggers.GetPeriodicRelease() != "" && !b.Status.AdminHold && b.Status.Career.GetHoldCode() != ads.HoldByUser
}

func (d *Decision) dismiss(b *logv1.Block) {
	d.entry.Dismissed = append(d.entry.Dismissed, &logv1.Block{Cluster: b.Cluster, First: b.First, Count: b.Count})
}

// keeps reports whether jobs that have just ended stay listed with the queue. Of several it keeps
// all, and leaves it to the next review to tell them apart.
func (d *Decision) keeps(sub *state.Submission, b *logv1.Block) bool {
	source := b.Terms.Triggers.GetLeaveInQueue()
	return source != "" && !b.Status.Dismissed && (b.Count > 1 && source != "false" || d.triggersOf(sub, b, b.First).holds(source))
}

// vetTriggers warns of a trigger that cannot do what its author expects. It looks at one block of a request.
func (d *Decision) vetTriggers(t *roostv1.Terms, l *roostv1.Launch) {
	if t.Triggers == nil || d.vettedTriggers {
		return
	}
	d.vettedTriggers = true
	custom := ads.Job(&roostv1.Job{Launch: l})
	for _, e := range ads.Expressions(t) {
		if !e.Trigger {
			continue
		}
		for _, ref := range classad.References(ads.Parsed(*e.Text)) {
			switch name := strings.ToLower(ref.Name); {
			case name == "currenttime":
			case !ads.IsJobAttribute(name) && custom.Lookup(name) == nil:
				d.warn("%s names %.100s, which the job does not have, so it is undefined", e.Keyword, ref.Name)
			case slices.Contains(measuredAtExit, name) && slices.Contains([]string{"periodic_hold", "periodic_remove", "periodic_vacate"}, e.Keyword):
				d.warn("%s names %s, which is measured only when an attempt ends", e.Keyword, ref.Name)
			}
		}
	}
}

var measuredAtExit = []string{"memoryusage", "residentsetsize", "remoteusercpu", "remotesyscpu"}

// fired words a trigger that is true.
func fired(keyword, source string) string {
	if short := fmt.Sprintf("%.*s", limits.NameBytes, source); short != source {
		source = short + "..."
	}
	return keyword + " is true (" + source + ")"
}

// triggers evaluates one job's.
type triggers struct {
	*roostv1.Triggers
	d  *Decision
	ad classad.Ad
	// personal is set once an answer may be another for the next job of the array.
	personal bool
	seed     uint64
}

func (d *Decision) triggersOf(sub *state.Submission, b *logv1.Block, proc uint32) *triggers {
	return &triggers{Triggers: b.Terms.Triggers, d: d, ad: ads.Live(sub.Describe(b, proc)), seed: uint64(d.now) + b.Cluster<<32 + uint64(proc)}
}

// Lookup implements classad.Ad.
func (t *triggers) Lookup(lower string) classad.Expr {
	t.personal = t.personal || ads.Personal(lower)
	return t.ad.Lookup(lower)
}

func (t *triggers) eval(source string) classad.Value {
	if source == "" {
		return classad.Undefined()
	}
	d := t.d
	e, known := d.parsed[source]
	if !known {
		if e = ads.Parsed(source); d.parsed == nil {
			d.parsed = map[string]classad.Expr{}
		}
		d.parsed[source] = e
	}
	return classad.Env{My: t, Now: d.seconds, Seed: t.seed}.Eval(e)
}

// holds reports whether a trigger is true. One that is unset, undefined or an error is not.
func (t *triggers) holds(source string) bool {
	yes, _ := t.eval(source).AsBool()
	return yes
}

// hold returns the reason and subcode for a hold by a trigger.
func (t *triggers) hold(keyword, source, reasonSource, subcodeSource string) (reason string, subcode int32) {
	code, _ := t.eval(subcodeSource).AsInt()
	if own, _ := t.eval(reasonSource).AsString(); own != "" {
		return fmt.Sprintf("%.*s", limits.NameBytes, own), int32(code)
	}
	return "held: " + fired(keyword, source), int32(code)
}

// time is now, for a trigger whose answer depends on it.
func (d *Decision) time() policy.Instant {
	d.readClock = true
	return d.now
}

func (d *Decision) seconds() int64 { return d.time().Time().Unix() }
