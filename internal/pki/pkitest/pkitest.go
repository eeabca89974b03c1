// Package pkitest makes real certificates and tokens for tests.
package pkitest

import (
	"crypto/x509"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roost-sched/roost/internal/pki"
	"github.com/roost-sched/roost/internal/ticket"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// CA is a new pool's authority.
type CA struct {
	*pki.Authority
	Pin []byte
	// Key is the CA's own, in DER.
	Key []byte
	t   testing.TB
}

// New returns a CA that has been in force for a year.
func New(t testing.TB) *CA {
	ca := &CA{t: t}
	certificate, key, err := pki.NewAuthority(time.Now().AddDate(-1, 0, 0))
	ca.check(err)
	ca.Authority, err = pki.LoadAuthority(certificate, key)
	ca.check(err)
	ca.Pin, ca.Key = pki.Pin(certificate), key
	return ca
}

func (ca *CA) check(err error) {
	ca.t.Helper()
	if err != nil {
		ca.t.Fatal(err)
	}
}

// PEM returns a new key and its chain. The certificate expires an hour after it was issued.
func (ca *CA) PEM(who pki.Identity, issued time.Time) []byte {
	key, err := pki.NewKey()
	ca.check(err)
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	ca.check(err)
	chain, err := ca.Issue(who, public, issued, time.Hour)
	ca.check(err)
	text, err := pki.Encode(key, chain)
	ca.check(err)
	return text
}

// Member returns the credentials of a member that is named after its role.
func (ca *CA) Member(role roostv1.Role, issued time.Time) *pki.Credentials {
	c := &pki.Credentials{}
	ca.check(c.Set(ca.PEM(pki.Identity{ID: "m1", Name: pki.RoleName(role) + "1", Role: role}, issued)))
	return c
}

// Secret returns that of the token t1, which is user1's.
func (ca *CA) Secret(lifetime time.Duration) string {
	secret, err := ca.Sign(&roostv1.Token{Id: "t1", User: "user1", Expires: timestamppb.New(time.Now().Add(lifetime))})
	ca.check(err)
	return secret
}

// Token returns the whole text of that token.
func (ca *CA) Token(lifetime time.Duration, addresses ...string) string {
	return ticket.Token.Format(&roostv1.Ticket{Addresses: addresses, Pin: ca.Pin, Secret: ca.Secret(lifetime)})
}
