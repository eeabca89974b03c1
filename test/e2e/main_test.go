package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestMain(m *testing.M) { pool.Main(m) }

// paced runs a story that races the wall clock, with all its times in units. The story returns an
// error where a busy machine could be to blame, and is then told again more slowly. What must hold
// at any speed it reports through t.
func paced(t *testing.T, story func(unit time.Duration) error) {
	t.Helper()
	var err error
	for _, unit := range []time.Duration{time.Second, 2 * time.Second, 5 * time.Second} {
		if err = story(unit); err == nil || t.Failed() {
			return
		}
		t.Logf("with a unit of %v: %v", unit, err)
	}
	t.Error("the story fails at every pace")
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%.3000s", what, diff)
	}
}

// inOrder fails the test if first is after second.
func inOrder(t *testing.T, what string, first, second time.Time) {
	t.Helper()
	if first.After(second) {
		t.Errorf("want %s, but it is the other way by %v", what, first.Sub(second))
	}
}

func idsOf(jobs []pool.Job) []string {
	var ids []string
	for _, job := range jobs {
		ids = append(ids, job.ID)
	}
	slices.Sort(ids)
	return ids
}

// kindsOf returns the kinds of the events about one job or reservation.
func kindsOf(events []pool.Event, id string) []string {
	var kinds []string
	for _, e := range events {
		if e.Job == id || e.Job == "" && e.Reservation == id {
			kinds = append(kinds, e.Kind)
		}
	}
	return kinds
}
