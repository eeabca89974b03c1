package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/cmd/roost/internal/text"
	"github.com/roost-sched/roost/internal/units"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func newDrainCommand(g *globals) *cobra.Command {
	req := &roostv1.DrainNodeRequest{}
	var wait bool
	cmd := &cobra.Command{
		Use:   "drain NAME",
		Short: "Start no more jobs on a node; those that run there run on",
		Example: `  roost node drain node2 --reason "fan is failing"
  roost node drain node2 --wait && ssh node2 reboot`,
		SuggestFor:        []string{"cordon"},
		Args:              oneName(&req.Name, 1, "a node's name"),
		ValidArgsFunction: firstArgument(g.completeNodes()),
	}
	valueFlag(cmd, &req.Reason, "reason", "the `TEXT` that everyone sees in the status", anyText)
	cmd.Flags().BoolVar(&wait, "wait", false, "return only when its last job has ended")
	cmd.RunE = g.withPool(func(ctx context.Context) error {
		drained, err := g.pool.DrainNode(ctx, req)
		if err != nil {
			return err
		}
		running := int(drained.GetRunning())
		if wait && running > 0 {
			g.hintf("Waiting for %s on %s. Ctrl-C leaves it draining.", units.Count(running, "job"), req.Name)
			if err := g.awaitDrained(ctx, req.Name); err != nil {
				return err
			}
			running = 0
		}
		switch {
		case g.json:
			return g.printNodeJSON(ctx, req.Name)
		case running > 0:
			g.sayf("%s is draining, with %s still running.", req.Name, units.Count(running, "job"))
		default:
			g.sayf("%s is drained. `roost node resume %[1]s` lets it take jobs again.", req.Name)
		}
		return nil
	})
	return cmd
}

// awaitDrained fails for a node that is lost, since its jobs may still be running.
func (g *globals) awaitDrained(ctx context.Context, name string) error {
	const longestPause = 2 * time.Second
	for pause := 50 * time.Millisecond; ; pause = min(pause*3/2, longestPause) {
		node, err := g.findNode(ctx, name)
		switch state := node.GetState(); {
		case err != nil:
			return err
		case state == roostv1.NodeState_NODE_STATE_DRAINED:
			return nil
		case state != roostv1.NodeState_NODE_STATE_DRAINING:
			return fmt.Errorf("%s is no longer draining: it is %s", name, text.Enum(state))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

func newResumeCommand(g *globals) *cobra.Command {
	req := &roostv1.DrainNodeRequest{Resume: true}
	return &cobra.Command{
		Use:               "resume NAME",
		Short:             "Let a drained node take jobs again",
		Example:           "  roost node resume node2",
		SuggestFor:        []string{"uncordon", "undrain"},
		Args:              oneName(&req.Name, 1, "a node's name"),
		ValidArgsFunction: firstArgument(g.completeNodes()),
		RunE: g.withPool(func(ctx context.Context) error {
			if _, err := g.pool.DrainNode(ctx, req); err != nil {
				return err
			}
			if g.json {
				return g.printNodeJSON(ctx, req.Name)
			}
			g.sayf("Resumed %s.", req.Name)
			return nil
		}),
	}
}

func (g *globals) printNodeJSON(ctx context.Context, name string) error {
	node, err := g.findNode(ctx, name)
	if err != nil {
		return err
	}
	return g.printJSON(newNodeJSON(node))
}
