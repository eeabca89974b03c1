//go:build !linux

package main

import "github.com/spf13/cobra"

// A pool runs only on Linux. Elsewhere the program has the other commands.

func runChild() {}

func daemonCommands(*globals) (pool, cluster, negotiator []*cobra.Command) { return nil, nil, nil }
