package main

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/client"
	"github.com/roost-sched/roost/internal/ids"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func newLogsCommand(g *globals) *cobra.Command {
	req := &roostv1.ReadOutputRequest{}
	cmd := &cobra.Command{
		Use:   "logs [-f] ID",
		Short: "Print a job's output",
		Long:  "Print what a job wrote: its stdout on stdout, and its stderr on stderr.",
		Example: `  roost logs 12.3
  roost logs -f 12`,
		SuggestFor:        []string{"log", "tail", "cat", "output"},
		Args:              arguments(1, 1, "a job id"),
		ValidArgsFunction: firstArgument(g.completeJobs(roostv1.JobScope_JOB_SCOPE_UNSPECIFIED)),
		RunE: g.withJobs(func(ctx context.Context, jobs []*roostv1.JobRef) error {
			req.Job = jobs[0]
			if !g.json {
				return copyOutput(ctx, g.pool, req, g.stdout, g.stderr)
			}
			var stdout, stderr strings.Builder
			if err := copyOutput(ctx, g.pool, req, &stdout, &stderr); err != nil {
				return err
			}
			return g.printJSON(map[string]string{
				"id": ids.Job(req.Job.GetCluster(), req.Job.GetProc()), "stdout": stdout.String(), "stderr": stderr.String(),
			})
		}),
	}
	cmd.Flags().BoolVarP(&req.Follow, "follow", "f", false, "wait for the job to start, and go on until it has ended")
	return cmd
}

// copyOutput copies a job's output byte for byte.
func copyOutput(ctx context.Context, pool *client.Client, req *roostv1.ReadOutputRequest, stdout, stderr io.Writer) error {
	for chunk, err := range pool.Output(ctx, req) {
		if err == nil && len(chunk.GetStdout()) > 0 {
			_, err = stdout.Write(chunk.GetStdout())
		}
		if err == nil && len(chunk.GetStderr()) > 0 {
			_, err = stderr.Write(chunk.GetStderr())
		}
		if err != nil {
			return err
		}
	}
	return nil
}
