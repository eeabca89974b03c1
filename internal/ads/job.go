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

// IsJobAttribute reports whether Roost itself ever gives a job an attribute.
func IsJobAttribute(name string) bool { return jobIndex()[strings.ToLower(name)] != nil }

// JobAd is a job's ad. It works out each attribute when first asked, and notes which were, so that
// one evaluation can answer for many jobs. It is not for concurrent use.
type JobAd struct {
	job  *roostv1.Job
	live bool
	read map[string]classad.Expr
	// custom holds the sources of the launch's attributes, by their names in lower case.
	custom map[string]string
	// sought holds the names that were looked for among those, and found counts the ones that are there.
	sought map[string]bool
	found  int

	personal, fromLaunch bool
	parsedBytes          int
}

// Job returns a job's ad. The attributes that come from the launch are there as far as that is. A
// custom attribute does not hide one of Roost's.
func Job(j *roostv1.Job) *JobAd { return &JobAd{job: j} }

// Live is Job as its triggers see it: RemoteWallClockTime includes the attempt that runs, and a job
// that asks for no memory asks, as in HTCondor, for what it has used.
func Live(j *roostv1.Job) *JobAd { return &JobAd{job: j, live: true} }

// Lookup implements classad.Ad.
func (ad *JobAd) Lookup(lower string) classad.Expr {
	e, known := ad.read[lower]
	if known {
		return e
	}
	if e = ad.own(lower); e == nil {
		e = ad.seek(lower)
	}
	if ad.read == nil {
		ad.read = map[string]classad.Expr{}
	}
	ad.read[lower] = e
	return e
}

func (ad *JobAd) own(lower string) classad.Expr {
	j := ad.job
	switch lower {
	case "procid", "globaljobid":
		ad.personal = true
	case "cmd", "arguments", "environment", "iwd", "in", "out", "err", "userlog", "transferinput", "transferoutput":
		ad.fromLaunch = true
	case "remotewallclocktime":
		if ad.live && j.State == roostv1.JobState_JOB_STATE_RUNNING && j.EndedAt == nil {
			return Parsed(fmt.Sprintf("time() - %d + %f", j.StartedAt.GetSeconds(), seconds(j.Career.GetRunTime())))
		}
	case "requestmemory":
		if ad.live && j.Terms.GetMemoryMib() == 0 && j.Career.GetPeakMemoryKib() > 0 {
			lower = "memoryusage"
		}
	}
	if get := jobIndex()[lower]; get != nil {
		return get(j)
	}
	return nil
}

func (ad *JobAd) seek(lower string) classad.Expr {
	if ad.sought == nil {
		ad.sought, ad.custom = map[string]bool{}, map[string]string{}
		for name, source := range ad.job.Launch.GetAttributes() {
			ad.custom[strings.ToLower(name)] = source
		}
	}
	ad.sought[lower] = true
	source, ok := ad.custom[lower]
	if ok {
		ad.found, ad.parsedBytes = ad.found+1, ad.parsedBytes+len(source)
	}
	return Parsed(source)
}

// Personal reports whether something was read that differs among jobs that are otherwise alike.
func (ad *JobAd) Personal() bool { return ad.personal }

// Private reports whether something was read that only the owner and admins may see.
func (ad *JobAd) Private() bool { return ad.fromLaunch || ad.found > 0 }

// ParsedBytes returns the size of the custom attributes that were read.
func (ad *JobAd) ParsedBytes() int { return ad.parsedBytes }

// SameWith reports whether all that was read is sure to be the same with another launch.
func (ad *JobAd) SameWith(other *roostv1.Launch) bool {
	if ad.fromLaunch || len(ad.sought) == 0 {
		return !ad.fromLaunch
	}
	found := 0
	for name, source := range other.GetAttributes() {
		if lower := strings.ToLower(name); ad.sought[lower] {
			if found++; ad.custom[lower] != source {
				return false
			}
		}
	}
	return found == ad.found
}

// All implements Listed.
func (ad *JobAd) All() iter.Seq2[string, classad.Expr] {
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
