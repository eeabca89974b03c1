package e2e

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/internal/joblog"
	"github.com/roost-sched/roost/test/internal/pool"
)

// logged returns the numbers of the events in a log, by proc.
func logged(t *testing.T, u *pool.User, name string) map[uint32][]int {
	t.Helper()
	events := map[uint32][]int{}
	for r := joblog.NewReader(strings.NewReader(u.ReadFile(name))); ; {
		e, err := r.Next()
		if errors.Is(err, io.EOF) {
			return events
		} else if err != nil {
			t.Fatal(err)
		}
		events[e.Proc] = append(events[e.Proc], e.Number)
	}
}

func awaitLogged(t *testing.T, u *pool.User, name string, proc uint32, number int) {
	t.Helper()
	pool.Eventually(t, "an event in "+name, func() bool { return slices.Contains(logged(t, u, name)[proc], number) })
}

func TestTheJobLogTellsAJobsWholeLife(t *testing.T) {
	t.Parallel()
	u := pool.Start(t, pool.Options{}).AsOrSelf("nobody")
	u.Run("submit", u.WriteFile("job.sub", `
executable = /bin/sh
arguments = "-c 'until test -e go; do sleep 0.02; done; exit 3'"
log = job.$(Cluster).log
queue
hold = true
queue
`))
	const log = "job.1.log"
	if events := logged(t, u, log); len(events) != 2 {
		t.Fatalf("when the submission is answered the log has %v", events)
	}
	u.Await("1.0", "running")
	u.Run("hold", "1.0")
	u.Await("1.0", "held")
	u.WriteFile("go", "")
	u.Run("release", "1.0")
	u.Run("rm", "1.1")
	awaitLogged(t, u, log, 0, joblog.Terminated)
	awaitLogged(t, u, log, 1, joblog.Aborted)
	equal(t, "events", logged(t, u, log), map[uint32][]int{
		0: {joblog.Submitted, joblog.Executing, joblog.Evicted, joblog.Held, joblog.Released, joblog.Executing, joblog.Terminated},
		1: {joblog.Submitted, joblog.Aborted},
	})
	if text := u.ReadFile(log); !strings.Contains(text, "(return value 3)") || !strings.Contains(text, "Code 1 Subcode 0") {
		t.Errorf("the log is\n%s", text)
	}
	file, _ := os.Stat(u.Path(log))
	home, _ := os.Stat(u.Dir)
	equal(t, "the log's owner", file.Sys().(*syscall.Stat_t).Uid, home.Sys().(*syscall.Stat_t).Uid)
}

func TestTheJobLogHasEachEventOnceAcrossCrashes(t *testing.T) {
	t.Parallel()
	const jobs = 300
	p := pool.Start(t, pool.Options{})
	p.Run("submit", p.WriteFile("job.sub", "executable = /bin/true\nlog = job.log\nqueue 300\n"))
	for _, proc := range []uint32{20, 100, 200} {
		awaitLogged(t, p.User, "job.log", proc, joblog.Executing)
		p.Kill()
		p.Up(p.Flags()...)
	}
	p.Run("wait", "1")
	attempts := p.Jobs("history", "1")
	for proc := range uint32(jobs) {
		awaitLogged(t, p.User, "job.log", proc, joblog.Terminated)
	}
	for proc, events := range logged(t, p.User, "job.log") {
		// An order that the crash kept from the node shows as a start and an eviction.
		for len(events) > 3 && events[1] == joblog.Executing && events[2] == joblog.Evicted {
			events = slices.Delete(events, 1, 3)
		}
		equal(t, "the events of job "+attempts[proc].ID, events, []int{joblog.Submitted, joblog.Executing, joblog.Terminated})
	}
}

func TestTheJobLogIsWrittenWithItsOwnersRights(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{})
	u := p.As("nobody")
	secret := p.WriteFile("secret", "root's")
	if err := errors.Join(os.Symlink(secret, u.Path("link.log")), syscall.Mkfifo(u.Path("pipe.log"), 0o666)); err != nil {
		t.Fatal(err)
	}
	for _, log := range []string{"link.log", "pipe.log", "/dev/null", "good.log"} {
		u.Run("submit", u.WriteFile("job.sub", "executable = /bin/true\nlog = "+log+"\nqueue\n"))
	}
	awaitLogged(t, u, "good.log", 0, joblog.Terminated)
	equal(t, "root's file", p.ReadFile("secret"), "root's")
	u.Run("events").Says("job 1.0 lost events that could not be written to its log: permission denied", "job 2.0 lost events").Omits("job 3.0 lost", "secret")
}
