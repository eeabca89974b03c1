package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roost-sched/roost/cmd/roost/internal/jobjson"
	"github.com/roost-sched/roost/cmd/roost/internal/text"
	"github.com/roost-sched/roost/internal/ids"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func newWaitCommand(g *globals) *cobra.Command {
	var timeout *durationpb.Duration
	cmd := &cobra.Command{
		Use:   "wait ID...",
		Short: "Wait for jobs to end, and pass on their exit status",
		Long: `Wait for jobs to end.

The exit status is that of the first job that did not complete: its own, 128 + the signal
if it was killed, or 125 if it never ran. If the timeout passes first it is 1.`,
		Example: `  roost wait 12 && echo done
  roost wait --timeout 2h 12.3 13`,
		Args:              arguments(1, unlimited, "a job id"),
		ValidArgsFunction: g.completeJobs(roostv1.JobScope_JOB_SCOPE_QUEUE),
		RunE: g.withJobs(func(ctx context.Context, jobs []*roostv1.JobRef) error {
			if timeout != nil {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, timeout.AsDuration())
				defer cancel()
			}
			err := g.awaitJobs(ctx, jobs)
			if timeout != nil && errors.Is(err, context.DeadlineExceeded) {
				return fmt.Errorf("timed out after %s waiting for %s to end", formatLength(timeout), formatJobs(jobs))
			}
			return err
		}),
	}
	valueFlag(cmd, &timeout, "timeout", "give up after `DURATION`; the jobs go on", parseLength, someLengths...)
	return cmd
}

// awaitJobs waits for the jobs to end, says what went wrong, and returns their exit status.
func (g *globals) awaitJobs(ctx context.Context, jobs []*roostv1.JobRef) error {
	ended, err := g.pool.WaitJobs(ctx, &roostv1.WaitJobsRequest{Jobs: jobs})
	if err != nil {
		return err
	}
	if g.json {
		// The jobs ended in time, so a timeout must not cut their listing short.
		listing := g.pool.Jobs(context.WithoutCancel(ctx), &roostv1.ListJobsRequest{Jobs: jobs})
		if err := jobjson.Write(g.out, listing, false); err != nil {
			return err
		}
	}
	job := ended.GetFirstUnsuccessful()
	if job == nil {
		return nil
	}
	state, outcome := text.Enum(job.GetState()), cmp.Or(job.GetReason(), statusOf(job).Error())
	if !strings.HasPrefix(outcome, state) { // as "removed by root" does
		outcome = state + ": " + outcome
	}
	g.notef("job %s %s", ids.Job(job.GetCluster(), job.GetProc()), outcome)
	if ended.GetCompleted()+ended.GetFailed()+ended.GetRemoved() > 1 {
		g.notef("in all, %s", tally{
			roostv1.JobState_JOB_STATE_COMPLETED: ended.GetCompleted(),
			roostv1.JobState_JOB_STATE_FAILED:    ended.GetFailed(),
			roostv1.JobState_JOB_STATE_REMOVED:   ended.GetRemoved(),
		})
	}
	return statusOf(job)
}
