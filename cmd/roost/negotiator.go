package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/cmd/roost/internal/text"
	"github.com/roost-sched/roost/internal/units"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func newNegotiatorCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "negotiator",
		Aliases: []string{"negotiators"},
		Short:   "List or remove negotiators and schedds, or change the leader",
		Long: `List or remove negotiators and schedds, or change the leader.
To add one, see ` + "`roost invite`.",
		Example: `  roost negotiator list
  roost negotiator handover node2`,
	}
	cmd.AddCommand(newNegotiatorListCommand(g), newNegotiatorRemoveCommand(g), newHandOverCommand(g))
	return cmd
}

func newNegotiatorListCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:               "list",
		Aliases:           []string{"ls"},
		Short:             "List the negotiators and schedds",
		Example:           "  roost negotiator list",
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: g.withPool(func(ctx context.Context) error {
			members, err := g.servingMembers(ctx)
			switch {
			case err != nil:
				return err
			case !g.json:
				return g.printMembers(ctx, members)
			}
			list := make([]memberJSON, len(members))
			for i, m := range members {
				list[i] = memberJSON{
					Name: m.GetName(), Role: text.Enum(m.GetRole()), State: orNull(memberState(m)), Address: orNull(m.GetAddress()),
					Leader: m.GetLeader(), Voter: m.GetVoter(), Unreachable: m.GetUnreachable(), JoinedAt: jsonTime(m.GetJoinedAt()),
				}
			}
			return g.printJSON(list)
		}),
	}
}

// servingMembers returns the negotiators and schedds.
func (g *globals) servingMembers(ctx context.Context) ([]*roostv1.Member, error) {
	listed, err := g.pool.ListMembers(ctx, &roostv1.ListMembersRequest{})
	return slices.DeleteFunc(listed.GetMembers(), func(m *roostv1.Member) bool { return m.GetRole() == roostv1.Role_ROLE_STARTD }), err
}

func (g *globals) printMembers(ctx context.Context, members []*roostv1.Member) error {
	c, err := g.clock(ctx)
	if err != nil {
		return err
	}
	table := text.NewTable(text.Column{Title: "NAME"}, text.Column{Title: "ROLE"}, text.Column{Title: "STATE"},
		text.Column{Title: "ADDRESS"}, text.Column{Title: "JOINED", Elastic: true})
	var voters, up int
	for _, m := range members {
		table.Add(m.GetName(), text.Enum(m.GetRole()), memberState(m), m.GetAddress(), c.short(m.GetJoinedAt()))
		if m.GetVoter() {
			voters++
			if !m.GetUnreachable() {
				up++
			}
		}
	}
	g.printTable(table)
	g.sayf("")
	g.sayf("%d of %s up. The pool needs %d, so it can lose %d.", up, units.Count(voters, "voting negotiator"), voters/2+1, max(0, up-voters/2-1))
	return nil
}

// memberState returns "" for a schedd, whose health the pool does not follow.
func memberState(m *roostv1.Member) string {
	switch {
	case m.GetRole() != roostv1.Role_ROLE_NEGOTIATOR:
		return ""
	case m.GetLeader():
		return "leader"
	case m.GetUnreachable():
		return "unreachable"
	case m.GetVoter():
		return "follower"
	}
	return "catching-up"
}

func newNegotiatorRemoveCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "remove NAME",
		Short:             "Take a negotiator or schedd out of the pool, and revoke its certificate",
		Example:           "  roost negotiator remove node3",
		ValidArgsFunction: firstArgument(g.completeMembers(func(*roostv1.Member) bool { return true })),
	}
	return g.removesMember(cmd, roostv1.Role_ROLE_STARTD, "node")
}

// removesMember makes cmd remove the member that it is given. A member goes in all its roles, so
// one whose role is refused is left to the other command, which says what is meant.
func (g *globals) removesMember(cmd *cobra.Command, refused roostv1.Role, other string) *cobra.Command {
	req := &roostv1.RemoveMemberRequest{}
	cmd.Aliases, cmd.Args = []string{"rm"}, oneName(&req.Name, 1, "a name")
	cmd.Flags().BoolVar(&req.Force, "force", false, "remove it though it has jobs; they run again elsewhere once its lease is over")
	cmd.RunE = g.withPool(func(ctx context.Context) error {
		listed, err := g.pool.ListMembers(ctx, &roostv1.ListMembersRequest{})
		if err != nil {
			return err
		}
		for _, m := range listed.GetMembers() {
			if m.GetName() == req.Name && m.GetRole() == refused {
				return fmt.Errorf("%s is a %s: `roost %s remove %[1]s` takes it out of the pool", req.Name, text.Enum(refused), other)
			}
		}
		removed, err := g.pool.RemoveMember(ctx, req)
		if err != nil {
			return err
		}
		defer g.warn(removed.GetWarnings()...)
		if g.json {
			return g.printJSON(map[string]any{"removed": req.Name, "warnings": orEmpty(removed.GetWarnings())})
		}
		g.sayf("Removed %s. It needs a new invitation to join again.", req.Name)
		return nil
	})
	return cmd
}

// oneName accepts one argument, or none if least is 0, and stores it.
func oneName(to *string, least int, what string) cobra.PositionalArgs {
	return cobra.MatchAll(arguments(least, 1, what), func(_ *cobra.Command, args []string) (err error) {
		if len(args) > 0 {
			*to, err = notEmpty(args[0])
		}
		return err
	})
}

func newHandOverCommand(g *globals) *cobra.Command {
	req := &roostv1.HandOverRequest{}
	return &cobra.Command{
		Use:   "handover [NAME]",
		Short: "Make another negotiator the leader",
		Long:  "Make another negotiator the leader: the one named, or the one that is most up to date. Jobs run on.",
		Example: `  roost negotiator handover
  roost negotiator handover node2`,
		Args:              oneName(&req.To, 0, ""),
		ValidArgsFunction: firstArgument(g.completeMembers(func(m *roostv1.Member) bool { return memberState(m) == "follower" })),
		RunE: g.withPool(func(ctx context.Context) error {
			handed, err := g.pool.HandOver(ctx, req)
			switch {
			case err != nil:
				return err
			case g.json:
				return g.printJSON(map[string]string{"leader": handed.GetLeader()})
			}
			g.sayf("The leader is now %s.", handed.GetLeader())
			return nil
		}),
	}
}

func (g *globals) completeMembers(fits func(*roostv1.Member) bool) cobra.CompletionFunc {
	return g.completeFromPool(func(ctx context.Context, _ string, offer func(value, about string) bool) {
		members, _ := g.servingMembers(ctx)
		for _, m := range members {
			if fits(m) && !offer(m.GetName(), text.Enum(m.GetRole())) {
				return
			}
		}
	})
}

type memberJSON struct {
	Name        string     `json:"name"`
	Role        string     `json:"role"`
	State       *string    `json:"state"`
	Address     *string    `json:"address"`
	Leader      bool       `json:"leader"`
	Voter       bool       `json:"voter"`
	Unreachable bool       `json:"unreachable"`
	JoinedAt    *time.Time `json:"joined_at"`
}
