package main

import (
	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/internal/daemon"
	"github.com/roost-sched/roost/internal/units"
)

func newDownCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "down",
		Short: "Stop the pool on this machine",
		Long: `Stop the pool on this machine. Its running jobs are signalled, killed after their grace, and
run again after the next "roost up", or on another node. Nothing that is queued or reserved is lost.`,
		Example: `  roost down
  roost down --keep-jobs && make install && roost up --detach`,
		SuggestFor:        []string{"stop", "shutdown"},
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	state := g.addStateFlag(cmd)
	keepJobs := cmd.Flags().Bool("keep-jobs", false, "leave running jobs running, as for an upgrade")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dir, err := state()
		if err != nil {
			return err
		}
		stopped, err := daemon.Down(cmd.Context(), dir, *keepJobs)
		if stopped.Untold != nil {
			g.warn("the pool takes this node's jobs to be running until it returns or its lease ends: " + stopped.Untold.Error())
		}
		switch {
		case err != nil:
			return err
		case g.json:
			return g.printJSON(map[string]any{"was_running": stopped.WasRunning, "evicted": stopped.Evicted})
		case stopped.Told:
			g.sayf("Roost is down on this machine, with %s. Batch jobs run again elsewhere; sessions have ended.", units.Count(stopped.Evicted, "evicted job"))
		case stopped.Evicted > 0:
			g.sayf("Roost is down, with %s. Batch jobs run again after the next `roost up`; sessions have ended.", units.Count(stopped.Evicted, "evicted job"))
		case !stopped.WasRunning:
			g.sayf("Roost was not running in %s.", dir)
		case *keepJobs:
			g.sayf("Roost is down. Running jobs keep running.")
		default:
			g.sayf("Roost is down.")
		}
		return nil
	}
	return cmd
}
