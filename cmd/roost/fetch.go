package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/internal/ids"
	"github.com/roost-sched/roost/internal/units"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func newFetchCommand(g *globals) *cobra.Command {
	var dir string
	var quiet bool
	cmd := &cobra.Command{
		Use:   "fetch ID...",
		Short: "Copy the outputs of jobs submitted with a token to this machine",
		Long: `Copy the outputs of jobs that were submitted with a token, and transfer files, to where they were
submitted from. The pool keeps them until then, or for as long as its history.

Of a job that has yet to end, this fetches what its earlier attempts delivered.`,
		Example: `  roost wait 12; roost fetch 12
  roost fetch --dir results 12.3`,
		SuggestFor:        []string{"download", "get"},
		Args:              arguments(1, unlimited, "a job id"),
		ValidArgsFunction: g.completeJobs(roostv1.JobScope_JOB_SCOPE_UNSPECIFIED),
		RunE: g.withJobs(func(ctx context.Context, jobs []*roostv1.JobRef) error {
			got, err := g.fetch(ctx, jobs, dir, quiet)
			switch {
			case err != nil:
				return err
			case g.json:
				return g.encode(map[string]int{"files": got.files, "jobs_not_ended": got.unended}, "")
			case quiet:
				return nil
			case got.files > 0:
				g.sayf("Fetched %s.", units.Count(got.files, "file"))
			case got.unended == 0:
				g.sayf("No outputs wait: there were none, or they have been fetched.")
			}
			if got.unended > 0 {
				g.sayf("%s not ended yet: fetch again after `roost wait`.", units.Count(got.unended, "job"))
			}
			return nil
		}),
	}
	valueFlag(cmd, &dir, "dir", "put them in `DIR`, which must exist, in place of the submit directory", notEmpty)
	cmd.Flags().BoolVarP(&quiet, "quiet", "q", false, "print nothing but errors")
	return cmd
}

// upload gives a submission its spool, if it needs one.
func (g *globals) upload(ctx context.Context, req *roostv1.SubmitRequest, quiet bool) error {
	pool, err := g.connect(ctx)
	if err != nil {
		return err
	}
	line := g.progressLine(quiet)
	defer line.clear()
	req.Spool, err = pool.Upload(ctx, req, line.of("uploading the inputs"))
	return err
}

type fetched struct{ files, unended int }

func (g *globals) fetch(ctx context.Context, jobs []*roostv1.JobRef, dir string, quiet bool) (got fetched, err error) {
	var ran []*roostv1.JobRef
	for job, err := range g.pool.Jobs(ctx, &roostv1.ListJobsRequest{Jobs: jobs, Fold: true}) {
		if err != nil {
			return got, err
		}
		if job.GetEndedAt() == nil {
			got.unended += int(max(job.GetCount(), 1))
		}
		if job.GetAttempts() > 0 || job.GetSpool() == "" { // the pool says why the second has nothing
			ran = append(ran, ids.Ref(job.GetCluster(), job.GetProc()))
		}
	}
	line := g.progressLine(quiet)
	defer line.clear()
	for _, job := range ran {
		files, err := g.pool.Fetch(ctx, job, dir, line.of("fetching the outputs of job "+ids.FormatJob(job)))
		if err != nil {
			return got, fmt.Errorf("job %s: %w", ids.FormatJob(job), err)
		}
		got.files += files
	}
	return got, nil
}
