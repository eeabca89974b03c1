// Package issuertest runs a real token issuer on loopback, with OpenID Connect discovery, for tests.
package issuertest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"encoding/pem"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
)

// What a token says unless it is told otherwise.
const (
	Audience  = "https://ce.example.org"
	AllScopes = "compute.create compute.read compute.modify compute.cancel"
)

// Claims are a token's. A nil value leaves one out.
type Claims = map[string]any

// Issuer signs tokens with its newest key. Its URL is their iss.
type Issuer struct {
	*httptest.Server
	// Down makes it answer with an error, and Asked counts the times that discovery was begun.
	Down  atomic.Bool
	Asked atomic.Int32

	t    testing.TB
	mu   sync.Mutex
	keys []jose.JSONWebKey
}

// Start returns an issuer with one key.
func Start(t testing.TB) *Issuer {
	i := &Issuer{t: t}
	mux := http.NewServeMux()
	mux.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		if i.Asked.Add(1); i.Down.Load() {
			http.Error(w, "down", http.StatusServiceUnavailable)
			return
		}
		_ = json.NewEncoder(w).Encode(Claims{"issuer": i.URL, "jwks_uri": i.URL + "/keys"})
	})
	mux.HandleFunc("/keys", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(i.KeySet())) })
	i.Server = httptest.NewTLSServer(mux)
	t.Cleanup(i.Close)
	i.AddKey()
	return i
}

func (i *Issuer) check(err error) {
	i.t.Helper()
	if err != nil {
		i.t.Fatal(err)
	}
}

// Authority is the certificate to trust for its HTTPS, in PEM.
func (i *Issuer) Authority() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: i.Certificate().Raw}))
}

// AddKey publishes a new key, and signs with it from now on.
func (i *Issuer) AddKey() {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	i.check(err)
	i.mu.Lock()
	defer i.mu.Unlock()
	i.keys = append(i.keys, jose.JSONWebKey{Key: key, KeyID: rand.Text(), Algorithm: "ES256", Use: "sig"})
}

// WithdrawOldKeys leaves only the newest.
func (i *Issuer) WithdrawOldKeys() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.keys = i.keys[len(i.keys)-1:]
}

// KeySet returns its public keys as JWKS.
func (i *Issuer) KeySet() string {
	i.mu.Lock()
	defer i.mu.Unlock()
	var set jose.JSONWebKeySet
	for _, key := range i.keys {
		set.Keys = append(set.Keys, key.Public())
	}
	data, _ := json.Marshal(set) // it made these keys itself
	return string(data)
}

// Unsigned returns a WLCG token that lasts a week and allows everything, but for the claims given.
func (i *Issuer) Unsigned(subject string, changes ...Claims) *jwt.Token {
	now := time.Now()
	claims := jwt.MapClaims{
		"wlcg.ver": "1.0", "iss": i.URL, "sub": subject, "aud": Audience, "scope": AllScopes, "jti": rand.Text(),
		"iat": now.Unix(), "nbf": now.Unix(), "exp": now.AddDate(0, 0, 7).Unix(),
	}
	for _, change := range changes {
		maps.Copy(claims, change)
	}
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	token := jwt.NewWithClaims(jwt.SigningMethodES256, claims)
	token.Header["kid"] = i.newest().KeyID
	return token
}

func (i *Issuer) newest() jose.JSONWebKey {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.keys[len(i.keys)-1]
}

// Sign signs any token.
func (i *Issuer) Sign(token *jwt.Token) string {
	text, err := token.SignedString(i.newest().Key)
	i.check(err)
	return text
}

// Token is Unsigned, signed.
func (i *Issuer) Token(subject string, changes ...Claims) string {
	return i.Sign(i.Unsigned(subject, changes...))
}
