package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/cmd/roost/internal/text"
	"github.com/roost-sched/roost/internal/daemon"
	"github.com/roost-sched/roost/internal/units"
	"github.com/roost-sched/roost/negotiator"
)

func newRestoreCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Make a state directory from a backup",
		Long: `Make a state directory from a backup, for a pool with this machine as its only negotiator.
Every unfinished job is held, since it may have run after the backup was taken. Nodes and schedds
come back by themselves if --listen is an address that one of the old negotiators had.`,
		Example: "  roost restore pool.backup --state /var/lib/roost --listen 0.0.0.0:7620",
		Args:    arguments(1, 1, "a file from roost backup"),
	}
	member := g.addMemberFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir, err := member.state()
		if err != nil {
			return err
		}
		backup := cmd.InOrStdin()
		if args[0] != "-" {
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			backup = file
		}
		epoch, err := daemon.Restore(dir, backup, member.adjust)
		if err != nil {
			return err
		}
		return g.printEpoch(dir, epoch, "")
	}
	return cmd
}

func newRecoverCommand(g *globals) *cobra.Command {
	var sure bool
	cmd := &cobra.Command{
		Use:   "recover --others-are-gone",
		Short: "Make this stopped negotiator the only one, after a quorum is lost for good",
		Long: `Make this stopped negotiator the pool's only one, after most of the others are lost for good.
Stop any that are left first: they are revoked, and must join again. What only the lost ones had
logged is lost, so every unfinished job is held, and running ones are stopped.`,
		Example:           "  roost down --keep-jobs && roost negotiator recover --others-are-gone && roost up --detach",
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	state := g.addStateFlag(cmd)
	cmd.Flags().BoolVar(&sure, "others-are-gone", false, "confirm that no other negotiator of this pool runs, or will again")
	cmd.RunE = func(*cobra.Command, []string) error {
		if !sure {
			return usagef("if other negotiators still run, this splits the pool in two: make sure that none does, and add --others-are-gone")
		}
		dir, err := state()
		if err != nil {
			return err
		}
		epoch, kept, err := daemon.Recover(dir)
		if err != nil {
			return err
		}
		return g.printEpoch(dir, epoch, kept)
	}
	return cmd
}

func (g *globals) printEpoch(dir string, epoch negotiator.Epoch, kept string) error {
	if g.json {
		return g.printJSON(map[string]any{"state": dir, "as_of": epoch.At.UTC(), "held": epoch.Held, "old_files": orNull(kept)})
	}
	g.sayf("The pool is as it was at %s, with %s for an admin to release. Tokens and invitations are revoked.",
		units.FormatFullTime(epoch.At.Local()), units.Count(int(epoch.Held), "held job"))
	if kept != "" {
		g.sayf("The negotiator's old files are in %s.", kept)
	}
	g.sayf("Start it with: %s", text.Command([]string{"roost", "up", "--detach", "--state", dir}))
	return nil
}
