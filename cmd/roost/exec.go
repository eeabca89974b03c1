package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/roost-sched/roost/cmd/roost/internal/tty"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func newExecCommand(g *globals) *cobra.Command {
	var terminal bool
	cmd := &cobra.Command{
		Use:   "exec [flags] ID [-- COMMAND [ARG...]]",
		Short: "Run a command, or a second shell, inside a running job",
		Long: `Run a command, or with none a shell, inside a running job of yours. It has the job's GPUs,
directory and environment, and ends with the job or when this command is interrupted.
The exit status is the command's. With --json, the output goes to stderr and stdout carries
that status.`,
		Example: `  roost exec 12 -- nvidia-smi
  roost exec 12.3
  roost exec 12 -- tar c checkpoints > checkpoints.tar`,
		SuggestFor:        []string{"ssh"},
		Args:              arguments(1, unlimited, "a job id"),
		ValidArgsFunction: firstArgument(g.completeJobs(roostv1.JobScope_JOB_SCOPE_QUEUE, roostv1.JobState_JOB_STATE_RUNNING)),
	}
	cmd.Flags().BoolVarP(&terminal, "tty", "t", false, "run it on a terminal (default: if both stdin and stdout are one)")
	cmd.Flags().SetInterspersed(false)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// Parsing stopped at the id, and flags may follow it too. It stops again at the command.
		if err := cmd.Flags().Parse(args[1:]); err != nil {
			return usageError{explainFlagError(cmd, err)}
		}
		if cmd.Flags().Changed("help") {
			return cmd.Help()
		}
		command := cmd.Flags().Args()
		return g.withJobs(func(ctx context.Context, jobs []*roostv1.JobRef) error {
			local := tty.New(cmd.InOrStdin(), g.jobOutput())
			order := &roostv1.Exec{Command: command}
			if terminal || !cmd.Flags().Changed("tty") && local.Typed() && local.Shown() {
				order.Terminal = cmp.Or(local.Size(), &roostv1.WindowSize{})
				if name := os.Getenv("TERM"); name != "" {
					order.Env = []string{"TERM=" + name}
				}
			}
			return g.exec(ctx, cmd, local, &roostv1.ChannelTarget{Job: jobs[0], Kind: &roostv1.ChannelTarget_Exec{Exec: order}})
		})(cmd, args[:1])
	}
	return cmd
}

func (g *globals) exec(ctx context.Context, cmd *cobra.Command, local *tty.Local, target *roostv1.ChannelTarget) error {
	// This rides out an outage. The channel cannot be tried again, since that might run the command twice.
	if _, err := g.poolInfo(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	input := make(chan *roostv1.OpenChannelRequest)
	c, first, err := g.openChannel(ctx, target, input)
	if err != nil {
		return err
	}
	stops, release := catchStops()
	defer release()
	if target.GetExec().GetTerminal() != nil {
		if err := local.Raw(); err != nil {
			return fmt.Errorf("cannot set up the terminal: %w", err)
		}
		defer local.Restore()
		followSize(ctx, local, input)
	}
	go pipeInput(ctx, cmd.InOrStdin(), input)
	ended := make(chan error, 1)
	var code int32
	go func() {
		last, err := c.drain(first, func(m *roostv1.OpenChannelResponse) (err error) {
			if len(m.GetStderr()) > 0 {
				_, err = g.stderr.Write(m.GetStderr())
			} else {
				_, err = local.Write(m.GetStdout())
			}
			return err
		})
		switch {
		case errors.Is(err, syscall.EPIPE):
			err = killedBy(syscall.SIGPIPE)
		case status.Code(err) == codes.Unavailable:
			err = fmt.Errorf("%w, so the command was hung up on; the job itself goes on", err)
		}
		code = last.GetExitCode()
		ended <- err
	}()
	select {
	case err = <-ended:
	case sig := <-stops:
		return killedBy(sig.(syscall.Signal))
	}
	if err == nil && g.json {
		err = g.encode(map[string]int32{"exit_code": code}, "")
	}
	if err == nil && code != 0 {
		return exitStatus(code)
	}
	return err
}
