package config

import (
	"strings"
	"testing"
)

func TestTheFirstMappingThatFitsDecides(t *testing.T) {
	issuer := parse(t, read(t, "testdata/full.yaml")).Grid.Issuers[0]
	listedOnly := Issuer{Map: issuer.Map[:3]}
	for _, c := range []struct {
		issuer                Issuer
		subject, groups, want string
	}{
		{issuer, "lost,stolen", "/lab/gpu", "refused"},
		{issuer, "s1", "/lab /lab/gpu", "lab1 lab2 in lab"},
		{issuer, "s1", "/lab", "pilot in trial"},
		{issuer, "s1", "/lab/gpu/sub", "pilot in lab"},
		{issuer, "s2", "/lab", "pilot in lab"},
		{listedOnly, "s2", "/lab", "refused"},
	} {
		got := "refused"
		if m, ok := c.issuer.Lookup(c.subject, strings.Fields(c.groups)); ok {
			got = strings.Join(m.Accounts, " ") + " in " + m.Workspace
		}
		if got != c.want {
			t.Errorf("%s of %s: %s, want %s", c.subject, c.groups, got, c.want)
		}
	}
}
