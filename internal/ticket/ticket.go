// Package ticket writes invitations and tokens as one word that survives a terminal and a chat message.
package ticket

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// Kind is what a ticket is for.
type Kind string

// The kinds.
const (
	Invitation Kind = "invitation"
	Token      Kind = "token"
)

func (k Kind) prefix() string { return "roost-" + string(k) + "-" }

// Format returns a ticket as text.
func (k Kind) Format(t *roostv1.Ticket) string {
	data, _ := proto.Marshal(t) // it has no field that can be invalid
	return k.prefix() + base64.RawURLEncoding.EncodeToString(data)
}

// Parse reads a ticket, with whatever white space copying has put into it. Its errors do not quote it.
func (k Kind) Parse(text string) (*roostv1.Ticket, error) {
	encoded, ok := strings.CutPrefix(strings.Join(strings.Fields(text), ""), k.prefix())
	if !ok {
		return nil, fmt.Errorf("that is no %s: one begins with %q", k, k.prefix())
	}
	t := &roostv1.Ticket{}
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || proto.Unmarshal(data, t) != nil || len(t.Pin) != sha256.Size || t.Secret == "" || len(t.Addresses) == 0 ||
		k == Invitation && t.Role == roostv1.Role_ROLE_UNSPECIFIED {
		return nil, fmt.Errorf("the %s is cut short or mangled: copy it again, whole", k)
	}
	return t, nil
}
