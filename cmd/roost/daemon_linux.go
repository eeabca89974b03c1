package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/internal/statedir"
	"github.com/roost-sched/roost/startd"
)

// runChild does not return in a process that the startd launched as one of its own helpers.
func runChild() { startd.RunChild() }

func daemonCommands(g *globals) []*cobra.Command {
	return []*cobra.Command{newUpCommand(g), newDownCommand(g)}
}

// addStateFlag defines --state, and returns what gives the directory once flags are parsed.
func addStateFlag(cmd *cobra.Command) func() (string, error) {
	var dir string
	cmd.Flags().Func("state", "the pool's state `DIR` (default: "+statedir.SystemDir+" for root, else ~/.local/state/roost)", func(s string) (err error) {
		if dir, err = notEmpty(s); err == nil {
			dir, err = filepath.Abs(dir)
		}
		return err
	})
	_ = cmd.MarkFlagDirname("state")
	return func() (string, error) {
		if dir != "" {
			return dir, nil
		}
		return statedir.Default()
	}
}
