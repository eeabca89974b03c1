package e2e

import (
	"syscall"
	"testing"
	"time"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestRunPassesOnOutputAndStatus(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 1})
	u := p.AsOrSelf("nobody")
	got := u.Try("run", "--quiet", "--gpus", "1", "--", "sh", "-c", "echo out; echo err >&2; exit 7").Exits(7).Says("err\n")
	equal(t, "stdout", got.Stdout, "out\n")
	equal(t, "an array's output", u.Run("run", "--count", "3", "--", "printenv", "ROOST_PROC").Stdout, "0\n1\n2\n")

	const report = `pwd; echo "$MINE $SET ${THE_DAEMONS-none}"; umask`
	p.Down()
	p.WithEnv("THE_DAEMONS=leak").Run("up", "--detach", "--state", p.State)
	got = u.WithEnv("MINE=kept", "SET=old").Spawn("sh", "-c", `umask 027; exec roost run --env SET=new -- sh -c "$0"`, report).Wait()
	equal(t, "directory, environment and umask", got.Exits(0).Stdout, u.Dir+"\nkept new none\n0027\n")
}

func TestCtrlCRemovesTheJobOfRun(t *testing.T) {
	t.Parallel()
	s := start(t, pool.Options{GPUs: 1})
	running := s.Background(witness("echo begun; gate never", "run", "--gpus", "1")...)
	running.Await("begun")
	waiting := s.Background(witness("", "run", "--gpus", "1")...)
	pool.Eventually(t, "the second job", func() bool { return len(s.Jobs("q")) == 2 })
	waiting.Signal(syscall.SIGINT)
	waiting.Wait().Exits(125).Says("job 2.0 removed by " + s.Name)
	running.Signal(syscall.SIGINT)
	running.Wait().Exits(128 + int(syscall.SIGTERM))
	equal(t, "removed jobs", idsOf(s.Jobs("history", "--state", "removed")), []string{"1.0", "2.0"})
	equal(t, "the job is alive", pool.Alive(s.awaitNote("1.0", 1, "start").pid), false)
	equal(t, "starts of the waiting job", len(s.notes("2.0", "start")), 0)
}

func TestRunRidesThroughARestart(t *testing.T) {
	t.Parallel()
	paced(t, func(time.Duration) error {
		s := start(t, pool.Options{})
		run := s.Background(witness("echo one; gate down; echo two; note said; gate up; echo three; exit 5", "run")...)
		run.Await("one")
		if err := s.crash(func() { s.open("down"); s.awaitNote("1.0", 1, "said") }); err != nil {
			return err
		}
		run.Await("two")
		s.open("up")
		equal(t, "output", run.Wait().Exits(5).Stdout, "one\ntwo\nthree\n")
		s.ranOnce("1.0")
		return nil
	})
}
