package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
	"github.com/roost-sched/roost/test/chaos/check"
	"github.com/roost-sched/roost/test/chaos/record"
)

// drain waits until a healed pool has run all its jobs, and removes what a burst has left held,
// which are the only held jobs without a GPU.
func (l *load) drain(ctx context.Context) error {
	pool := l.negotiators[0].pool
	return poll(ctx, "the queue to drain", func() bool {
		empty := true
		for job, err := range pool.Jobs(ctx, &roostv1.ListJobsRequest{Scope: roostv1.JobScope_JOB_SCOPE_QUEUE}) {
			if empty = false; err == nil && job.State == roostv1.JobState_JOB_STATE_HELD && job.Terms.Gpus == 0 && job.Attempts == 0 {
				l.jobs[job.Terms.Name].RemovalAsked = true
				_ = l.remove(ctx, pool, &check.Job{ID: job.Cluster}) // the next look finds it again
			}
		}
		return empty
	})
}

// gather completes the history of a run.
func (l *listener) gather(ctx context.Context, h *check.History) error {
	if err := poll(ctx, "the last events", func() bool { return l.catchUp(ctx) }); err != nil {
		return err
	}
	pool := l.negotiators[0].pool
	for job, err := range pool.Jobs(ctx, &roostv1.ListJobsRequest{}) {
		if err != nil {
			return err
		}
		j := h.Jobs[job.Terms.Name]
		if j == nil {
			return fmt.Errorf("the pool lists job %d, %q, which nobody submitted", job.Cluster, job.Terms.Name)
		}
		state := strings.ToLower(strings.TrimPrefix(job.State.String(), "JOB_STATE_"))
		j.Listed = append(j.Listed, check.Listed{ID: job.Cluster, State: state, Reason: job.Reason})
		if n := l.news[job.Cluster]; n != nil {
			j.EndSeenAt, j.Requeues = n.endedAt, n.requeues
		}
	}
	listed, err := pool.ListReservations(ctx, &roostv1.ListReservationsRequest{All: true})
	if err != nil {
		return err
	}
	h.Reservations = l.reservations
	for _, found := range listed.Reservations {
		for _, r := range h.Reservations {
			if r.ID == found.Id {
				r.Listed, r.ListedAsReleased = promise(found), found.State == roostv1.ReservationState_RESERVATION_STATE_RELEASED
			}
		}
	}
	file, err := os.Open(filepath.Join(l.dir, record.File))
	if err != nil {
		return err
	}
	defer file.Close()
	if h.Runs, err = record.Read(file); err != nil {
		return err
	}
	h.Replicas, err = l.replicas(ctx)
	return err
}

func (t *tally) count(h check.History, verdict check.Verdict) {
	for _, j := range h.Jobs {
		if j.ID != 0 {
			t.add(jobsAcknowledged, 1)
		} else {
			t.add(jobsUnacknowledged, 1)
		}
		if j.RemovedAt != 0 {
			t.add(removalsAcknowledged, 1)
		}
	}
	ran := map[string]bool{}
	for _, r := range h.Runs {
		ran[r.Job] = true
	}
	t.add(jobsRun, len(ran))
	t.add(runsRecorded, len(h.Runs))
	t.add(reservationsAcknowledged, len(h.Reservations))
	t.add(rerunsForLease, verdict.Excused[check.LeaseRanOut])
	t.add(rerunsForStarter, verdict.Excused[check.StarterDied])
	t.add(partsCompared, len(h.Replicas["neg1"]))
}
