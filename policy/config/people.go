package config

import (
	"slices"
	"strings"

	"github.com/roost-sched/roost/internal/lazy"
	"github.com/roost-sched/roost/internal/limits"
)

// People lists users, and groups with an @ in front.
type People []string

// Includes reports whether p names the user or one of the groups, which are given without the @.
// An empty list includes nobody.
func (p People) Includes(user string, groups []string) bool {
	return slices.ContainsFunc(p, func(name string) bool {
		if group, ok := strings.CutPrefix(name, "@"); ok {
			return slices.Contains(groups, group)
		}
		return name == user
	})
}

// personName takes the names that directory services give, such as user1@example.org, LAB\user1 and
// "@domain users". A space in a user's name is a forgotten comma.
var personName = lazy.Regexp(`^(?:` + nameWord + `|@` + nameWord + `(?: ` + nameWord + `)*)$`)

const nameWord = `[\pL\pN_][\pL\pM\pN_.@$+'\\-]*`

func (r *reader) people(f field) People {
	var people People
	for _, word := range r.words(f) {
		name, ok := r.text(word)
		switch {
		case !ok:
		case slices.Contains([]string{"*", "all", "everyone", "everybody"}, strings.ToLower(name)):
			advice := "name users and @groups"
			if f.key == "who" {
				advice = "remove who to let everyone reserve"
			}
			r.fail(word.line, "%s cannot be %q; %s", f.key, name, advice)
		case len(name) > limits.NameBytes || !personName().MatchString(name):
			r.fail(word.line, `%.60q is not the name of a user or a @group; list them like [user1, "@staff"]`, name)
		default:
			people = append(people, name)
		}
	}
	return people
}
