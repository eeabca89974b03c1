package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/internal/units"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// control finishes rm, hold and release, which differ only in their words and their action.
func (g *globals) control(cmd *cobra.Command, action roostv1.JobAction, done string, from ...roostv1.JobState) *cobra.Command {
	var all bool
	cmd.Flags().BoolVar(&all, "all", false, "all of your own jobs")
	cmd.ValidArgsFunction = g.completeJobs(roostv1.JobScope_JOB_SCOPE_QUEUE, from...)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if all && len(args) > 0 {
			return errors.New("give job ids or --all, not both")
		}
		if all {
			return nil
		}
		return arguments(1, unlimited, "a job id, or --all")(cmd, args)
	}
	cmd.RunE = g.withJobs(func(ctx context.Context, jobs []*roostv1.JobRef) error {
		changed, err := g.pool.ControlJobs(ctx, &roostv1.ControlJobsRequest{Action: action, Jobs: jobs, All: all})
		switch {
		case err != nil:
			return err
		case g.json:
			return g.encode(map[string]uint64{"count": changed.GetCount(), "stopping": changed.GetStopping()}, "")
		case changed.GetCount() == 0:
			g.sayf("No jobs were %s.", done)
		case changed.GetStopping() > 0:
			g.sayf("%s %s; %s still stopping.", capitalize(done), units.Count(int(changed.GetCount()), "job"), units.Digits(int(changed.GetStopping())))
		default:
			g.sayf("%s %s.", capitalize(done), units.Count(int(changed.GetCount()), "job"))
		}
		return nil
	})
	return cmd
}
