package grid

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/roost-sched/roost/internal/asuser"
	"github.com/roost-sched/roost/policy/config"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// accounts returns every account that a policy maps to.
func accounts(g *config.Grid) (names []string) {
	for _, issuer := range g.Issuers {
		for _, m := range issuer.Map {
			names = append(names, m.Accounts...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// account returns a local user whom grid jobs may run as. Editing the policy must not give root, and
// a job must not be able to edit the policy.
func (s *Service) account(name string, p *config.Policy) (*roostv1.Caller, *asuser.Account, error) {
	account, err := asuser.Admit(name, s.AllowSystemUsers)
	var caller *roostv1.Caller
	switch {
	case errors.Is(err, asuser.ErrUnknown):
		err = errors.New("the machine that serves the grid interface has no such user")
	case errors.Is(err, asuser.ErrNotRoot):
		err = errors.New("the daemon is not root's, and so can act only for its own user")
	case errors.Is(err, asuser.ErrSystemUser):
		err = errors.New("its uid is below 1000, and the daemon was started without --allow-system-users")
	case err != nil:
	case account.UID == 0 || os.Geteuid() == 0 && (account.GID == 0 || slices.Contains(account.Groups, 0)):
		err = errors.New("it is root, or in root's group")
	default:
		caller, err = s.Identify(name)
	}
	// The user of a daemon that is not root's is an admin too, but there is nobody else.
	if err == nil && !caller.Operator && p.Admins.Includes(caller.Name, caller.Groups) {
		err = errors.New("it is an admin of the pool")
	}
	if err != nil {
		return nil, nil, fmt.Errorf("grid jobs cannot run as %s: %w", name, err)
	}
	caller.Grid, caller.Operator = true, false
	return caller, account, nil
}

// lease picks a subject's account, or "" if there is none to spare. One of several is that subject's
// alone for as long as it has a job here. The caller holds s.mu.
func (s *Service) lease(owner subject, names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	for _, j := range s.jobs[owner] {
		if name := j.record().Account; slices.Contains(names, name) {
			return name
		}
	}
	taken := map[string]bool{}
	for _, jobs := range s.jobs {
		for _, j := range jobs {
			taken[j.record().Account] = true
		}
	}
	if i := slices.IndexFunc(names, func(name string) bool { return !taken[name] }); i >= 0 {
		return names[i]
	}
	return ""
}
