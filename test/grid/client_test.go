package grid

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roost-sched/roost/internal/issuertest"
	"github.com/roost-sched/roost/test/internal/pool"
	"github.com/roost-sched/roost/test/internal/site"
)

func TestMain(m *testing.M) { pool.Main(m) }

type claims = issuertest.Claims

// client is a grid client with a token.
type client struct {
	t              *testing.T
	address, token string
	tls            *tls.Config
	http           *http.Client
}

func as(t *testing.T, s *site.Site, subject string, changes ...claims) *client {
	t.Helper()
	c := &client{t: t, address: s.Address, token: s.Issuer.Token(subject, changes...), tls: &tls.Config{RootCAs: x509.NewCertPool()}}
	authorities, _ := filepath.Glob(s.File("certificates/*.0"))
	for _, name := range authorities {
		c.tls.RootCAs.AppendCertsFromPEM([]byte(s.ReadFile(name)))
	}
	// A connection for each request, so that none is found dead after a restart.
	c.http = &http.Client{Timeout: pool.Patience, Transport: &http.Transport{TLSClientConfig: c.tls, DisableKeepAlives: true}}
	return c
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type reply struct {
	t             *testing.T
	request, body string
	code          int
}

// is ends the test unless the reply has this status and these phrases.
func (r reply) is(code int, phrases ...string) reply {
	r.t.Helper()
	for _, phrase := range append(phrases, "") {
		if r.code != code || !strings.Contains(r.body, phrase) {
			r.t.Fatalf("%s: got %d %.2000s, want %d %q", r.request, r.code, r.body, code, phrase)
		}
	}
	return r
}

func (c *client) try(method, path string, body io.Reader, headers ...string) (reply, error) {
	r := reply{t: c.t, request: method + " " + path}
	req, err := http.NewRequest(method, "https://"+c.address+"/arex/rest/1.0"+path, body)
	if err != nil {
		return r, err
	}
	for _, header := range append([]string{"Accept: application/json", "Authorization: Bearer " + c.token}, headers...) {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Set(name, value)
	}
	response, err := c.http.Do(req)
	if err != nil {
		return r, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	r.code, r.body = response.StatusCode, string(data)
	return r, err
}

func (c *client) do(method, path, body string, headers ...string) reply {
	c.t.Helper()
	r, err := c.try(method, path, strings.NewReader(body), headers...)
	check(c.t, err)
	return r
}

func (c *client) get(id, name string) reply {
	c.t.Helper()
	return c.do("GET", "/jobs/"+id+"/session/"+name, "")
}

func (c *client) put(id, name, content string) reply {
	c.t.Helper()
	return c.do("PUT", "/jobs/"+id+"/session/"+name, content)
}

// raw opens a connection and sends the start of a request, with the token where it says TOKEN.
func (c *client) raw(text string) *tls.Conn {
	c.t.Helper()
	conn, err := tls.Dial("tcp", c.address, c.tls)
	check(c.t, err)
	c.t.Cleanup(func() { _ = conn.Close() })
	_, err = io.WriteString(conn, strings.ReplaceAll(text, "TOKEN", "Host: ce\r\nAuthorization: Bearer "+c.token))
	check(c.t, err)
	return conn
}

// item has only strings, as HTCondor needs, so any other value fails to decode.
type item struct {
	Code              string `json:"status-code"`
	ID, Reason, State string
	Info              struct{ ComputingActivity activity } `json:"info_document"`
}

type activity struct {
	State                                           []string
	ExitCode, Error, LocalOwner, LocalIDFromManager string
}

func (r reply) items() []item {
	r.t.Helper()
	var list struct{ Job []item }
	check(r.t, json.Unmarshal([]byte(r.body), &list))
	return list.Job
}

func (c *client) act(action, id string) item {
	c.t.Helper()
	return c.do("POST", "/jobs?action="+action, `{"job":[{"id":"`+id+`"}]}`).is(201).items()[0]
}

func (c *client) must(action, id, code string) {
	c.t.Helper()
	if got := c.act(action, id); got.Code != code {
		c.t.Fatalf("%s %s: got %+v, want %s", action, id, got, code)
	}
}

// script describes a job that runs a shell script, with more attributes of xRSL.
func script(text, more string) string {
	return fmt.Sprintf("&(executable=/bin/sh)(arguments=-c ^~%s~^)(stdout=out)(join=yes)%s", text, more)
}

func (c *client) offer(description string) item {
	c.t.Helper()
	return c.do("POST", "/jobs?action=new", description).is(201).items()[0]
}

func (c *client) submit(description string) string {
	c.t.Helper()
	got := c.offer(description)
	if got.Code != "201" {
		c.t.Fatalf("%s was refused: %+v", description, got)
	}
	return got.ID
}

func (c *client) refuses(description, code, phrase string) {
	c.t.Helper()
	if got := c.offer(description); got.Code != code || got.ID != "" || !strings.Contains(got.Reason, phrase) {
		c.t.Errorf("%.100s: got %+v, want %s %q", description, got, code, phrase)
	}
}

// await returns what is said of a job once it is in a state, with a phrase in its error.
func (c *client) await(id, state string, phrase ...string) (a activity) {
	c.t.Helper()
	pool.Eventually(c.t, id+" to be "+state, func() bool {
		got := c.act("status", id).State
		return got == state || got == "FINISHED" || got == "FAILED" || got == "KILLED" || got == "None"
	})
	a = c.act("info", id).Info.ComputingActivity
	if fmt.Sprint(a.State) != "[arcrest:"+state+"]" || !strings.Contains(a.Error, strings.Join(phrase, "")) {
		c.t.Fatalf("%s is %+v, want %s %q", id, a, state, phrase)
	}
	return a
}

func awaitErased(t *testing.T, s *site.Site, id string) {
	t.Helper()
	pool.Eventually(t, id+" to be erased", func() bool {
		left, _ := filepath.Glob(s.File("*/" + id + "*"))
		return left == nil
	})
}

// apply changes a site's policy. The interface hears of that a moment later.
func apply(s *site.Site, o site.Options) {
	s.Run("policy", "apply", s.WriteFile("next.yaml", s.Policy(o)))
}

func install(t *testing.T, path, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o711))
	check(t, os.WriteFile(path, []byte(content), 0o600))
}
