package grid

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"sync"
)

// Clients will not submit unless they can delegate a credential. The service moves no data, so it has
// no use for one: it goes through the exchange and keeps nothing.

const credentialBytes = 64 << 10

// certificateRequest is for a key that is thrown away at once, so the proxy that a client signs is of
// no use to anyone.
var certificateRequest = sync.OnceValues(func() ([]byte, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	request, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: request}), err
})

func listDelegations(c *call) error {
	return c.reply(http.StatusOK, tag("delegations").listing("delegation"))
}

func delegate(c *call) (err error) {
	location := c.URL.EscapedPath()
	switch action, existing := c.URL.Query().Get("action"), c.PathValue("id") != ""; {
	case action == "new" && !existing:
		location += "/" + rand.Text()
	case action == "delete" && existing:
		return c.send(http.StatusOK, plainText, nil)
	case action == "get" && existing:
		return refuse(http.StatusNotFound, "this site keeps no credentials")
	case action != "renew" || !existing:
		return refuse(http.StatusBadRequest, "%.40q is not an action here", action)
	}
	var request []byte
	if c.URL.Query().Get("type") != "jwt" && c.Header.Get("X-Token-Delegation") == "" {
		if request, err = certificateRequest(); err != nil {
			return err
		}
	}
	// HTCondor looks for the header in lower case, and crashes without it.
	c.w.Header()["location"] = []string{location}
	return c.send(http.StatusCreated, "application/x-pem-file", request)
}

func discardCredential(c *call) error {
	if _, err := c.body(credentialBytes); err != nil {
		return err
	}
	return c.send(http.StatusOK, plainText, nil)
}
