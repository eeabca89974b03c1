package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/roost-sched/roost/client"
	"github.com/roost-sched/roost/cmd/roost/internal/input"
	"github.com/roost-sched/roost/internal/login"
	"github.com/roost-sched/roost/internal/ticket"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func newLoginCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "login [TOKEN]",
		Short: "Store a token, so that commands reach its pool from this machine",
		Long: `Check a token with its pool, and store it in ~/.config/roost/login.json (or under $XDG_CONFIG_HOME).
The token holds the pool's addresses and pins its CA; --addr names other addresses, such as a tunnel's.

Without TOKEN it is asked for, or read from stdin, which keeps it from other users and from the shell's history.
Commands use the login when no pool runs on this machine, and neither $ROOST_ADDR nor $ROOST_TOKEN is set.`,
		Example: `  roost login
  ssh node1 roost token issue --quiet | roost login
  roost login --addr localhost:9618 <token.txt`,
		Args:              arguments(0, 1, ""),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			token, err := g.readToken(cmd, args)
			if err != nil {
				return err
			}
			return g.logIn(cmd.Context(), token)
		},
	}
}

func (g *globals) readToken(cmd *cobra.Command, args []string) (string, error) {
	if len(args) > 0 && args[0] != "-" {
		return args[0], nil
	}
	if file, ok := cmd.InOrStdin().(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return g.askSecret(file, "Token: ")
	}
	data, _, err := input.Read(cmd.InOrStdin(), "-", 1<<20)
	return string(data), err
}

// askSecret reads in raw mode, where Ctrl-C cannot end the program with the echo still off.
func (g *globals) askSecret(terminal *os.File, prompt string) (string, error) {
	before, err := term.MakeRaw(int(terminal.Fd()))
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(int(terminal.Fd()), before) }()
	secret, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{terminal, g.stderr}, "").ReadPassword(prompt)
	if errors.Is(err, io.EOF) {
		fmt.Fprint(g.stderr, "\r\n")
		return "", nil
	}
	return secret, err
}

func (g *globals) logIn(ctx context.Context, token string) error {
	if strings.TrimSpace(token) == "" {
		return usagef("login needs a token: `roost token issue` makes one, on one of the pool's machines")
	}
	t, err := ticket.Token.Parse(token)
	if err != nil {
		return err
	}
	l := login.Login{Addr: cmp.Or(g.addr, strings.Join(t.GetAddresses(), ",")), Token: ticket.Token.Format(t)}
	if g.pool, err = client.Dial(ctx, l.Addr, client.WithToken(l.Token)); err != nil {
		return err
	}
	info, err := g.pool.GetInfo(ctx, &roostv1.GetInfoRequest{})
	if err != nil {
		return err
	}
	path, err := l.Save()
	if err != nil {
		return fmt.Errorf("cannot store the login: %w", err)
	}
	defer g.warnOfOverrides(ctx)
	if g.json {
		return g.printJSON(map[string]any{"user": info.GetUser(), "admin": info.GetAdmin(), "addr": l.Addr, "file": path})
	}
	g.sayf("Logged in to %s as %s. The token is in %s.", l.Addr, info.GetUser(), path)
	return nil
}

// warnOfOverrides names what would send the next command somewhere else than the login says.
func (g *globals) warnOfOverrides(ctx context.Context) {
	for _, name := range []string{"ROOST_ADDR", "ROOST_TOKEN"} {
		if os.Getenv(name) != "" {
			g.warn("$" + name + " is set, and comes before the login")
			return
		}
	}
	if socket := client.LocalSocket(ctx); socket != "" {
		g.warn("the pool at " + socket + " comes before the login, unless --addr or $ROOST_ADDR names another")
	}
}

func newLogoutCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:               "logout",
		Short:             "Forget the stored token",
		Long:              "Forget the stored token. A copy of it still works until it expires, or `roost token revoke` ends it.",
		Example:           "  roost logout",
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			switch err := login.Remove(); {
			case err != nil && !errors.Is(err, login.ErrNone):
				return err
			case g.json:
				return g.printJSON(map[string]bool{"logged_out": err == nil})
			case err != nil:
				g.sayf("No login is stored.")
			default:
				g.sayf("Logged out. The token stays in force until it expires or is revoked.")
			}
			return nil
		},
	}
}
