package bearer

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
)

const (
	fetchTimeout  = 10 * time.Second
	maxRedirects  = 5
	documentBytes = 1 << 20
	leastRSABits  = 2048
)

func newClient(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, Timeout: fetchTimeout, CheckRedirect: func(req *http.Request, via []*http.Request) error {
		if req.URL.Scheme != "https" || len(via) > maxRedirects {
			return errors.New("it redirects away from HTTPS, or too often")
		}
		return nil
	}}
}

// discover finds an issuer's keys by OpenID Connect discovery.
func discover(client *http.Client, issuer string) ([]jose.JSONWebKey, error) {
	data, err := fetch(client, strings.TrimSuffix(issuer, "/")+"/.well-known/openid-configuration")
	if err != nil {
		return nil, err
	}
	var metadata struct {
		Issuer string `json:"issuer"`
		Keys   string `json:"jwks_uri"`
	}
	switch err := json.Unmarshal(data, &metadata); {
	case err != nil:
		return nil, fmt.Errorf("its discovery document is not JSON: %w", err)
	case metadata.Issuer != issuer:
		return nil, fmt.Errorf("its discovery document is that of %.100q", metadata.Issuer)
	case !strings.HasPrefix(metadata.Keys, "https://"):
		return nil, fmt.Errorf("its jwks_uri %.100q is not an HTTPS URL", metadata.Keys)
	}
	if data, err = fetch(client, metadata.Keys); err != nil {
		return nil, err
	}
	// A set with no key in it has withdrawn them all, which is no failure to be ridden out.
	return parseJWKS(data)
}

func fetch(client *http.Client, url string) ([]byte, error) {
	reply, err := client.Get(url)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%.200q answers with status %d", url, reply.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(reply.Body, documentBytes+1))
	if len(data) > documentBytes {
		return nil, fmt.Errorf("%.200q is larger than %d MiB", url, documentBytes>>20)
	}
	return data, err
}

// readKeys reads a key set in JSON, or public keys and certificates in PEM.
func readKeys(dir, name string) (keys []jose.JSONWebKey, err error) {
	path := filepath.Join(dir, name)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	parse := parsePEM
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))); bytes.HasPrefix(data, []byte("{")) {
		parse = parseJWKS
	}
	if keys, err = parse(data); err == nil && len(keys) == 0 {
		err = fmt.Errorf("it holds no public key for signatures: ECDSA, or RSA of %d bits or more, as JWKS or PEM", leastRSABits)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return keys, nil
}

// parseJWKS passes over keys of kinds that it does not know, as RFC 7517 asks.
func parseJWKS(data []byte) (keys []jose.JSONWebKey, err error) {
	var set struct{ Keys []json.RawMessage }
	if err := json.Unmarshal(data, &set); err != nil || set.Keys == nil {
		return nil, errors.New("the key set is not JSON with a list of keys")
	}
	for _, raw := range set.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(raw) == nil {
			keys = append(keys, key)
		}
	}
	return slices.DeleteFunc(keys, unfit), nil
}

func parsePEM(data []byte) (keys []jose.JSONWebKey, err error) {
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		var key any
		switch block.Type {
		case "PUBLIC KEY":
			key, err = x509.ParsePKIXPublicKey(block.Bytes)
		case "RSA PUBLIC KEY":
			key, err = x509.ParsePKCS1PublicKey(block.Bytes)
		case "CERTIFICATE":
			var certificate *x509.Certificate
			if certificate, err = x509.ParseCertificate(block.Bytes); err == nil {
				key = certificate.PublicKey
			}
		}
		if err != nil {
			return nil, err
		}
		keys = append(keys, jose.JSONWebKey{Key: key})
	}
	return slices.DeleteFunc(keys, unfit), nil
}

func unfit(key jose.JSONWebKey) bool {
	if key.Use != "" && key.Use != "sig" {
		return true
	}
	switch public := key.Key.(type) {
	case *rsa.PublicKey:
		return public.N.BitLen() < leastRSABits
	case *ecdsa.PublicKey:
		return false
	}
	return true
}
