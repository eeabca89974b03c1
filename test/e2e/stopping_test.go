package e2e

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestATimeLimitSignalsThenKills(t *testing.T) {
	t.Parallel()
	paced(t, func(unit time.Duration) error {
		limit, grace := 2*unit, 2*unit
		s := start(t, pool.Options{Policy: fmt.Sprintf("batch: {grace: %v}", grace)})
		deaf := submit(s.User, "stubborn", "--time", limit.String())
		polite := submit(s.User, "trap 'note saved; exit 0' USR1; gate never", "--time", limit.String(), "--signal", "USR1")
		killed, stopped := s.Await(deaf, "failed"), s.Await(polite, "failed")
		signalled := firstAt(s.notes(deaf, "term"))
		if signalled.IsZero() || len(s.notes(polite, "saved")) == 0 {
			return errors.New("a job did not catch its signal")
		}
		inOrder(t, "the limit before the signal", killed.StartedAt.Add(limit), signalled)
		inOrder(t, "the grace before the kill", killed.StartedAt.Add(limit+grace), killed.EndedAt)
		equal(t, "signals", len(s.notes(deaf, "term")), 1)
		s.Try("wait", deaf).Exits(128 + int(syscall.SIGKILL)).Says("time limit")
		s.Try("wait", polite).Exits(128 + int(syscall.SIGUSR1)).Says("time limit")
		return errors.Join(
			onTime("the signal", signalled, killed.StartedAt.Add(limit), unit),
			onTime("the kill", s.lastSeen(deaf), killed.StartedAt.Add(limit+grace), unit),
			onTime("the end of the job that obeyed", stopped.EndedAt, stopped.StartedAt.Add(limit), unit),
		)
	})
}

func TestATimeLimitHoldsWithoutTheDaemon(t *testing.T) {
	t.Parallel()
	paced(t, func(unit time.Duration) error {
		s := start(t, pool.Options{})
		job := submit(s.User, "stubborn", "--time", (3 * unit).String())
		began, err := s.awaitStart(job)
		if err != nil {
			return err
		}
		s.Kill()
		if !pool.Alive(began.pid) {
			return errors.New("the job ended before the daemon did")
		}
		s.awaitExit(began.pid)
		s.Up()
		s.Try("wait", job).Says("failed", "time limit")
		s.ranOnce(job)
		return nil
	})
}

func TestAJobsProcessesEndWithIt(t *testing.T) {
	t.Parallel()
	const strays = `
		stray() { trap '' TERM; echo $BASHPID >>"pids$ROOST_JOB_ID"; exec sleep 600; }
		export -f stray
		: >"pids$ROOST_JOB_ID"
		stray &
		setsid bash -c stray &
		(setsid bash -c 'stray &' &)
		until [ $(wc -l <"pids$ROOST_JOB_ID") = 3 ]; do sleep 0.05; done
		note spawned
	`
	s := start(t, pool.Options{})
	u := s.AsOrSelf("nobody")
	bystander := s.awaitNote(submit(u, "gate never"), 1, "start")
	exits, removed := submit(u, strays), submit(u, strays+"gate never")
	s.awaitNote(removed, 1, "spawned")
	u.Run("rm", removed)
	for _, job := range []string{exits, removed} {
		u.Try("wait", job)
		pids := strings.Fields(u.ReadFile("pids" + job))
		equal(t, "processes started by "+job, len(pids), 3)
		for _, text := range pids {
			if pid, err := strconv.Atoi(text); err != nil || pool.Alive(pid) {
				t.Errorf("process %s outlived job %s", text, job)
			}
		}
	}
	equal(t, "the user's other job is alive", pool.Alive(bystander.pid), true)
}
