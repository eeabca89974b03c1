package session

import (
	"fmt"
	"os"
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

func TestACommandIsHungUpOnThoughItsInputIsUnread(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{})
	id := p.Script("sleep 1000")
	p.Await(id, "running")

	p.Spawn("mkfifo", "fifo").Wait().Exits(0)
	for _, terminal := range []string{"false", "true"} {
		client := p.Spawn("sh", "-c", `yes > fifo & echo $! > source.$1; exec roost exec --tty=$1 $0 -- sh -c "echo \$\$ > command.$1; exec sleep 1000" < fifo`, id, terminal)
		command, counters := pidIn(t, p.User, "command."+terminal), fmt.Sprintf("/proc/%d/io", pidIn(t, p.User, "source."+terminal))
		last, still := "", 0
		pool.Eventually(t, "the input to fill every buffer on its way", func() bool {
			now, _ := os.ReadFile(counters)
			if still++; string(now) != last {
				last, still = string(now), 0
			}
			return still == 5
		})
		client.Signal(syscall.SIGKILL)
		pool.Eventually(t, "the command to be hung up on", func() bool { return !pool.Alive(command) })
	}
}

func TestExecTakesFlagsOnEitherSideOfTheID(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{})
	id := p.Script("sleep 1000")
	p.Await(id, "running")

	p.Run("exec", id, "--tty", "--", "tty").Says("/dev/pts/")
	p.Run("exec", "--tty", "--", id, "tty").Says("/dev/pts/")
	p.Run("exec", id, "echo", "--tty", "--", "-x").Says("--tty -- -x\n")
	p.WithStdin("echo $((6*7))").Run("exec", id).Says("42")
	p.Run("exec", id, "--help").Says("Usage:")
	p.Try("exec", id, "--bogus", "true").Exits(2).Says("unknown flag: --bogus")

	got := p.Try("exec", id, "--json", "--", "sh", "-c", "echo said; exit 3").Exits(3)
	if got.Stdout != `{"exit_code":3}`+"\n" || got.Stderr != "said\n" {
		t.Errorf("want the status alone on stdout from %v", got)
	}
}
