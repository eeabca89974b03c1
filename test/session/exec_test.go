package session

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

func pidIn(t *testing.T, u *pool.User, file string) int {
	t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(u.AwaitFile(file)))
	if err != nil {
		t.Fatal(err)
	}
	return pid
}

func TestExecRunsInsideABatchJob(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 4})
	u := p.AsOrSelf("nobody")
	p.Await(p.Script("sleep 1000", "--gpus", "1"), "running")
	id := u.Script("sleep 1000", "--gpus", "2", "--env", "OWN=value")
	u.Await(id, "running")

	got := u.Try("exec", id, "--", "sh", "-c", `echo "$(id -u) $PWD $OWN $ROOST_JOB_ID $CUDA_VISIBLE_DEVICES"; echo aside > /dev/stderr; exit 7`).Exits(7)
	if want := strconv.Itoa(u.UID) + " " + u.Dir + " value 2.0 1,2\n"; got.Stdout != want || got.Stderr != "aside\n" {
		t.Errorf("want %q and an aside from %v", want, got)
	}
	bytes := strings.Repeat("\x00\xff\r\n\x1dd\x03\x04", 1<<19)
	if back := u.WithStdin(bytes).Run("exec", id, "cat").Stdout; back != bytes {
		t.Errorf("%d bytes went through cat, and %d other ones came back", len(bytes), len(back))
	}
	u.Try("exec", id, "--", "sh", "-c", "kill -9 $$").Exits(137)
	u.Try("exec", id, "--", "no-such-program").Exits(1).Says("no-such-program", "not found")
	u.Try("attach", id).Exits(1).Says("not a session", "roost exec")

	term := u.OnTerminal("exec", id)
	term.Type("stty size; exit 9\r")
	term.Expect("30 100")
	term.Wait().Exits(9)
	u.Await(id, "running")

	held := u.Script("true", "--hold")
	u.Try("exec", held, "true").Exits(1).Says("not running")
	u.Try("exec", u.Script("sleep 1000", "--count", "2"), "true").Exits(1).Says("name one")
}

func TestWhatExecStartsEndsWithTheJob(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{})
	id := p.Script("until [ -e stop ]; do sleep 0.05; done")
	p.Await(id, "running")

	interrupted := p.Background("exec", id, "--", "sh", "-c", "echo $$ > interrupted; echo running; exec sleep 1000")
	interrupted.Await("running")
	pid := pidIn(t, p.User, "interrupted")
	interrupted.Signal(syscall.SIGINT)
	pool.Eventually(t, "the command to be hung up on", func() bool { return !pool.Alive(pid) })

	p.Run("exec", id, "--", "sh", "-c", "setsid sh -c 'echo $$ > daemon; exec sleep 1000' > /dev/null 2>&1 &")
	daemon := pidIn(t, p.User, "daemon")
	stubborn := p.Background("exec", id, "--", "sh", "-c", "trap '' TERM HUP; echo $$ > stubborn; exec sleep 1000")
	pid = pidIn(t, p.User, "stubborn")
	if !pool.Alive(daemon) {
		t.Error("a process left by a command did not last as long as the job")
	}
	p.WriteFile("stop", "")
	p.Run("wait", id)
	if pool.Alive(pid) || pool.Alive(daemon) {
		t.Error("a process outlived the job that it ran inside")
	}
	stubborn.Wait().Exits(137)
	p.Try("exec", id, "true").Exits(1).Says("has ended")
}
