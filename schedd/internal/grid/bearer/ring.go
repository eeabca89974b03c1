package bearer

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
)

const (
	// Discovered keys are fetched again after freshFor, so that a withdrawn one stops working. While
	// that fails they serve until they are usableFor old.
	freshFor  = 15 * time.Minute
	usableFor = 48 * time.Hour
	// askEvery spares an issuer from strangers' tokens with made-up key ids, and from retries.
	askEvery = 10 * time.Second
	// A file is read again after rereadEvery, and once it is gone so are its keys.
	rereadEvery = time.Second
)

// source is an issuer's URL, and the file that stands in for it, if any.
type source struct{ url, file string }

// ring holds one issuer's keys.
type ring struct {
	load                  func() ([]jose.JSONWebKey, error)
	now                   func() time.Time
	fresh, usable, spaced time.Duration

	mu   sync.Mutex
	keys []jose.JSONWebKey
	err  error // of the last load
	// loaded is when the keys came. No load begins before quiet.
	loaded, quiet time.Time
	// loading is closed when the load under way ends, and is nil while there is none.
	loading chan struct{}
}

func (v *Verifier) newRing(from source) *ring {
	if from.file != "" {
		return &ring{now: v.now, fresh: rereadEvery, load: func() ([]jose.JSONWebKey, error) { return readKeys(v.dir, from.file) }}
	}
	return &ring{
		now: v.now, fresh: freshFor, usable: usableFor, spaced: askEvery,
		load: func() ([]jose.JSONWebKey, error) { return discover(v.client, from.url) },
	}
}

// find returns the keys that may have made a signature. A token with a known key waits for no other's load.
func (r *ring) find(ctx context.Context, id, algorithm string) (jwt.VerificationKeySet, error) {
	set, age, err := r.match(id, algorithm)
	if stale := age >= r.fresh; stale || len(set.Keys) == 0 {
		done := r.renew(!stale)
		// An issuer that is known to be down is tried in the background.
		if err == nil || len(set.Keys) == 0 || age >= r.usable {
			select {
			case <-done:
			case <-ctx.Done():
				return set, ErrNoKeys
			}
		}
		set, age, err = r.match(id, algorithm)
	}
	switch {
	case err != nil && (len(set.Keys) == 0 || age >= r.usable):
		return jwt.VerificationKeySet{}, ErrNoKeys
	case len(set.Keys) == 0:
		return set, fmt.Errorf("the token's issuer has no %s key with the id %.60q", algorithm, id)
	}
	return set, nil
}

func (r *ring) match(id, algorithm string) (set jwt.VerificationKeySet, age time.Duration, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, key := range r.keys {
		if (id == "" || key.KeyID == "" || key.KeyID == id) && (key.Algorithm == "" || key.Algorithm == algorithm) {
			set.Keys = append(set.Keys, key.Key)
		}
	}
	return set, r.now().Sub(r.loaded), r.err
}

// renew begins a load unless one is under way or it is too soon, and returns what tells its end.
func (r *ring) renew(onDemand bool) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.loading != nil {
		return r.loading
	}
	done := make(chan struct{})
	if r.now().Before(r.quiet) {
		close(done)
		return done
	}
	r.loading = done
	go func() {
		keys, err := r.load()
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.err = err; err == nil {
			r.keys, r.loaded = keys, r.now()
		}
		if err != nil || onDemand {
			r.quiet = r.now().Add(r.spaced)
		}
		r.loading = nil
		close(done)
	}()
	return done
}

func (r *ring) fault() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}
