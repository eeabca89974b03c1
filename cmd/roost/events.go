package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/cmd/roost/internal/text"
	"github.com/roost-sched/roost/internal/eventjson"
	"github.com/roost-sched/roost/internal/units"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func newEventsCommand(g *globals) *cobra.Command {
	req := &roostv1.WatchEventsRequest{Last: 100}
	cmd := &cobra.Command{
		Use:   "events [-f]",
		Short: "List starts, evictions, warnings and ends, or follow them",
		Long:  "List what has happened in the pool lately. --json prints one object to a line.",
		Example: `  roost events -f --mine
  roost events -f --last 0 --json | jq -r .text`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	owners := addOwnerFlags(cmd)
	cmd.Flags().BoolVarP(&req.Follow, "follow", "f", false, "go on to print events as they happen")
	valueFlag(cmd, &req.Last, "last", "begin with the last `N` events (default 100)", atLeast(0))
	cmd.RunE = g.withPool(func(ctx context.Context) (err error) {
		if req.Owner, err = owners.owner(ctx, g); err != nil {
			return err
		}
		return g.printEvents(ctx, req)
	})
	return cmd
}

func (g *globals) printEvents(ctx context.Context, req *roostv1.WatchEventsRequest) error {
	c, err := g.clock(ctx)
	if err != nil {
		return err
	}
	printed := 0
	for batch, err := range g.pool.Events(ctx, req) {
		if err != nil {
			return err
		}
		if batch.GetMissed() > 0 {
			g.warn("missed " + units.Count(int(batch.GetMissed()), "event") + " that the pool no longer keeps")
		}
		for _, event := range batch.GetEvents() {
			if err := g.printEvent(event, c); err != nil {
				return err
			}
			printed++
		}
		if err := g.out.Flush(); err != nil {
			return err
		}
	}
	if printed == 0 && !g.json {
		g.sayf("No events yet. `roost events -f` waits for them.")
	}
	return nil
}

// printEvent uses fixed widths, since the lines to come are not known.
func (g *globals) printEvent(e *roostv1.Event, c clock) error {
	if !g.json {
		const kindWidth, ownerWidth = 20, 8
		g.sayf("%s  %s  %s  %s", e.GetAt().AsTime().In(c.now.Location()).Format(time.DateTime),
			text.Pad(text.Line(e.GetKind()), kindWidth), text.Pad(text.Line(e.GetOwner()), ownerWidth), e.GetText())
		return nil
	}
	return g.encode(eventjson.New(e), "")
}
