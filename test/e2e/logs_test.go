package e2e

import (
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestLogsFollowAJobAcrossAttempts(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{
		"kept":             nil,
		"one file":         {"--output", "out"},
		"file per attempt": {"--output", "out.{attempt}"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, pool.Options{})
			u := s.AsOrSelf("nobody")
			job := submit(u, `echo "attempt $ROOST_ATTEMPT"; [ $ROOST_ATTEMPT = 2 ] || gate never`, append(flags, "--hold")...)
			follow := u.Background("logs", "-f", job)
			u.Run("release", job)
			follow.Await("attempt 1")
			u.Run("hold", job)
			s.awaitExit(s.awaitNote(job, 1, "start").pid)
			u.Run("release", job)
			equal(t, "followed output", follow.Wait().Exits(0).Stdout, "attempt 1\nattempt 2\n")
			if name == "file per attempt" {
				equal(t, "the files", u.ReadFile("out.1")+"|"+u.ReadFile("out.2"), "attempt 1\n|attempt 2\n")
			} else {
				equal(t, "output afterwards", u.Run("logs", job).Stdout, "attempt 1\nattempt 2\n")
			}
		})
	}
}

func TestLogsAreByteForByte(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{})
	id := p.Script("head -c 5000000 /dev/urandom | tee copy; printf 'no newline' >&2")
	p.Run("wait", id)
	got := p.Run("logs", id)
	if len(got.Stdout) != 5_000_000 || got.Stdout != p.ReadFile("copy") {
		t.Errorf("the %d bytes of stdout are not those written", len(got.Stdout))
	}
	equal(t, "stderr", got.Stderr, "no newline")
}
