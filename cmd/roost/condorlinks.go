package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/cmd/roost/internal/condor"
	"github.com/roost-sched/roost/internal/units"
)

func newCondorLinksCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "condor-links DIR",
		Short: "Make condor_submit, condor_q and the like in a directory",
		Long: `Make symbolic links to this program in DIR, named as HTCondor's commands are. Called by
one of those names, it has that command's flags and output.

No link is made if a file of such a name is there already, unless that is a link to roost.`,
		Example:           "  roost condor-links ~/.local/bin\n  condor_submit train.sub",
		Args:              arguments(1, 1, "a directory"),
		ValidArgsFunction: firstArgument(cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)),
		RunE: func(_ *cobra.Command, args []string) error {
			dir, err := notEmpty(args[0])
			if err != nil {
				return usagef("the directory: %v", err)
			}
			program, err := os.Executable()
			if err != nil {
				return fmt.Errorf("cannot tell where this program is: %w", err)
			}
			links, err := condor.Link(program, dir)
			switch {
			case err != nil:
				return err
			case g.json:
				return g.printJSON(links)
			}
			g.sayf("Linked %s in %s to %s.", units.Count(len(links), "command"), dir, program)
			return nil
		},
	}
}
