package asuser

import (
	"errors"
	"os"
)

// firstOrdinaryUID is where Linux distributions begin to number people.
const firstOrdinaryUID = 1000

// ErrSystemUser means that the user is root or a service, whom the node may not act for.
var ErrSystemUser = errors.New("the owner has a uid below 1000, and the node serves such users only for jobs " +
	"submitted on its own socket, unless it is started with --allow-system-users")

// Admit is Lookup, but refuses a system user unless told otherwise: being root on one machine of a
// pool must not give root on the rest. A process that is not root has no such rights to give away.
func Admit(name string, allowSystemUser bool) (*Account, error) {
	account, err := Lookup(name)
	if err == nil && account.UID < firstOrdinaryUID && !allowSystemUser && os.Geteuid() == 0 {
		return nil, ErrSystemUser
	}
	return account, err
}

// Refusal reports whether an error of Admit is this node's answer, and not a failure to find one.
func Refusal(err error) bool {
	return errors.Is(err, ErrUnknown) || errors.Is(err, ErrNotRoot) || errors.Is(err, ErrSystemUser)
}
