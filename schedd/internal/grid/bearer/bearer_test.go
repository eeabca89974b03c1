package bearer

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/roost-sched/roost/internal/issuertest"
	"github.com/roost-sched/roost/policy/config"
)

type changes = issuertest.Claims

// site trusts one issuer, by a clock that can be put forward.
type site struct {
	*Verifier
	t      *testing.T
	issuer *issuertest.Issuer
	grid   config.Grid
	ahead  atomic.Int64
}

func newSite(t *testing.T, keys string) *site {
	s := &site{t: t, issuer: issuertest.Start(t)}
	s.Verifier = NewVerifier(t.TempDir(), s.issuer.Client().Transport)
	s.now = func() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())) }
	s.grid = config.Grid{Audience: []string{"other", issuertest.Audience}, Issuers: []config.Issuer{{URL: s.issuer.URL, Keys: keys}}}
	return s
}

func (s *site) wait(d time.Duration) { s.ahead.Add(int64(d)) }

// judges fails the test unless the token passes, or is refused with a phrase.
func (s *site) judges(what, token, want string) {
	s.t.Helper()
	got, err := s.Verify(s.t.Context(), &s.grid, token)
	if (want == "") != (err == nil) || (got == nil) == (err == nil) || err != nil && !strings.Contains(err.Error(), want) {
		s.t.Errorf("%s: got %v, want %q", what, err, want)
	}
}

func (s *site) asked(want int32) {
	s.t.Helper()
	if got := s.issuer.Asked.Load(); got != want {
		s.t.Errorf("the issuer was asked %d times, want %d", got, want)
	}
}

func (s *site) sign(token *jwt.Token, method jwt.SigningMethod, key any) string {
	s.t.Helper()
	token.Method, token.Header["alg"] = method, method.Alg()
	text, err := token.SignedString(key)
	if err != nil {
		s.t.Fatal(err)
	}
	return text
}

func TestClaims(t *testing.T) {
	s, now := newSite(t, ""), time.Now().Unix()
	for _, c := range []struct {
		changes
		want string
	}{
		{nil, ""},
		{changes{"aud": []string{"x", issuertest.Audience}}, ""},
		{changes{"wlcg.ver": nil, "ver": "scitoken:2.0"}, ""},
		{changes{"nbf": now + 30, "iat": now + 30}, ""},
		{changes{"exp": now - 1}, "has expired"},
		{changes{"exp": now - 3600}, "has expired"},
		{changes{"exp": nil}, "exp claim is required"},
		{changes{"nbf": now + 3600}, "not valid yet"},
		{changes{"iat": now + 3600}, "before issued"},
		{changes{"aud": issuertest.Audience + "/"}, "another audience"},
		{changes{"aud": "ANY"}, "another audience"},
		{changes{"aud": nil}, "aud claim is required"},
		{changes{"iss": s.issuer.URL + "/"}, "does not trust"},
		{changes{"iss": nil}, "does not trust"},
		{changes{"sub": nil}, "subject is missing"},
		{changes{"sub": "a\nb"}, "not printable"},
		{changes{"wlcg.ver": "2.0"}, "is unknown"},
		{changes{"ver": "scitoken:3.0"}, "is unknown"},
		{changes{"padding": strings.Repeat("x", tokenBytes)}, "longer than the limit"},
	} {
		s.judges(fmt.Sprintf("%.60v", c.changes), s.issuer.Token("s1", c.changes), c.want)
	}
	s.asked(1)
}

func TestScopesAndGroups(t *testing.T) {
	s := newSite(t, "")
	for _, c := range []struct {
		changes
		want Scope
	}{
		{changes{"scope": "openid compute.read storage.modify:/"}, Read},
		{changes{"scope": "compute.create:/  compute.cancel"}, Create | Cancel},
		{changes{"scope": "compute.create:/only/there compute.modifyx compute condor:/ADVERTISE_STARTD"}, 0},
		{changes{"scope": "condor:/READ"}, Read},
		{changes{"scope": "condor:/WRITE"}, Any},
		{changes{"scope": nil, "scp": []string{"compute.modify"}}, Modify},
		{changes{"scope": nil}, 0},
	} {
		token, err := s.Verify(t.Context(), &s.grid, s.issuer.Token("s1", c.changes, changes{"wlcg.groups": []string{"/lab"}}))
		if err != nil || token.Scopes != c.want || token.Subject != "s1" || !slices.Equal(token.Groups, []string{"/lab"}) {
			t.Errorf("%v: got %+v, %v, want %s", c.changes, token, err, c.want)
		}
	}
}

func TestForgeries(t *testing.T) {
	s, other := newSite(t, ""), issuertest.Start(t)
	s.judges("garbage", "a.b.c", "malformed")
	s.judges("no signature", s.sign(s.issuer.Unsigned("s1"), jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType), "signing method none is invalid")
	s.judges("the public key as a secret", s.sign(s.issuer.Unsigned("s1"), jwt.SigningMethodHS256, []byte(s.issuer.KeySet())), "signing method HS256 is invalid")
	s.judges("an issuer that the policy does not name", other.Token("s1"), "does not trust")

	pointing := s.issuer.Unsigned("s1")
	pointing.Header["jku"] = other.URL + "/keys"
	s.judges("another's key", other.Sign(pointing), "signature is invalid")
	critical := s.issuer.Unsigned("s1")
	critical.Header["crit"] = []string{"x"}
	s.judges("a critical extension", s.issuer.Sign(critical), "critical")
	own, swapped := strings.Split(s.issuer.Token("s1"), "."), strings.Split(s.issuer.Token("s2"), ".")
	s.judges("other claims", own[0]+"."+swapped[1]+"."+own[2], "signature is invalid")
	if other.Asked.Load() != 0 {
		t.Error("an issuer that is not trusted was contacted")
	}

	s.grid.Issuers = append(s.grid.Issuers, config.Issuer{URL: other.URL})
	s.judges("a second issuer", other.Token("s1"), "")
	s.judges("one issuer signing for another", other.Token("s1", changes{"iss": s.issuer.URL}), "has no ES256 key")
}

func TestKeysRotate(t *testing.T) {
	s := newSite(t, "")
	old := s.issuer.Token("s1")
	s.judges("the first key", old, "")
	s.issuer.AddKey()
	s.judges("a new key", s.issuer.Token("s1"), "")
	s.asked(2)

	for i := range 20 {
		madeUp := s.issuer.Unsigned("s1")
		madeUp.Header["kid"] = fmt.Sprint(i)
		s.judges("a made-up key", s.issuer.Sign(madeUp), "has no ES256 key")
	}
	s.asked(2)

	s.issuer.WithdrawOldKeys()
	s.judges("a key that was just withdrawn", old, "")
	s.wait(freshFor)
	s.judges("a withdrawn key", old, "has no ES256 key")
	s.asked(3)
}

func TestKeysOutlastAnOutage(t *testing.T) {
	s := newSite(t, "")
	token := s.issuer.Token("s1")
	s.judges("before", token, "")
	s.issuer.Down.Store(true)
	s.wait(freshFor)
	s.judges("during", token, "")
	s.judges("again", token, "")
	s.asked(2)
	if faults := s.Faults(); len(faults) != 1 || !strings.Contains(faults[0], "status 503") {
		t.Errorf("the faults are %q", faults)
	}
	s.wait(usableFor)
	s.judges("too long after", token, ErrNoKeys.Error())
	s.issuer.Down.Store(false)
	s.wait(askEvery)
	if s.judges("after", token, ""); s.Faults() != nil {
		t.Errorf("the faults are still %q", s.Faults())
	}
}

func TestBadDiscovery(t *testing.T) {
	s := newSite(t, "")
	plain := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("keys were fetched without TLS") }))
	defer plain.Close()
	for want, document := range map[string]string{
		"is not JSON":         "<html>",
		"is that of":          `{"issuer": "` + s.issuer.URL + `", "jwks_uri": "` + s.issuer.URL + `/keys"}`,
		"is not an HTTPS URL": `{"issuer": "SELF", "jwks_uri": "` + plain.URL + `"}`,
		"away from HTTPS":     `{"issuer": "SELF", "jwks_uri": "SELF/moved"}`,
		"a list of keys":      `{"issuer": "SELF", "jwks_uri": "SELF/this"}`,
		"larger than 1 MiB":   strings.Repeat(" ", documentBytes+1),
	} {
		bad := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/moved" {
				http.Redirect(w, r, plain.URL, http.StatusFound)
			}
			fmt.Fprint(w, strings.ReplaceAll(document, "SELF", "https://"+r.Host))
		}))
		s.grid.Issuers[0].URL = bad.URL
		s.Trust(s.grid.Issuers)
		s.judges(want, s.issuer.Token("s1", changes{"iss": bad.URL}), ErrNoKeys.Error())
		if faults := s.Faults(); len(faults) != 1 || !strings.Contains(faults[0], want) {
			t.Errorf("the faults are %q, want %q", faults, want)
		}
		bad.Close()
	}
}

func TestKeyFiles(t *testing.T) {
	s := newSite(t, "lab")
	install := func(text string) {
		if err := os.WriteFile(filepath.Join(s.dir, "lab"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		s.wait(rereadEvery)
	}
	token := s.issuer.Token("s1")
	s.judges("no file", token, ErrNoKeys.Error())
	install("\ufeff" + strings.Replace(s.issuer.KeySet(), "[", "[\r\n"+`{"kty": "unheard-of"},`, 1))
	s.judges("a key set", token, "")
	install(strings.Replace(s.issuer.KeySet(), `"sig"`, `"enc"`, 1))
	s.judges("a key for encryption", token, ErrNoKeys.Error())

	for bits, want := range map[int]string{2048: "", 1024: ErrNoKeys.Error()} {
		key, err := rsa.GenerateKey(rand.Reader, bits)
		if err != nil {
			t.Fatal(err)
		}
		public, _ := x509.MarshalPKIXPublicKey(key.Public())
		install(strings.ReplaceAll(string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})), "\n", "\r\n"))
		s.judges(fmt.Sprint("RSA of ", bits), s.sign(s.issuer.Unsigned("s1"), jwt.SigningMethodRS256, key), want)
	}
	s.asked(0)
}
