package session

import (
	"strings"
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestASessionIsARealTerminalInItsAllocation(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 4})
	u := p.AsOrSelf("nobody")
	term := shell(u, "--gpus", "2")

	term.Type("echo \"$(id -u) $(stat -c %u \"$(tty)\") $CUDA_VISIBLE_DEVICES $(stty size)\" > /dev/tty\r")
	owner := strings.TrimSpace(u.Spawn("id", "-u").Wait().Stdout)
	term.Expect(owner + " " + owner + " 0,1 30 100")

	term.Type("sh -c 'trap \"stty size; exit\" WINCH; echo wai\"\"ting; while :; do sleep 0.05; done'\r")
	term.Expect("waiting")
	term.Resize(41, 132)
	term.Expect("41 132")

	term.Type("sh -c 'echo sle\"\"eping; exec sleep 1000'\r")
	term.Expect("sleeping")
	term.Type(ctrlZ)
	term.Expect("Stopped")
	term.Type("kill -9 %1; sh -c 'echo ag\"\"ain; exec sleep 1000'\r")
	term.Expect("again")
	term.Type(ctrlC)
	term.Expect("^C")
	term.Type("echo status $?\r")
	term.Expect("status 130")

	if !term.Raw() {
		t.Error("the local terminal is not raw during the session")
	}
	term.Type("exit 42\r")
	term.Wait().Exits(42)
	if term.Raw() {
		t.Error("the local terminal is left raw")
	}
}

func TestASessionsCommandIsSeenHoweverSoonItEnds(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{})
	for range 10 {
		if out := p.Run("shell", "--", "echo", "brief").Stdout; !strings.Contains(out, "brief\r\n") {
			t.Fatalf("the output is %q", out)
		}
	}
	p.Run("logs", "1").Says("brief")
	p.Try("shell", "--", "no-such-program").Exits(125).Says("no-such-program", "not found")
	p.Try("attach", "1").Exits(1).Says("has ended")
}

func TestTheEndOfPipedInputEndsTheShell(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{})
	p.WithStdin("echo $((6*7))\n").Run("shell").Says("42")
	p.WithStdin("exit 3\n").Try("shell").Exits(3)
}

func TestAWaitingSessionSaysWhyAndCtrlCWithdrawsIt(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 1})
	blocker := p.Script("sleep 1000", "--gpus", "1", "--time", "1h")
	p.Await(blocker, "running")

	term := p.OnTerminal("shell", "--gpus", "1")
	term.Expect("job " + blocker + ".0")
	term.Expect("It should start at")
	term.Type(ctrlC)
	term.Wait().Exits(130).Says("withdrawn")
	p.Await("2", "removed")

	p.Try("shell", "--gpus", "1", "--give-up", "1s").Exits(125).Says("could not start within 1s")

	term = p.OnTerminal("shell", "--gpus", "1")
	term.Expect("waits")
	p.Run("rm", blocker)
	term.Expect("detaches")
	responds(term, "started")
}

func TestRemovingASessionHangsUpOnItsShell(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{Policy: "batch: {grace: 1h}"})
	term := shell(p.User)
	p.Run("rm", "1")
	term.Expect("removed by " + p.Name)
	term.Wait().Exits(129)
}

func TestASessionsEndIsAnnouncedInItsTerminal(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 2, Policy: "batch: {grace: 1s}\nreservations: {warn: [1h]}"})
	term := p.OnTerminal("reserve", "--gpus", "2", "--at", "+3s", "--for", "1h2s", "--shell")
	term.Expect("Reserved r1")
	term.Expect("reservation r1 ends in 1h")
	term.Expect("roost reservation extend r1")
	term.Type("echo $CUDA_VISIBLE_DEVICES\r")
	term.Expect("0,1")
	if job, r := p.Job("1"), p.Reservations()[0]; job.StartedAt.Before(r.Start) || job.InReservation != r.ID {
		t.Errorf("session %+v is not in reservation %+v", job, r)
	}
	p.Run("reservation", "extend", "r1", "1h")
	if limit := p.Job("1").TimeLimitS; limit < 7000 {
		t.Errorf("after the extension the session's limit is %v s", limit)
	}
	p.Run("reservation", "release", "r1")
	term.Expect("released by")
	term.Wait().Exits(137)
	wantReason(t, p.Job("1"), "reservation ended")

	term = p.OnTerminal("shell", "--time", "2s")
	term.Expect("the time limit is reached")
	term.Wait().Exits(137)
}

func TestAShortenedSessionIsToldSo(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 1})
	p.Reserve("--gpus", "1", "--at", "+30m", "--for", "1h")
	p.OnTerminal("shell", "--gpus", "1").Expect("this session is shortened to 2")
}

func TestASessionPreemptsBatchWorkWhereThePolicySaysSo(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 1, Policy: "batch: {grace: 1s}\ninteractive: {preempt_after: 0s}"})
	batch := p.Script("sleep 1000", "--gpus", "1", "--time", "1h")
	p.Await(batch, "running")
	term := shell(p.User, "--gpus", "1")
	wantReason(t, p.Await(batch, "idle"), "evicted for session 2.0")
	term.Type("exit\r")
	if job := p.Await(batch, "running"); job.Attempts != 2 {
		t.Errorf("the batch job is on attempt %d", job.Attempts)
	}
}

func TestHoldingARunningSessionEndsIt(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{Policy: "batch: {grace: 1h}"})
	term := shell(p.User)
	p.Run("hold", "1")
	term.Wait().Exits(129)
	wantReason(t, p.Await("1", "failed"), "held by "+p.Name)
}
