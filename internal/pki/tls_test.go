package pki_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/internal/pki"
	"github.com/roost-sched/roost/internal/pki/pkitest"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

const (
	negotiator = roostv1.Role_ROLE_NEGOTIATOR
	schedd     = roostv1.Role_ROLE_SCHEDD
	startd     = roostv1.Role_ROLE_STARTD
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// meeting is how a handshake went at each end.
type meeting struct {
	client, server error
	// peer is the client, as the server knows it.
	peer pki.Identity
}

func meet(client, server *tls.Config) (m meeting) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	near := tls.Client(must(net.Dial("tcp", listener.Addr().String())), client)
	defer near.Close()
	far := tls.Server(must(listener.Accept()), server)
	defer far.Close()
	served := make(chan error)
	go func() { served <- far.Handshake() }()
	m.client = near.Handshake()
	m.server = <-served
	m.peer, _ = pki.Peer(far.ConnectionState())
	return m
}

func anyone(pki.Identity) error { return nil }

func says(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }

// forged returns a chain that ends in ca's certificate, though another CA issued its first.
func forged(t *testing.T, ca *pkitest.CA) *tls.Certificate {
	who := pki.Identity{Name: "node1", Role: negotiator}
	own, other := ca.PEM(who, time.Now()), pkitest.New(t).PEM(who, time.Now())
	pair := must(tls.X509KeyPair(other, other))
	pair.Certificate[1] = must(tls.X509KeyPair(own, own)).Certificate[1]
	return &pair
}

func TestMembersKnowEachOther(t *testing.T) {
	ca, now := pkitest.New(t), time.Now()
	var server pki.Identity
	m := meet(ca.Member(startd, now).Client(pki.MembersName, func(who pki.Identity) error {
		server = who
		return nil
	}), ca.Member(negotiator, now).Server())
	if want := (meeting{peer: pki.Identity{ID: "m1", Name: "startd1", Role: startd}}); m != want || server.Name != "negotiator1" {
		t.Errorf("got %+v, and the server was %+v", m, server)
	}
}

func TestAPinnedClientChecksTheServer(t *testing.T) {
	ca, now := pkitest.New(t), time.Now()
	client := pki.Pinned(ca.Pin, pki.UsersName, negotiator)
	// A server whose clock is ahead has a certificate from the client's future.
	for _, issued := range []time.Time{now, now.Add(time.Hour)} {
		if m := meet(client, ca.Member(negotiator, issued).Server()); m != (meeting{}) {
			t.Errorf("issued at %v: got %+v", issued, m)
		}
	}
	for want, c := range map[string]struct {
		server    *tls.Config
		untrusted bool
	}{
		"another CA":        {pkitest.New(t).Member(negotiator, now).Server(), true},
		"is a schedd":       {ca.Member(schedd, now).Server(), true},
		"key usage":         {ca.Member(startd, now).Server(), false},
		"expired":           {ca.Member(negotiator, now.Add(-2*time.Hour)).Server(), false},
		"unknown authority": {&tls.Config{Certificates: []tls.Certificate{*forged(t, ca)}}, false},
	} {
		if err := meet(client, c.server).client; !says(err, want) || c.untrusted && !errors.Is(err, pki.ErrUntrusted) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAMemberTalksOnlyToNegotiatorsThatItAccepts(t *testing.T) {
	ca, now := pkitest.New(t), time.Now()
	member := ca.Member(startd, now)
	for _, server := range []*pki.Credentials{ca.Member(schedd, now), pkitest.New(t).Member(negotiator, now)} {
		if err := meet(member.Client(pki.MembersName, anyone), server.Server()).client; !errors.Is(err, pki.ErrUntrusted) {
			t.Errorf("got %v", err)
		}
	}
	revoked := errors.New("revoked")
	refusing := member.Client(pki.MembersName, func(pki.Identity) error { return revoked })
	if err := meet(refusing, ca.Member(negotiator, now).Server()).client; !errors.Is(err, revoked) {
		t.Errorf("got %v", err)
	}
}

func TestMembersServicesCheckTheClient(t *testing.T) {
	ca, now, who := pkitest.New(t), time.Now(), pki.Identity{Name: "node2", Role: negotiator}
	pair := func(text []byte) *tls.Certificate { return new(must(tls.X509KeyPair(text, text))) }
	for want, shown := range map[string]*tls.Certificate{
		"didn't provide":    {},
		"another CA":        pair(pkitest.New(t).PEM(who, now)),
		"expired":           pair(ca.PEM(who, now.Add(-2*time.Hour))),
		"unknown authority": forged(t, ca),
	} {
		for _, service := range []string{pki.MembersName, pki.RaftName} {
			client := pki.Pinned(ca.Pin, service, negotiator)
			client.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return shown, nil }
			if err := meet(client, ca.Member(negotiator, now).Server()).server; !says(err, want) {
				t.Errorf("%s: got %v, want %q", service, err, want)
			}
		}
	}
}

func TestOrdinaryTLSSettingsAcceptASchedd(t *testing.T) {
	ca := pkitest.New(t)
	chain := forged(t, ca).Certificate
	roots := x509.NewCertPool()
	roots.AddCert(must(x509.ParseCertificate(chain[len(chain)-1])))
	if m := meet(&tls.Config{RootCAs: roots, ServerName: pki.UsersName}, ca.Member(schedd, time.Now()).Server()); m != (meeting{}) {
		t.Errorf("got %+v", m)
	}
}

func TestRenewalReachesSettingsThatAreInUse(t *testing.T) {
	ca, now := pkitest.New(t), time.Now().Truncate(time.Second)
	var member pki.Credentials
	client, server := pki.Pinned(ca.Pin, pki.UsersName, schedd), member.Server()
	if err := meet(client, server).server; !says(err, "no certificate yet") {
		t.Errorf("got %v", err)
	}
	if err := member.Set(ca.PEM(pki.Identity{Name: "node1", Role: schedd}, now)); err != nil {
		t.Fatal(err)
	}
	if m := meet(client, server); m != (meeting{}) {
		t.Errorf("got %+v", m)
	}
	if issued, expires := member.Validity(); !issued.Equal(now) || !expires.Equal(now.Add(time.Hour)) {
		t.Errorf("in force from %v to %v", issued, expires)
	}
}

func TestUnusableKeysAndChainsAreRefused(t *testing.T) {
	ca := pkitest.New(t)
	other := must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader))
	for _, key := range [][]byte{nil, must(x509.MarshalPKIXPublicKey(other.Public()))} {
		if _, err := ca.Issue(pki.Identity{Role: startd}, key, time.Now(), time.Hour); !says(err, "P-256") {
			t.Errorf("got %v", err)
		}
	}
	pair := forged(t, ca)
	if new(pki.Credentials).Set(must(pki.Encode(pair.PrivateKey.(*ecdsa.PrivateKey), pair.Certificate))) == nil {
		t.Error("a chain that does not hold together was taken")
	}
}
