package main

import (
	"context"
	"fmt"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/cmd/roost/internal/text"
	"github.com/roost-sched/roost/internal/ids"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func newForwardCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forward ID [LOCAL:]REMOTE...",
		Short: "Reach a port of a job, such as Jupyter's, from here",
		Long: `Listen on 127.0.0.1:LOCAL and pass each connection to port REMOTE of a job of yours, until the
job ends or you press Ctrl-C. LOCAL 0 takes any free port. Others on either machine can reach
these ports too, so leave the server's own token or password on.`,
		Example: `  roost forward 12 9999:8888
  roost forward 12.3 0:6006 --json`,
		SuggestFor:        []string{"port-forward", "tunnel"},
		Args:              arguments(2, unlimited, "a job id and a port"),
		ValidArgsFunction: firstArgument(g.completeJobs(roostv1.JobScope_JOB_SCOPE_QUEUE)),
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var ports []portPair
		for _, arg := range args[1:] {
			pair, err := parsePorts(arg)
			if err != nil {
				return usageError{err}
			}
			ports = append(ports, pair)
		}
		return g.withJobs(func(ctx context.Context, jobs []*roostv1.JobRef) error { return g.forward(ctx, jobs[0], ports) })(cmd, args[:1])
	}
	return cmd
}

func (g *globals) forward(ctx context.Context, job *roostv1.JobRef, ports []portPair) error {
	if err := g.mayForward(ctx, job); err != nil {
		return err
	}
	tunnels, err := g.listen(ctx, ports)
	if err != nil {
		return err
	}
	defer tunnels.close()
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	tunnels.serve(ctx, job, func(line string) { fmt.Fprintln(g.stderr, "roost: "+text.Line(line)) })
	if g.json {
		list := []map[string]any{}
		for _, t := range tunnels.all {
			list = append(list, map[string]any{"local": t.address(), "remote": t.remote})
		}
		if err := g.encode(list, ""); err != nil {
			return err
		}
	}
	if err := g.out.Flush(); err != nil {
		return err
	}
	_, err = g.pool.WaitJobs(ctx, &roostv1.WaitJobsRequest{Jobs: []*roostv1.JobRef{job}})
	if interrupted := ctx.Err() != nil; interrupted {
		err = nil // Ctrl-C is how this command is meant to end
	} else if err == nil {
		g.notef("job %s has ended", ids.FormatJob(job))
	}
	return err
}

// mayForward says at once what the pool would say to each connection.
func (g *globals) mayForward(ctx context.Context, ref *roostv1.JobRef) error {
	for job, err := range g.pool.Jobs(ctx, &roostv1.ListJobsRequest{Jobs: []*roostv1.JobRef{ref}, Fold: true}) {
		switch id := ids.FormatJob(ref); {
		case err != nil:
			return err
		case job.GetLaunch() == nil:
			return fmt.Errorf("permission denied: job %s belongs to %s, and is private to its owner and admins", id, job.GetOwner())
		case ref.Proc == nil && job.GetSubmissionSize() > 1:
			return fmt.Errorf("submission %s has %d jobs: name one, such as %[1]s.0", id, job.GetSubmissionSize())
		case job.GetEndedAt() != nil:
			return fmt.Errorf("job %s has ended", id)
		}
	}
	return nil
}
