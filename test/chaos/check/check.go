package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/roost-sched/roost/test/chaos/record"
)

// The promises that a run can break.
const (
	JobLost         = "job lost"
	JobDoubled      = "job queued twice"
	WrongEnd        = "wrong end"
	RemovalLost     = "removal lost"
	ReservationLost = "reservation lost"
	Overlap         = "attempts overlap"
	RanAgain        = "finished job ran again"
	GPUShared       = "GPU shared"
	ReplicasDiffer  = "replicas differ"
)

// Violation is a broken promise.
type Violation struct{ Promise, Detail string }

// Verdict is what Check finds.
type Verdict struct {
	Violations []Violation
	// Excused counts the runs that followed one whose result could not reach the pool.
	Excused map[Cause]int
}

func (v *Verdict) broke(promise, format string, args ...any) {
	v.Violations = append(v.Violations, Violation{promise, fmt.Sprintf(format, args...)})
}

// Check judges a run that has been healed and has drained.
func Check(h History) Verdict {
	v := Verdict{Excused: map[Cause]int{}}
	byJob, byGPU := map[string][]*record.Run{}, map[string][]*record.Run{}
	for _, r := range slices.SortedFunc(slices.Values(h.Runs), func(a, b *record.Run) int { return cmp.Compare(a.Start, b.Start) }) {
		byJob[r.Job] = append(byJob[r.Job], r)
		for _, gpu := range r.GPUs {
			byGPU[gpu] = append(byGPU[gpu], r)
		}
		if r.ClashedOnJob {
			v.broke(Overlap, "%s found its job's lock taken", describe(r))
		}
		for _, gpu := range r.ClashedOnGPUs {
			v.broke(GPUShared, "%s found the lock of %s taken", describe(r), gpu)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(h.Jobs)) {
		v.exclusive(Overlap, byJob[name])
		v.kept(name, h.Jobs[name], byJob[name])
		v.once(h, h.Jobs[name], byJob[name])
	}
	for _, gpu := range slices.Sorted(maps.Keys(byGPU)) {
		v.exclusive(GPUShared, byGPU[gpu])
	}
	for _, r := range h.Reservations {
		v.reserved(r)
	}
	v.Violations = append(v.Violations, Replicas(h.Replicas)...)
	return v
}

func describe(r *record.Run) string {
	return fmt.Sprintf("attempt %s of %s (on %s, %.3f to %.3f)", r.Attempt, r.Job, r.Node, r.Start.Seconds(), r.Last.Seconds())
}

// exclusive takes runs in the order of their starts.
func (v *Verdict) exclusive(promise string, runs []*record.Run) {
	var latest *record.Run
	for _, r := range runs {
		if latest != nil && r.Start < latest.Last {
			v.broke(promise, "%s began during %s", describe(r), describe(latest))
		}
		if latest == nil || r.Last > latest.Last {
			latest = r
		}
	}
}

// kept requires that a job ended as its client asked, and that a completed one did its work.
func (v *Verdict) kept(name string, j *Job, runs []*record.Run) {
	switch {
	case len(j.Listed) > 1:
		v.broke(JobDoubled, "%s is listed as %v", name, j.Listed)
	case len(j.Listed) == 0 && j.ID == 0 && len(runs) == 0:
	case len(j.Listed) == 0 || j.ID != 0 && j.Listed[0].ID != j.ID:
		v.broke(JobLost, "%s was acknowledged as %d and ran %d times, and is listed as %v", name, j.ID, len(runs), j.Listed)
	case j.Listed[0].State == Completed:
		if len(runs) == 0 || !runs[len(runs)-1].Done {
			v.broke(JobLost, "%s is listed as completed, but its last run did not finish", name)
		}
	case j.Listed[0].State != Removed || !j.RemovalAsked:
		v.broke(WrongEnd, "%s is listed as %v", name, j.Listed[0])
	}
	// One start may have been on its way to the node.
	if n := len(runs); j.RemovedAt != 0 && n >= 2 && runs[n-2].Start > j.RemovedAt {
		v.broke(RemovalLost, "%s was the second to begin after its removal", describe(runs[n-1]))
	}
}

// once requires that no run follows the end that a client saw, nor without excuse one that finished.
// A run that was told to stop has not finished, however it exits: it may have saved a checkpoint.
func (v *Verdict) once(h History, j *Job, runs []*record.Run) {
	for i, r := range runs {
		if j.EndSeenAt != 0 && r.Last > j.EndSeenAt {
			v.broke(RanAgain, "%s outlasted the job's end, heard of at %.3f", describe(r), j.EndSeenAt.Seconds())
		}
		if i == 0 || !runs[i-1].Done || runs[i-1].Signalled {
			continue
		}
		if cause := h.excuse(j, runs[i-1], r); cause != OtherCause {
			v.Excused[cause]++
		} else {
			v.broke(RanAgain, "%s followed %s, which had finished", describe(r), describe(runs[i-1]))
		}
	}
}

// excuse returns why the result of a finished run could not reach the pool. The pool's word counts
// only where something else bears it out.
func (h History) excuse(j *Job, finished, next *record.Run) Cause {
	for _, q := range j.Requeues {
		if q.At < finished.Last || q.At > next.Start {
			continue
		}
		died := slices.ContainsFunc(h.StarterDeaths[finished.Node], func(at time.Duration) bool {
			return at > finished.Start && at < next.Start+h.Margin // a death is seen a little late
		})
		if q.Cause == StarterDied && died || q.Cause == LeaseRanOut && (died || q.At-finished.Last >= h.Margin) {
			return q.Cause
		}
	}
	return OtherCause
}

func (v *Verdict) reserved(r *Reservation) {
	switch {
	case r.ListedAsReleased && !r.ReleaseAsked:
		v.broke(ReservationLost, "r%d is released, though nobody asked", r.ID)
	case r.ReleaseAcknowledged && !r.ListedAsReleased:
		v.broke(RemovalLost, "the release of r%d was acknowledged, but it is not listed as released", r.ID)
	case r.Listed == "" || !r.ListedAsReleased && r.Listed != r.Promised:
		v.broke(ReservationLost, "r%d was promised as %q, and is listed as %q", r.ID, r.Promised, r.Listed)
	}
}

// Replicas compares each replica with the first.
func Replicas(replicas map[string]map[string]string) []Violation {
	var v Verdict
	names := slices.Sorted(maps.Keys(replicas))
	for _, name := range names {
		first, other := replicas[names[0]], replicas[name]
		var parts []string
		for part, value := range first {
			if theirs, ok := other[part]; !ok || theirs != value {
				parts = append(parts, part)
			}
		}
		for part := range other {
			if _, ok := first[part]; !ok {
				parts = append(parts, part)
			}
		}
		if slices.Sort(parts); len(parts) > 0 {
			v.broke(ReplicasDiffer, "%s and %s differ in %d parts, such as %q", names[0], name, len(parts), parts[:min(len(parts), 5)])
		}
	}
	return v.Violations
}
