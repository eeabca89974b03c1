// Package site runs a pool that serves the grid interface, and an issuer that it trusts.
package site

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roost-sched/roost/internal/issuertest"
	"github.com/roost-sched/roost/test/internal/loopback"
	"github.com/roost-sched/roost/test/internal/pool"
)

// Options describes a site, which has 4 simulated GPUs.
type Options struct {
	// Issuer holds the issuer's keys but its url, as in a YAML flow mapping. The default maps everyone to Account.
	Issuer string
	// Grid holds more keys of the policy's grid in the same way, and Policy more lines of the policy.
	Grid, Policy string
	// Flags are added to those of `roost up`.
	Flags []string
	// Operator is as in pool.Options.
	Operator string
}

// Site is a pool with a grid interface.
type Site struct {
	*pool.Pool
	Issuer *issuertest.Issuer
	// Address is the HOST:PORT of the interface.
	Address string
	// Account is nobody's, or without root the test's own. In a policy, ACCOUNT stands for it.
	Account string
}

// New returns a site that has not been started, and the flags to start it with.
func New(t testing.TB, o Options) (*Site, []string) {
	t.Helper()
	s := &Site{Issuer: issuertest.Start(t), Address: loopback.NewAddress()}
	trusted, err := os.CreateTemp("/tmp", "roost-issuer")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.Remove(trusted.Name()) })
	_, err = trusted.WriteString(s.Issuer.Authority())
	if err := cmp.Or(err, trusted.Chmod(0o644), trusted.Close()); err != nil {
		t.Fatal(err)
	}
	s.Pool = pool.New(t, pool.Options{GPUs: 4, Operator: o.Operator, Env: []string{"SSL_CERT_FILE=" + trusted.Name()}})
	s.Account = s.AsOrSelf("nobody").Name
	s.WriteFile(s.PolicyFile, s.Policy(o))
	return s, append(append(s.Flags(), "--grid", s.Address), o.Flags...)
}

// Start returns a site that is ready for jobs.
func Start(t testing.TB, o Options) *Site {
	t.Helper()
	s, flags := New(t, o)
	s.Up(flags...)
	return s
}

// Policy returns the text of a policy for the site.
func (s *Site) Policy(o Options) string {
	issuer := `{url: "` + s.Issuer.URL + `", ` + cmp.Or(o.Issuer, "account: ACCOUNT, workspace: lab") + "}"
	grid := `grid: {audience: "` + issuertest.Audience + `", issuers: [` + issuer + "], " + o.Grid + "}\n"
	return strings.ReplaceAll(pool.QuickPolicy+grid+o.Policy, "ACCOUNT", s.Account)
}

// File returns a path in the folder of the grid interface.
func (s *Site) File(name string) string { return filepath.Join(s.State, "grid", name) }
