package ticket

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func sample() *roostv1.Ticket {
	return &roostv1.Ticket{
		Addresses: []string{"node1:9618", "[::1]:9618"}, Pin: []byte(strings.Repeat("\xff", 32)),
		Secret: "secret", Role: roostv1.Role_ROLE_STARTD,
	}
}

func TestATicketSurvivesCopying(t *testing.T) {
	for _, kind := range []Kind{Invitation, Token} {
		text := kind.Format(sample())
		if strings.ContainsAny(text, " +/=") {
			t.Errorf("%q is not one plain word", text)
		}
		if got, err := kind.Parse(" " + text[:40] + "\r\n  " + text[40:] + "\n"); err != nil || !proto.Equal(got, sample()) {
			t.Errorf("got %v, %v", got, err)
		}
	}
}

func TestOneKindIsNotTheOther(t *testing.T) {
	if _, err := Token.Parse(Invitation.Format(sample())); err == nil || !strings.Contains(err.Error(), "roost-token-") {
		t.Errorf("got %v", err)
	}
}

func TestACutTicketIsRefusedAndNotQuoted(t *testing.T) {
	token := sample()
	token.Role = roostv1.Role_ROLE_UNSPECIFIED
	for kind, text := range map[Kind]string{Invitation: Invitation.Format(sample()), Token: Token.Format(token)} {
		for n := range len(text) {
			if _, err := kind.Parse(text[:n]); err == nil || strings.Contains(err.Error(), text[:len(kind.prefix())+1]) {
				t.Errorf("%d of the %d bytes of the %s gave %v", n, len(text), kind, err)
			}
		}
	}
}

func TestATicketNeedsEveryField(t *testing.T) {
	for name, spoil := range map[string]func(*roostv1.Ticket){
		"addresses": func(t *roostv1.Ticket) { t.Addresses = nil },
		"pin":       func(t *roostv1.Ticket) { t.Pin = t.Pin[1:] },
		"secret":    func(t *roostv1.Ticket) { t.Secret = "" },
		"role":      func(t *roostv1.Ticket) { t.Role = roostv1.Role_ROLE_UNSPECIFIED },
	} {
		spoilt := sample()
		spoil(spoilt)
		if _, err := Invitation.Parse(Invitation.Format(spoilt)); err == nil {
			t.Errorf("one with no good %s was taken", name)
		}
	}
}
