package grid

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
	"github.com/roost-sched/roost/test/internal/site"
)

func (c *client) startUpload(id, name string, size int) net.Conn {
	c.t.Helper()
	return c.raw(fmt.Sprintf("PUT /arex/rest/1.0/jobs/%s/session/%s HTTP/1.1\r\nTOKEN\r\nContent-Length: %d\r\n\r\nsome", id, name, size))
}

func status(t *testing.T, conn net.Conn) int {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	check(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestSandboxesAreLimitedAndExpire(t *testing.T) {
	t.Parallel()
	s := site.Start(t, site.Options{Grid: "sandbox_size: 1M, jobs_per_subject: 3"})
	c := as(t, s, "s1")
	growing := c.submit(script("echo begun; head -c 2000000 /dev/zero >big; sleep 600", ""))
	grown := c.submit(script("head -c 2000000 /dev/zero >big", ""))
	waiting := c.submit(quick + `(inputfiles=(a "")(b ""))`)
	c.refuses(quick, "429", "may have 3 jobs")
	as(t, s, "s2").submit(quick)

	most := strings.Repeat("x", 600<<10)
	c.put(waiting, "a", most).is(200)
	c.put(waiting, "a", most).is(200)
	if got := status(t, c.startUpload(waiting, "b", len(most))); got != 413 {
		t.Errorf("an upload that is said to be too large got %d", got)
	}
	// One of unknown length is cut off, and its client may not get to read why.
	if r, err := c.try("PUT", "/jobs/"+waiting+"/session/b", io.MultiReader(strings.NewReader(most))); err == nil {
		r.is(413, "limit of 1 MiB")
	}
	c.do("PUT", "/jobs/"+waiting+"/session/b", "x", "Content-Range: bytes 0-0/2").is(501, "whole")
	c.get(waiting, "").is(200, `"file":["a"]`)

	for _, id := range []string{growing, grown} {
		c.await(id, "FAILED", "beyond the limit of 1 MiB")
		c.get(id, "big").is(404)
	}
	c.get(growing, "out").is(200, "begun")

	apply(s, site.Options{Grid: "upload_time: 1s"})
	c.await(waiting, "FAILED", "it lacks b")
	apply(s, site.Options{Grid: "keep: 1s"})
	for _, id := range []string{growing, grown, waiting} {
		awaitErased(t, s, id)
	}
	pool.Eventually(t, "the jobs to be forgotten", func() bool { return len(c.do("GET", "/jobs", "").items()) == 0 })
}

func TestBadClientsHarmNobodyElse(t *testing.T) {
	t.Parallel()
	s := site.Start(t, site.Options{})
	slow, c := as(t, s, "s1"), as(t, s, "s2")
	c.refuses("\x00\xff\xfe", "400", "not UTF-8")
	c.refuses("<ActivityDescription>", "400", "not well-formed")
	c.refuses(quick+`(inputfiles=(in "`+s.Issuer.URL+`/keys"))`, "400", "moves no data")
	c.refuses(quick+`(stdout="../x")`, "400", "not a name within")
	c.do("POST", "/jobs?action=status", `{"job": 7}`).is(400, "neither")
	c.do("POST", "/jobs?action=status", `{"job": [`+strings.Repeat("{},", 10_000)+`{}]}`).is(413, "10,000 jobs")
	c.do("POST", "/jobs?action=explode", "").is(400, "not an action")
	c.do("DELETE", "/jobs", "").is(405)
	for text, want := range map[string]int{
		"POST /arex/rest/1.0/jobs?action=new HTTP/1.1\r\nTOKEN\r\nContent-Length: 999999999999\r\n\r\n": 413,
		"POST /arex/rest/1.0/jobs?action=new HTTP/1.1\r\nHost: ce\r\nContent-Length: 9\r\n\r\n":         401,
		"GET /arex/rest HTTP/1.1\r\nX: " + strings.Repeat("x", 50<<10) + "\r\n\r\n":                     431,
		"nonsense\r\n\r\n": 400,
	} {
		if got := status(t, c.raw(text)); got != want {
			t.Errorf("%.60q got %d, want %d", text, got, want)
		}
	}

	// One subject stalls as many uploads as it may, and strangers take every other connection.
	id := slow.submit("&(executable=run)")
	var stalled []net.Conn
	for range 64 {
		stalled = append(stalled, slow.startUpload(id, "run", 1000))
	}
	pool.Eventually(t, "the uploads to be under way", func() bool { return len(filesIn(s, id)) == 64 })
	slow.do("GET", "/jobs", "").is(429)
	for range 1100 {
		conn, err := net.Dial("tcp", s.Address)
		check(t, err)
		defer conn.Close()
	}
	c.await(c.submit(quick), "FINISHED")

	for _, conn := range stalled[1:] {
		check(t, conn.Close())
	}
	pool.Eventually(t, "the broken uploads to be removed", func() bool { return len(filesIn(s, id)) == 1 })
	_, err := io.WriteString(stalled[0], strings.Repeat("\n", 996))
	if check(t, err); status(t, stalled[0]) != 200 {
		t.Error("an upload with a good token was cut off for strangers")
	}
}

func filesIn(s *site.Site, id string) []string {
	names, _ := filepath.Glob(s.File("sandboxes/" + id + "/*"))
	return names
}
