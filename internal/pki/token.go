package pki

import (
	"errors"

	"github.com/golang-jwt/jwt/v5"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// A token's secret is a JWT that the CA signs, so that a schedd can turn a stranger away before it
// reads their request. Only the negotiator knows whether a token is revoked.

const tokenAudience = "roost"

// Sign returns a token's secret.
func (a *Authority) Sign(t *roostv1.Token) (string, error) {
	return jwt.NewWithClaims(jwt.SigningMethodES256, jwt.RegisteredClaims{
		ID: t.Id, Subject: t.User, Audience: []string{tokenAudience}, ExpiresAt: jwt.NewNumericDate(t.Expires.AsTime()),
	}).SignedString(a.key)
}

// CheckToken returns the id and the user of a token of this pool.
func (c *Credentials) CheckToken(secret string) (id, user string, err error) {
	var claims jwt.RegisteredClaims
	_, err = jwt.ParseWithClaims(secret, &claims, func(*jwt.Token) (any, error) {
		held, err := c.held()
		if err != nil {
			return nil, err
		}
		return held.authority.PublicKey, nil
	}, jwt.WithValidMethods([]string{jwt.SigningMethodES256.Alg()}), jwt.WithAudience(tokenAudience), jwt.WithExpirationRequired())
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return "", "", errors.New("the token has expired: get another with `roost token issue` on one of the pool's machines")
	case err != nil || claims.ID == "":
		return "", "", errors.New("the call has no token of this pool: see `roost login`")
	}
	return claims.ID, claims.Subject, nil
}
