package admission

import (
	"errors"
	"fmt"
	"net"
	"strconv"

	"github.com/roost-sched/roost/internal/lazy"
	"github.com/roost-sched/roost/internal/limits"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

var (
	memberName = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)
	hostName   = lazy.Regexp(`^[A-Za-z0-9.:%_-]*$`)
)

// MemberName checks the name of a daemon, which is also its node's.
func MemberName(name string) error {
	if !memberName().MatchString(name) {
		return fmt.Errorf("%.80q cannot be a member's name: use up to 64 letters, digits, dots, dashes and underscores", name)
	}
	return nil
}

// Address checks that an address is HOST:PORT. The host may be empty, and the port 0.
func Address(address string) error {
	host, port, err := net.SplitHostPort(address)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || len(host) > limits.NameBytes || !hostName().MatchString(host) {
		return fmt.Errorf("%.100q is not an address of the form HOST:PORT", address)
	}
	return nil
}

// Invitation checks a request for one.
func Invitation(req *roostv1.InviteRequest) error {
	if _, known := roostv1.Role_name[int32(req.Role)]; !known || req.Role == 0 {
		return errors.New("the role must be negotiator, schedd or startd")
	}
	return optionalLength("the invitation's lifetime", req.Lifetime)
}

// Token checks a request for one.
func Token(req *roostv1.IssueTokenRequest) error {
	return errors.Join(Note("label", req.Label), optionalLength("the token's lifetime", req.Lifetime))
}

// Note checks a short text for people.
func Note(what, text string) error {
	if len(text) > limits.NameBytes {
		return fmt.Errorf("the %s is %d bytes long, and the limit is %d", what, len(text), limits.NameBytes)
	}
	return nil
}
