package ads

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/roost-sched/roost/internal/classad"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// HTCondor's values of JobStatus.
const (
	StatusIdle = iota + 1
	StatusRunning
	StatusRemoved
	StatusCompleted
	StatusHeld
)

// HTCondor's values of HoldReasonCode.
const (
	HoldByUser       = 1
	HoldByPolicy     = 3
	HoldOutputs      = 12
	HoldInputs       = 13
	HoldAtSubmission = 15
	HoldMissedStart  = 20
)

// Status returns a job's JobStatus. A job that failed is completed if it has an exit status, and
// removed if it never ran. One that is being stopped to be held or removed counts as that already.
func Status(j *roostv1.Job) int {
	switch cmp.Or(j.StoppingFor, j.State) {
	case roostv1.JobState_JOB_STATE_RUNNING:
		return StatusRunning
	case roostv1.JobState_JOB_STATE_HELD:
		return StatusHeld
	case roostv1.JobState_JOB_STATE_REMOVED:
		return StatusRemoved
	case roostv1.JobState_JOB_STATE_COMPLETED, roostv1.JobState_JOB_STATE_FAILED:
		if j.ExitCode == nil {
			return StatusRemoved
		}
		return StatusCompleted
	default:
		return StatusIdle
	}
}

// Job returns a job's ad, which works out each attribute when asked. Those that come from the
// launch are there as far as that is. A custom attribute does not hide one of Roost's.
func Job(j *roostv1.Job) Listed { return jobAd{j} }

// Live is Job as its triggers see it: RemoteWallClockTime includes the attempt that runs.
func Live(j *roostv1.Job) classad.Ad { return liveAd{jobAd{j}} }

// IsJobAttribute reports whether Roost itself ever gives a job an attribute.
func IsJobAttribute(name string) bool { return jobIndex()[strings.ToLower(name)] != nil }

// Personal reports whether an attribute, named in lower case, differs among jobs that are otherwise alike.
func Personal(lower string) bool { return lower == "procid" || lower == "globaljobid" }

type jobAd struct{ job *roostv1.Job }

func (ad jobAd) Lookup(lower string) classad.Expr {
	if get := jobIndex()[lower]; get != nil {
		if e := get(ad.job); e != nil {
			return e
		}
	}
	for name, source := range ad.job.Launch.GetAttributes() {
		if strings.EqualFold(name, lower) {
			return Parsed(source)
		}
	}
	return nil
}

func (ad jobAd) All() iter.Seq2[string, classad.Expr] {
	return func(yield func(string, classad.Expr) bool) {
		for _, a := range jobAttributes {
			if e := a.get(ad.job); e != nil && !yield(a.name, e) {
				return
			}
		}
		custom := ad.job.Launch.GetAttributes()
		for _, name := range slices.Sorted(maps.Keys(custom)) {
			get := jobIndex()[strings.ToLower(name)]
			if e := Parsed(custom[name]); e != nil && (get == nil || get(ad.job) == nil) && !yield(name, e) {
				return
			}
		}
	}
}

type liveAd struct{ jobAd }

func (ad liveAd) Lookup(lower string) classad.Expr {
	if j := ad.job; lower == "remotewallclocktime" && j.State == roostv1.JobState_JOB_STATE_RUNNING && j.EndedAt == nil {
		return Parsed(fmt.Sprintf("time() - %d + %f", j.StartedAt.GetSeconds(), seconds(j.Career.GetRunTime())))
	}
	return ad.jobAd.Lookup(lower)
}

// Expression is one of those in a job's terms, under its submit keyword.
type Expression struct {
	Keyword string
	Text    *string
	// Trigger is set for those that are evaluated in the job's ad alone.
	Trigger bool
}

// Expressions lists those that are set.
func Expressions(t *roostv1.Terms) []Expression {
	if t == nil || t.Requirements == "" && t.Rank == "" && t.RequireGpus == "" && t.Triggers == nil {
		return nil
	}
	all := []Expression{{"requirements", &t.Requirements, false}, {"rank", &t.Rank, false}, {"require_gpus", &t.RequireGpus, false}}
	if g := t.Triggers; g != nil {
		all = append(all, []Expression{
			{"periodic_hold", &g.PeriodicHold, true}, {"periodic_hold_reason", &g.PeriodicHoldReason, true},
			{"periodic_hold_subcode", &g.PeriodicHoldSubcode, true}, {"periodic_release", &g.PeriodicRelease, true},
			{"periodic_remove", &g.PeriodicRemove, true}, {"periodic_vacate", &g.PeriodicVacate, true},
			{"on_exit_hold", &g.OnExitHold, true}, {"on_exit_hold_reason", &g.OnExitHoldReason, true},
			{"on_exit_hold_subcode", &g.OnExitHoldSubcode, true}, {"on_exit_remove", &g.OnExitRemove, true},
			{"retry_until", &g.RetryUntil, true}, {"leave_in_queue", &g.LeaveInQueue, true},
		}...)
	}
	return slices.DeleteFunc(all, func(e Expression) bool { return *e.Text == "" })
}
