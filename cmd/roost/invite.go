package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/internal/pki"
	"github.com/roost-sched/roost/internal/units"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

const roleChoice = "negotiator, schedd or startd"

func newInviteCommand(g *globals) *cobra.Command {
	req := &roostv1.InviteRequest{}
	var quiet bool
	cmd := &cobra.Command{
		Use:   "invite --role ROLE",
		Short: "Make an invitation with which another machine joins the pool",
		Long: `Make an invitation: the pool's addresses, the pin of its CA, and a secret that expires.
Whoever has it can join, so pass it on as you would a password.

A startd runs jobs. A schedd serves users. A negotiator does both, and keeps a copy of the queue.
Negotiators and schedds are fully trusted.`,
		Example: `  roost invite --role startd
  roost invite --role negotiator --uses 2 --for 10m
  ssh node2 roost join "$(roost invite --role startd --quiet)" --state /var/lib/roost --detach`,
		ValidArgsFunction: cobra.NoFileCompletions,
		Args: cobra.MatchAll(noArguments, func(*cobra.Command, []string) error {
			if req.Role == roostv1.Role_ROLE_UNSPECIFIED {
				return errors.New("invite needs --role: " + roleChoice)
			}
			return nil
		}),
	}
	valueFlag(cmd, &req.Role, "role", "the `ROLE` to join in: "+roleChoice, parseRole, "negotiator", "schedd", "startd")
	valueFlag(cmd, &req.Lifetime, "for", "it expires after `DURATION` (default 1h)", parseLength, someLengths...)
	valueFlag(cmd, &req.Uses, "uses", "at most `N` machines may join with it (default: any number)", atLeast(1), someCounts...)
	cmd.Flags().BoolVarP(&quiet, "quiet", "q", false, "print only the invitation")
	cmd.RunE = g.withPool(func(ctx context.Context) error {
		c, err := g.clock(ctx)
		if err != nil {
			return err
		}
		made, err := g.pool.Invite(ctx, req)
		switch {
		case err != nil:
			return err
		case g.json:
			return g.printJSON(invitationJSON{made.GetInvitation(), pki.RoleName(req.Role), jsonTime(made.GetExpires()), orNull(req.Uses)})
		case quiet:
			g.sayf("%s", made.GetInvitation())
			return nil
		}
		who := "any number of " + pki.RoleName(req.Role) + "s"
		if req.Uses > 0 {
			who = units.Count(int(req.Uses), pki.RoleName(req.Role))
		}
		g.sayf("This invitation admits %s until %s. Keep it secret.", who, c.full(made.GetExpires()))
		listen := " --listen 0.0.0.0:7620"
		if req.Role == roostv1.Role_ROLE_STARTD {
			listen = ""
		}
		g.sayf("On the machine that is to join, run:")
		g.sayf("")
		g.sayf("  roost join %s%s --detach", made.GetInvitation(), listen)
		return nil
	})
	return cmd
}

func parseRole(s string) (roostv1.Role, error) {
	role := pki.ParseRole(s)
	if role == roostv1.Role_ROLE_UNSPECIFIED {
		return role, fmt.Errorf("%q is not %s", s, roleChoice)
	}
	return role, nil
}

type invitationJSON struct {
	Invitation string     `json:"invitation"`
	Role       string     `json:"role"`
	Expires    *time.Time `json:"expires"`
	Uses       *uint32    `json:"uses"`
}
