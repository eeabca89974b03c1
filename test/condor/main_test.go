package condor

import (
	"regexp"
	"strings"
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestMain(m *testing.M) { pool.Main(m) }

// shell is a user who has the condor_* commands.
type shell struct {
	*pool.User
	t *testing.T
}

func start(t *testing.T, o pool.Options) (*pool.Pool, shell) {
	t.Helper()
	t.Parallel()
	p := pool.Start(t, o)
	return p, open(t, p, p.User)
}

// offline returns a shell with no pool behind it.
func offline(t *testing.T) shell {
	t.Helper()
	t.Parallel()
	p := pool.New(t, pool.Options{})
	return open(t, p, p.User)
}

func open(t *testing.T, p *pool.Pool, u *pool.User) shell {
	t.Helper()
	return shell{u.WithPath(p.CondorLinks()), t}
}

func (s shell) try(line string) pool.Result {
	s.t.Helper()
	return s.Spawn("/bin/sh", "-c", line).Wait()
}

func (s shell) run(line string) pool.Result {
	s.t.Helper()
	return s.try(line).Exits(0)
}

// refuses checks that a line fails, with a phrase on stderr and nothing on stdout.
func (s shell) refuses(line, phrase string) {
	s.t.Helper()
	if r := s.try(line); r.Code != 1 || r.Stdout != "" || !strings.Contains(r.Stderr, phrase) {
		s.t.Errorf("want exit status 1 and only %q from %v", phrase, r)
	}
}

// changing matches what differs from run to run, each with what stands for it.
var changing = []struct {
	pattern *regexp.Regexp
	becomes string
}{
	{regexp.MustCompile(`-- Schedd: \S+ : \S+ @ \d\d/\d\d/\d\d \d\d:\d\d:\d\d`), "BANNER"},
	{regexp.MustCompile(`[ \d]\d/\d[ \d] \d\d:\d\d`), "MM/DD hh:mm"},
	{regexp.MustCompile(`0\+00:\d\d:\d\d`), "0+00:mm:ss"},
}

// prints checks all of a line's stdout.
func (s shell) prints(line, want string) {
	s.t.Helper()
	got := s.run(line).Stdout
	for _, c := range changing {
		got = c.pattern.ReplaceAllString(got, c.becomes)
	}
	if got != want {
		s.t.Errorf("%s\nprinted:\n%s\nwant:\n%s\nprinted %q", line, got, want, got)
	}
}

// awaits returns once a line prints this.
func (s shell) awaits(line, want string) {
	s.t.Helper()
	pool.Eventually(s.t, line+" to print "+want, func() bool { return s.run(line).Stdout == want })
}

// submit queues a submit file's text.
func (s shell) submit(text string) {
	s.t.Helper()
	shell{s.WithStdin(text), s.t}.run("condor_submit")
}

const (
	sleeper = "executable = /bin/sleep\narguments = 600\n"
	onHold  = "executable = /bin/echo\narguments = hi there\nhold = true\n"
)
