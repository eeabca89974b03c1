// Package bearer verifies WLCG tokens and SciTokens against the issuers that the policy names.
package bearer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/golang-jwt/jwt/v5"

	"github.com/roost-sched/roost/internal/limits"
	"github.com/roost-sched/roost/policy/config"
)

// Scope is a set of things that a token allows.
type Scope uint8

// The scopes of the WLCG profile.
const (
	Create Scope = 1 << iota
	Read
	Modify
	Cancel
	Any = Create | Read | Modify | Cancel
)

var wlcgScopes = []string{"compute.create", "compute.read", "compute.modify", "compute.cancel"}

// String names the scopes, any one of which would do.
func (s Scope) String() string {
	var names []string
	for i, name := range wlcgScopes {
		if s&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

func parseScope(word string) Scope {
	switch word {
	case "condor:/READ":
		return Read
	case "condor:/WRITE":
		return Any
	}
	if i := slices.Index(wlcgScopes, strings.TrimSuffix(word, ":/")); i >= 0 {
		return 1 << i
	}
	return 0
}

// Token is what a token that has passed says.
type Token struct {
	Issuer  config.Issuer
	Subject string
	Groups  []string
	Scopes  Scope
}

type claims struct {
	jwt.RegisteredClaims
	Scope       string           `json:"scope"`
	Scp         jwt.ClaimStrings `json:"scp"`
	Groups      jwt.ClaimStrings `json:"wlcg.groups"`
	WLCGVersion string           `json:"wlcg.ver"`
	Version     string           `json:"ver"`
}

// Validate is called by the parser, once the signature has passed.
func (c *claims) Validate() error {
	switch {
	case c.Subject == "" || len(c.Subject) > limits.NameBytes || strings.ContainsFunc(c.Subject, unicode.IsControl):
		return errors.New("its subject is missing, too long or not printable")
	case c.WLCGVersion != "" && !strings.HasPrefix(c.WLCGVersion, "1."):
		return fmt.Errorf("version %.20q of the WLCG profile is unknown", c.WLCGVersion)
	case !slices.Contains([]string{"", "scitoken:1.0", "scitoken:2.0"}, c.Version):
		return fmt.Errorf("its version %.20q is unknown", c.Version)
	}
	return nil
}

const (
	tokenBytes = 16 << 10
	// skew is how far an issuer's clock may be ahead. Expiry gets no such allowance.
	skew = time.Minute
)

// methods has no HMAC, with which a public key would pass for a secret.
var methods = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512"}

// ErrNoKeys means that a token could not be judged, and may well be good. Faults has the cause.
var ErrNoKeys = errors.New("the keys of the token's issuer cannot be had just now")

// Verifier checks tokens, and keeps issuers' keys between them.
type Verifier struct {
	dir    string
	client *http.Client
	now    func() time.Time

	mu    sync.Mutex
	rings map[source]*ring
}

// NewVerifier returns a verifier that finds key files in dir, and reaches issuers by transport.
func NewVerifier(dir string, transport http.RoundTripper) *Verifier {
	return &Verifier{dir: dir, client: newClient(transport), now: time.Now, rings: map[source]*ring{}}
}

// Verify checks a token's issuer, signature, audience and times. Only an issuer that the policy names
// is ever contacted: the headers by which a token can offer keys are not read.
func (v *Verifier) Verify(ctx context.Context, grid *config.Grid, text string) (*Token, error) {
	if len(text) > tokenBytes {
		return nil, fmt.Errorf("the token is longer than the limit of %d KiB", tokenBytes>>10)
	}
	var c claims
	var token Token
	var keyErr error
	_, err := jwt.ParseWithClaims(text, &c, func(t *jwt.Token) (keys any, err error) {
		i := slices.IndexFunc(grid.Issuers, func(i config.Issuer) bool { return i.URL == c.Issuer })
		switch id, _ := t.Header["kid"].(string); {
		case i < 0:
			keyErr = fmt.Errorf("this site does not trust the issuer %.100q", c.Issuer)
		case t.Header["crit"] != nil:
			keyErr = errors.New("the token has critical extensions, and this site knows none")
		default:
			token.Issuer = grid.Issuers[i]
			keys, keyErr = v.ring(token.Issuer).find(ctx, id, t.Method.Alg())
		}
		return keys, keyErr
	}, jwt.WithValidMethods(methods), jwt.WithAudience(grid.Audience...), jwt.WithExpirationRequired(),
		jwt.WithIssuedAt(), jwt.WithLeeway(skew), jwt.WithTimeFunc(v.now))
	switch {
	case keyErr != nil:
		return nil, keyErr
	case errors.Is(err, jwt.ErrTokenExpired), err == nil && !v.now().Before(c.ExpiresAt.Time):
		return nil, errors.New("the token has expired")
	case errors.Is(err, jwt.ErrTokenInvalidAudience):
		return nil, fmt.Errorf("the token is for another audience than %s", strings.Join(grid.Audience, " or "))
	case err != nil:
		return nil, fmt.Errorf("%.200s", err.Error())
	}
	token.Subject, token.Groups = c.Subject, c.Groups
	for _, word := range strings.Fields(c.Scope + " " + strings.Join(c.Scp, " ")) {
		token.Scopes |= parseScope(word)
	}
	return &token, nil
}

func (v *Verifier) ring(issuer config.Issuer) *ring {
	v.mu.Lock()
	defer v.mu.Unlock()
	from := source{issuer.URL, issuer.Keys}
	if v.rings[from] == nil {
		v.rings[from] = v.newRing(from)
	}
	return v.rings[from]
}

// Trust forgets every issuer but these, and reads the key files among them so that Faults can tell.
func (v *Verifier) Trust(issuers []config.Issuer) {
	v.mu.Lock()
	maps.DeleteFunc(v.rings, func(from source, _ *ring) bool {
		return !slices.ContainsFunc(issuers, func(i config.Issuer) bool { return from == source{i.URL, i.Keys} })
	})
	v.mu.Unlock()
	for _, issuer := range issuers {
		if issuer.Keys != "" {
			v.ring(issuer).renew(false)
		}
	}
}

// Faults has a line for each issuer whose keys could not be had at the last try.
func (v *Verifier) Faults() (faults []string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for from, r := range v.rings {
		if err := r.fault(); err != nil {
			faults = append(faults, fmt.Sprintf("the keys of the grid issuer %s cannot be had: %v", from.url, err))
		}
	}
	slices.Sort(faults)
	return faults
}
