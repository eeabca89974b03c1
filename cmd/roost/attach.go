package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/cmd/roost/internal/tty"
	"github.com/roost-sched/roost/internal/ids"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func newAttachCommand(g *globals) *cobra.Command {
	var ports []portPair
	cmd := &cobra.Command{
		Use:   "attach [ID]",
		Short: "Return to a session",
		Long: `Return to a session, with its recent screen. The ID may be left out if you have only one.
` + tty.DetachKeys + ` leaves it again. Several terminals may be attached at once.`,
		Example: `  roost attach
  roost attach 12 --port 6006`,
		SuggestFor:        []string{"reattach", "resume"},
		Args:              arguments(0, 1, "a session's id"),
		ValidArgsFunction: firstArgument(g.completeJobs(roostv1.JobScope_JOB_SCOPE_QUEUE)),
	}
	listFlag(cmd, &ports, "port", "while attached, forward a port, as `[LOCAL:]REMOTE`; may be repeated", parsePorts)
	completeFlag(cmd, "port", cobra.NoFileCompletions)
	cmd.RunE = g.withJobs(func(ctx context.Context, jobs []*roostv1.JobRef) (err error) {
		a := g.newAttachment(cmd.InOrStdin())
		if len(jobs) > 0 {
			a.job = jobs[0]
		} else if a.job, err = g.onlySession(ctx); err != nil {
			return err
		}
		tunnels, err := g.listen(ctx, ports)
		if err != nil {
			return err
		}
		defer tunnels.close()
		tunnels.serve(ctx, a.job, a.say)
		stops, release := catchStops()
		defer release()
		return a.run(ctx, stops, release)
	})
	return cmd
}

// onlySession returns the caller's one running session, or with none running their one waiting.
func (g *globals) onlySession(ctx context.Context) (*roostv1.JobRef, error) {
	info, err := g.poolInfo(ctx)
	if err != nil {
		return nil, err
	}
	var running, all []*roostv1.JobRef
	for job, err := range g.pool.Jobs(ctx, &roostv1.ListJobsRequest{Scope: roostv1.JobScope_JOB_SCOPE_QUEUE, Owner: info.GetUser(), Fold: true}) {
		if err != nil {
			return nil, err
		}
		if job.GetClass() != roostv1.JobClass_JOB_CLASS_INTERACTIVE {
			continue
		}
		all = append(all, ids.Ref(job.GetCluster(), job.GetProc()))
		if job.GetState() == roostv1.JobState_JOB_STATE_RUNNING {
			running = append(running, all[len(all)-1])
		}
	}
	switch {
	case len(running) == 1:
		return running[0], nil
	case len(all) == 1:
		return all[0], nil
	case len(all) == 0:
		return nil, errors.New("you have no session; `roost shell` starts one")
	}
	return nil, fmt.Errorf("you have %d sessions, so name one: %s", len(all), formatJobs(all))
}
