package main

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/internal/version"
)

func newVersionCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print this program's version",
		Example:           "  roost version --json",
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			if g.json {
				return g.printJSON(map[string]string{
					"version": version.String(), "go": runtime.Version(), "os": runtime.GOOS, "arch": runtime.GOARCH,
				})
			}
			g.sayf("roost %s", version.String())
			return nil
		},
	}
}
