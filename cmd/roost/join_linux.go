package main

import (
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/cmd/roost/internal/input"
	"github.com/roost-sched/roost/internal/daemon"
	"github.com/roost-sched/roost/internal/ticket"
)

func newJoinCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "join INVITATION",
		Short: "Make this machine a member of a pool",
		Long: `Make this machine a member of a pool, in the role that the invitation is for, and start it.
"-" reads the invitation from stdin, which keeps it out of ps and your shell's history.
From then on, "roost up" restarts the member with the same flags.`,
		Example: `  roost join INVITATION --detach
  roost join INVITATION --detach --listen 0.0.0.0:7620 --no-jobs`,
		Args:              arguments(1, 1, "an invitation, from roost invite"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	member, run := g.addMemberFlags(cmd), addRunFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		text := args[0]
		if text == "-" {
			data, _, err := input.Read(cmd.InOrStdin(), text, 1<<20)
			if err != nil {
				return err
			}
			text = string(data)
		}
		invitation, err := ticket.Invitation.Parse(text)
		if err != nil {
			return err
		}
		dir, err := member.state()
		if err != nil {
			return err
		}
		if err := daemon.Join(cmd.Context(), dir, invitation, member.adjust); err != nil {
			return err
		}
		// The daemon runs as `roost up`, so that the invitation does not stay in its command line.
		up := []string{"up", "--" + joiningFlag, "--state", dir, "--log-level", run.logLevel.String(), "--log-format", run.logFormat}
		if run.detach {
			return g.detach(dir, up, nil)
		}
		self, err := os.Executable()
		if err != nil {
			return err
		}
		if g.json {
			up = append(up, "--json")
		}
		return syscall.Exec(self, append([]string{self}, up...), os.Environ())
	}
	return cmd
}
