package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestAKilledDaemonLosesNothing(t *testing.T) {
	t.Parallel()
	s := start(t, pool.Options{GPUs: 2})
	u := s.AsOrSelf("nobody")
	runs := submit(u, "echo before; gate runs; echo after", "--gpus", "1", "--time", "1h")
	exits := submit(u, "gate exits; exit 42", "--gpus", "1", "--time", "1h")
	running, exiting := s.awaitNote(runs, 1, "start"), s.awaitNote(exits, 1, "start")
	waits := submit(u, "", "--gpus", "2", "--time", "1h")
	held := submit(u, "", "--hold")
	reserved := u.Reserve("--gpus", "2", "--at", "+5h", "--for", "1h")

	s.Kill()
	s.open("exits")
	s.awaitExit(exiting.pid)
	s.Up()

	u.Try("wait", exits).Exits(42)
	equal(t, "the queue", idsOf(u.Jobs("q")), []string{runs, waits, held})
	equal(t, "reservations", u.Reservations(), []pool.Reservation{reserved})
	equal(t, "the held job", u.Job(held).State, "held")
	equal(t, "the running job is alive", pool.Alive(running.pid), true)
	s.open("runs")
	u.Run("wait", runs, waits)
	equal(t, "output", u.Run("logs", runs).Stdout, "before\nafter\n")
	for _, job := range []string{runs, exits, waits} {
		s.ranOnce(job)
	}
}

func TestKillsUnderAStreamOfSubmissions(t *testing.T) {
	t.Parallel()
	s := start(t, pool.Options{GPUs: 2})
	const stream = `until [ -e "$SHARED/stop" ]; do
		roost "$@" || sleep 0.1
		roost reserve --json --gpus 1 --at +$((24 * 60 + 20 * (++n)))m --for 1m >>"$0" || sleep 0.1
	done`
	var streams []*pool.Running
	var users []*pool.User
	for i, name := range []string{"nobody", "daemon"} {
		u := s.AsOrSelf(name)
		args := witness("sleep 0.05", "-c", stream, fmt.Sprint("reserved", i), "submit", "--quiet", "--gpus", "1", "--time", "10m")
		users, streams = append(users, u), append(streams, u.Spawn("bash", args...))
	}
	acknowledged := func() []string { return strings.Fields(streams[0].Stdout() + streams[1].Stdout()) }
	for range 5 {
		before := len(acknowledged())
		pool.Eventually(t, "more submissions", func() bool { return len(acknowledged()) >= before+4 })
		s.Kill()
		s.Up()
	}
	s.open("stop")
	var reservations []string
	gaveUp := 0
	for i, stream := range streams {
		gaveUp += strings.Count(stream.Wait().Exits(0).Stderr, "the pool has been unavailable")
		for printed := json.NewDecoder(strings.NewReader(users[i].ReadFile(fmt.Sprint("reserved", i)))); printed.More(); {
			var r pool.Reservation
			if err := printed.Decode(&r); err != nil {
				t.Fatal(err)
			}
			reservations = append(reservations, r.ID)
		}
	}

	s.Run(append([]string{"wait"}, acknowledged()...)...)
	for _, cluster := range acknowledged() {
		equal(t, "starts of "+cluster, len(s.notes(cluster+".0", "start")), 1)
	}
	var listed []string
	for _, r := range s.Reservations() {
		listed = append(listed, r.ID)
	}
	if len(reservations) == 0 || slices.ContainsFunc(reservations, func(id string) bool { return !slices.Contains(listed, id) }) {
		t.Errorf("of the reservations %v, the pool has %v", reservations, listed)
	}
	// A command that is cut off asks again and is answered once, unless the restart outlasts its patience.
	extra := len(s.Jobs("q")) + len(s.Jobs("history", "--all")) - len(acknowledged()) + len(listed) - len(reservations)
	if extra < 0 || extra > gaveUp {
		t.Errorf("the pool has %d more jobs and reservations than it acknowledged, and %d commands gave up", extra, gaveUp)
	}
}

func TestStoppingTheDaemonLeavesJobsRunning(t *testing.T) {
	t.Parallel()
	s := start(t, pool.Options{GPUs: 1})
	job := submit(s.User, "gate end", "--gpus", "1")
	pid := s.awaitNote(job, 1, "start").pid
	for name, stop := range map[string]func(){
		"SIGTERM":          func() { s.End(s.Pid(), syscall.SIGTERM) },
		"down --keep-jobs": func() { s.Down("--keep-jobs").Says("keep running") },
	} {
		stop()
		s.Try("q").Exits(1).Says("no pool is running", "roost up")
		equal(t, "alive after "+name, pool.Alive(pid), true)
		s.Up()
		equal(t, "holder of the GPU after "+name, s.Status().Nodes[0].GPUs[0].Job, job)
	}
	s.open("end")
	s.Run("wait", job)
	s.ranOnce(job)
}

func TestDownEvictsJobsAndLeavesNoProcess(t *testing.T) {
	t.Parallel()
	for _, killed := range []string{"nothing", "the daemon", "the daemon and the starter"} {
		t.Run("after killing "+killed, func(t *testing.T) {
			t.Parallel()
			s := start(t, pool.Options{GPUs: 1})
			job := submit(s.AsOrSelf("nobody"), `[ $ROOST_ATTEMPT = 2 ] || { setsid sleep 600 & stubborn; }`, "--gpus", "1")
			s.awaitNote(job, 1, "alive")
			if killed != "nothing" {
				s.Kill()
			}
			if strings.Contains(killed, "starter") {
				s.End(s.StarterPid(), syscall.SIGKILL)
			}
			s.Down()
			equal(t, "processes", s.Processes(), nil)
			s.Down().Says("not running")
			s.Up()
			equal(t, "attempts", s.Await(job, "completed").Attempts, 2)
		})
	}
}

func TestJobsOfAKilledStarterAreKilledAndRunAgain(t *testing.T) {
	t.Parallel()
	s := start(t, pool.Options{GPUs: 1})
	job := submit(s.AsOrSelf("nobody"), `[ $ROOST_ATTEMPT = 2 ] || { setsid sleep 600 & stubborn; }`, "--gpus", "1")
	first := s.awaitNote(job, 1, "alive")
	s.End(s.StarterPid(), syscall.SIGKILL)
	equal(t, "attempts", s.Await(job, "completed").Attempts, 2)
	equal(t, "the first attempt is alive", pool.Alive(first.pid), false)
}
