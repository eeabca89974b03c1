package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/cmd/roost/internal/text"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func newAuditCommand(g *globals) *cobra.Command {
	req := &roostv1.ListAuditRequest{}
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "List what was done with an admin's rights or with credentials, oldest first",
		Example: `  roost audit --last 20
  roost audit --json | jq '.[] | select(.user == "root")'`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	valueFlag(cmd, &req.Last, "last", "only the newest `N` records (default: all that are kept)", atLeast(1), "10", "100")
	cmd.RunE = g.withPool(func(ctx context.Context) error {
		listed, err := g.pool.ListAudit(ctx, req)
		if err != nil {
			return err
		}
		return g.printAudit(ctx, listed.GetRecords())
	})
	return cmd
}

func (g *globals) printAudit(ctx context.Context, records []*roostv1.AuditRecord) error {
	if g.json {
		list := make([]auditJSON, len(records))
		for i, r := range records {
			list[i] = auditJSON{jsonTime(r.GetAt()), r.GetUser(), orNull(r.GetVia()), r.GetAction()}
		}
		return g.printJSON(list)
	}
	if len(records) == 0 {
		g.sayf("The audit log is empty.")
		return nil
	}
	c, err := g.clock(ctx)
	if err != nil {
		return err
	}
	table := text.NewTable(text.Column{Title: "TIME"}, text.Column{Title: "USER"}, text.Column{Title: "VIA"}, text.Column{Title: "ACTION"})
	for _, r := range records {
		table.Add(c.full(r.GetAt()), r.GetUser(), r.GetVia(), r.GetAction())
	}
	// A record is never cut to the terminal's width: its end may be what matters.
	table.Print(g.out, 0)
	return nil
}

type auditJSON struct {
	At     *time.Time `json:"at"`
	User   string     `json:"user"`
	Via    *string    `json:"via"`
	Action string     `json:"action"`
}
