package check

import (
	"slices"
	"testing"
	"time"

	"github.com/roost-sched/roost/test/chaos/record"
)

// sound is a history in which job a is killed and runs again, and b follows it on its first GPU.
func sound() History {
	return History{
		Runs: []*record.Run{
			{Job: "a", Node: "n1", GPUs: []string{"g1"}, Start: 10, Last: 20},
			{Job: "a", Node: "n2", GPUs: []string{"g2"}, Start: 30, Last: 40, Done: true},
			{Job: "b", Node: "n1", GPUs: []string{"g1"}, Start: 21, Last: 35, Done: true},
		},
		Jobs: map[string]*Job{
			"a":       {ID: 1, EndSeenAt: 41, Listed: []Listed{{ID: 1, State: Completed}}},
			"b":       {ID: 2, Listed: []Listed{{ID: 2, State: Completed}}},
			"removed": {ID: 3, RemovalAsked: true, RemovedAt: 5, Listed: []Listed{{ID: 3, State: Removed}}},
			"refused": {},
		},
		Reservations:  []*Reservation{{ID: 1, Promised: "noon", Listed: "noon"}},
		StarterDeaths: map[string][]time.Duration{},
		Margin:        3,
		Replicas:      map[string]map[string]string{"x": {"jobs": "1"}, "y": {"jobs": "1"}, "z": {"jobs": "1"}},
	}
}

func TestCheck(t *testing.T) {
	finishedThen := func(q Requeue, deaths ...time.Duration) func(History) {
		return func(h History) {
			h.Runs[0].Done, h.Jobs["a"].Requeues, h.StarterDeaths["n1"] = true, []Requeue{q}, deaths
		}
	}
	for name, c := range map[string]struct {
		change func(History)
		want   string
	}{
		"nothing wrong":             {func(History) {}, ""},
		"attempts overlap":          {func(h History) { h.Runs[1].Start = 19 }, Overlap},
		"the job's lock is taken":   {func(h History) { h.Runs[1].ClashedOnJob = true }, Overlap},
		"two runs on a GPU":         {func(h History) { h.Runs[2].Start = 19 }, GPUShared},
		"the GPU's lock is taken":   {func(h History) { h.Runs[2].ClashedOnGPUs = []string{"g1"} }, GPUShared},
		"acknowledged and missing":  {func(h History) { h.Jobs["removed"].Listed = nil }, JobLost},
		"unanswered, ran, missing":  {func(h History) { *h.Jobs["b"] = Job{} }, JobLost},
		"unanswered, ran, listed":   {func(h History) { h.Jobs["b"].ID = 0 }, ""},
		"listed under another id":   {func(h History) { h.Jobs["b"].Listed[0].ID = 9 }, JobLost},
		"completed, never finished": {func(h History) { h.Runs[2].Done = false }, JobLost},
		"queued twice":              {func(h History) { h.Jobs["b"].Listed = make([]Listed, 2) }, JobDoubled},
		"stuck":                     {func(h History) { h.Jobs["b"].Listed[0].State = "idle" }, WrongEnd},
		"removed unasked":           {func(h History) { h.Jobs["removed"].RemovalAsked = false }, WrongEnd},
		"one start after a removal": {func(h History) { h.Jobs["a"].RemovedAt = 25 }, ""},
		"two after a removal":       {func(h History) { h.Jobs["a"].RemovedAt = 5 }, RemovalLost},

		"ran after its end was heard of": {func(h History) { h.Jobs["a"].EndSeenAt = 25 }, RanAgain},
		"finished and ran again":         {finishedThen(Requeue{25, OtherCause}, 22), RanAgain},
		"finished once told to stop":     {func(h History) { h.Runs[0].Done, h.Runs[0].Signalled = true, true }, ""},
		"its starter died":               {finishedThen(Requeue{25, StarterDied}, 22), ""},
		"an earlier starter died":        {finishedThen(Requeue{25, StarterDied}, 9), RanAgain},
		"its node was cut off":           {finishedThen(Requeue{25, LeaseRanOut}), ""},
		"requeued within the margin":     {finishedThen(Requeue{22, LeaseRanOut}), RanAgain},
		"an earlier requeue":             {finishedThen(Requeue{5, StarterDied}, 22), RanAgain},

		"reservation missing": {func(h History) { h.Reservations[0].Listed = "" }, ReservationLost},
		"reservation changed": {func(h History) { h.Reservations[0].Listed = "night" }, ReservationLost},
		"released unasked":    {func(h History) { h.Reservations[0].ListedAsReleased = true }, ReservationLost},
		"release forgotten":   {func(h History) { h.Reservations[0].ReleaseAcknowledged = true }, RemovalLost},

		"a part differs":    {func(h History) { h.Replicas["z"]["jobs"] = "2" }, ReplicasDiffer},
		"a part is missing": {func(h History) { delete(h.Replicas["y"], "jobs") }, ReplicasDiffer},
		"a part too many":   {func(h History) { h.Replicas["y"]["nodes"] = "" }, ReplicasDiffer},
	} {
		t.Run(name, func(t *testing.T) {
			h := sound()
			c.change(h)
			found := Check(h).Violations
			other := slices.ContainsFunc(found, func(v Violation) bool { return v.Promise != c.want })
			if other || c.want != "" && len(found) == 0 {
				t.Errorf("found %v, want %q", found, c.want)
			}
		})
	}
}
