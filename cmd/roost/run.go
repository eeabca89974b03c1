package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/roost-sched/roost/client"
	"github.com/roost-sched/roost/internal/ids"
	"github.com/roost-sched/roost/internal/staging"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func newRunCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] [--] COMMAND [ARG...]",
		Short: "Queue a command, stream its output and wait for it",
		Long: `Queue a command, stream its output and wait for it. Ctrl-C removes the job.

The exit status is the job's own: 128 + the signal if it was killed, 125 if it never ran.
With --json, the output goes to stderr and stdout carries the ended jobs.`,
		Example: `  roost run --gpus 1 nvidia-smi
  roost run --gpus 2 --time 30m -- python eval.py > scores.txt`,
		SuggestFor: []string{"srun"},
		Args:       arguments(1, unlimited, "a command"),
	}
	s := addSubmissionFlags(cmd, g, "do not say why the job waits")
	cmd.Flags().SetInterspersed(false)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		req, err := s.forCommand(args)
		if err != nil {
			return err
		}
		if err := s.complete(cmd.Context(), g, req); err != nil {
			return err
		}
		if s.dryRun {
			return g.printDryRun(req)
		}
		r := &foreground{g: g, quiet: s.quiet}
		return r.run(cmd.Context(), req)
	}
	return cmd
}

// foreground is a submission that lives no longer than the command that watches it.
type foreground struct {
	g     *globals
	quiet bool
	jobs  []*roostv1.JobRef
	// spooled means that their outputs must be fetched.
	spooled  bool
	progress *progressLine
	// removing is set once the jobs are being removed, after which no further job's output begins.
	removing atomic.Bool
}

func (r *foreground) run(ctx context.Context, req *roostv1.SubmitRequest) error {
	if err := r.g.upload(ctx, req, r.quiet); err != nil {
		return err
	}
	r.spooled = req.Spool != nil
	r.progress = r.g.progressLine(r.quiet || !staging.NeedsSpool(req))
	// Signals are caught before the jobs exist, so that none leaves a job behind.
	stop, release := catchStops()
	defer release()

	queued, err := r.g.send(ctx, req)
	if err != nil {
		return err
	}
	r.jobs = []*roostv1.JobRef{{Cluster: queued.GetCluster()}}

	// Watching may block on a full pipe, so signals are answered beside it.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan error, 2)
	go func() { done <- r.watch(ctx, queued) }()
	for {
		select {
		case err := <-done:
			return err
		case sig := <-stop:
			if r.removing.Load() {
				return killedBy(sig.(syscall.Signal))
			}
			stopping, err := r.remove(ctx)
			if err != nil {
				return err
			}
			if stopping && sig == syscall.SIGINT {
				fmt.Fprintln(r.g.stderr, "roost: stopping the job; press Ctrl-C again to leave without waiting for it")
			}
			go func() { done <- r.abandonOutput(ctx, sig.(syscall.Signal)) }()
		}
	}
}

// abandonOutput returns a little after the removed jobs have ended. By then their last words are
// printed, unless nobody reads them.
func (r *foreground) abandonOutput(ctx context.Context, sig syscall.Signal) exitStatus {
	_, _ = r.g.pool.WaitJobs(ctx, &roostv1.WaitJobsRequest{Jobs: r.jobs}) // watch reports any failure
	select {
	case <-ctx.Done():
	case <-time.After(2 * time.Second):
	}
	return killedBy(sig)
}

func (r *foreground) watch(ctx context.Context, queued *roostv1.SubmitResponse) error {
	g, cluster := r.g, queued.GetCluster()
	if !r.quiet {
		if why := g.whyWaiting(ctx, cluster, time.Second); why != "" {
			g.notef("%s", why)
		}
	}
	for proc := uint32(0); proc < queued.GetCount() && !r.removing.Load(); proc++ {
		if err := r.stream(ctx, ids.Ref(cluster, proc), g.jobOutput()); err != nil {
			return err
		}
	}
	outcome := g.awaitJobs(ctx, r.jobs)
	if _, ended := errors.AsType[exitStatus](outcome); r.spooled && (ended || outcome == nil) {
		if _, err := g.fetch(ctx, r.jobs, "", r.quiet); err != nil {
			return fmt.Errorf("%w\nThe pool keeps the outputs: `roost fetch %d` tries again", err, cluster)
		}
	}
	return outcome
}

func (r *foreground) stream(ctx context.Context, job *roostv1.JobRef, stdout io.Writer) error {
	stop := r.progress.follow(ctx, r.g.pool, job)
	err := copyOutput(ctx, r.g.pool, &roostv1.ReadOutputRequest{Job: job, Follow: true}, r.progress.before(stdout), r.progress.before(r.g.stderr))
	stop()
	_, fromPool := errors.AsType[*client.Error](err)
	switch {
	case err == nil:
		return nil
	case !fromPool: // there is nowhere to put the output
		if _, err := r.remove(ctx); err != nil {
			return err
		}
		if errors.Is(err, syscall.EPIPE) {
			return killedBy(syscall.SIGPIPE)
		}
		return fmt.Errorf("%w; the job is removed", err)
	case status.Code(err) == codes.Unavailable || ctx.Err() != nil:
		return fmt.Errorf("%w\nThe job is still in the queue: `roost logs -f %s` follows it again", err, ids.FormatJob(job))
	}
	// The job may well succeed with output that cannot be read back.
	r.g.warn(err.Error())
	return nil
}

// remove removes the jobs, and reports whether some have yet to exit.
func (r *foreground) remove(ctx context.Context) (stopping bool, err error) {
	r.removing.Store(true)
	return r.g.removeJobs(ctx, r.jobs)
}

func (g *globals) removeJobs(ctx context.Context, jobs []*roostv1.JobRef) (stopping bool, err error) {
	removed, err := g.pool.ControlJobs(ctx, &roostv1.ControlJobsRequest{Action: roostv1.JobAction_JOB_ACTION_REMOVE, Jobs: jobs})
	if err != nil && status.Code(err) != codes.FailedPrecondition { // that is, they have ended already
		return false, fmt.Errorf("cannot remove %s: %w", formatJobs(jobs), err)
	}
	return removed.GetStopping() > 0, nil
}
