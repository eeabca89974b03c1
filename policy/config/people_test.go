package config

import "testing"

func TestIncludes(t *testing.T) {
	people := parse(t, `admins: [ann, 'LAB\bob', "@domain users"]`).Admins
	for _, c := range []struct {
		user, group string
		want        bool
	}{
		{"ann", "", true}, {`LAB\bob`, "", true}, {"eve", "domain users", true},
		{"Ann", "", false}, {"eve", "ann", false}, {"domain users", "", false}, {"@domain users", "", false},
	} {
		if got := people.Includes(c.user, []string{c.group}); got != c.want {
			t.Errorf("Includes(%q, %q) = %v", c.user, c.group, got)
		}
	}
}
