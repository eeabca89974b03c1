package config

import "testing"

func TestIncludes(t *testing.T) {
	people := parse(t, `admins: [user1, 'LAB\user2', "@domain users"]`).Admins
	for _, c := range []struct {
		user, group string
		want        bool
	}{
		{"user1", "", true}, {`LAB\user2`, "", true}, {"user3", "domain users", true},
		{"User1", "", false}, {"user3", "user1", false}, {"domain users", "", false}, {"@domain users", "", false},
	} {
		if got := people.Includes(c.user, []string{c.group}); got != c.want {
			t.Errorf("Includes(%q, %q) = %v", c.user, c.group, got)
		}
	}
}
