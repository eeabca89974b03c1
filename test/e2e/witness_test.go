package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/test/internal/pool"
)

// prelude starts every witness: a job that records what happens to it. It locks a file for each of
// its GPUs, and the kernel keeps the lock until the job's last process is gone, so that any overlap
// on a GPU, or of two attempts, is seen however short it is.
const prelude = `
umask 0
note() { echo "$ROOST_JOB_ID $ROOST_ATTEMPT $1 ${EPOCHREALTIME/./} $$" >>"$SHARED/notes"; }
gate() { until [ -e "$SHARED/$1" ]; do sleep 0.1; done; }
stubborn() { trap 'note term' TERM; while :; do note alive; sleep 0.1; done; }
for name in "job$ROOST_JOB_ID" ${CUDA_VISIBLE_DEVICES//,/ } ${ROOST_GPU_UUIDS//,/ }; do
	exec {fd}>>"$SHARED/lock.$name"
	flock -n $fd
	[ $? = 1 ] && note clash
done
note start
`

// site is a pool whose jobs are witnesses.
type site struct {
	*pool.Pool
	t *testing.T
}

type note struct {
	job     string
	attempt int
	word    string
	at      time.Time
	pid     int
}

func start(t *testing.T, o pool.Options) site {
	t.Helper()
	s := site{pool.Start(t, o), t}
	t.Cleanup(func() {
		for _, n := range s.notes("", "clash") {
			t.Errorf("attempt %d of job %s shared a GPU, or ran beside another attempt", n.attempt, n.job)
		}
	})
	return s
}

// witness returns the arguments that run a bash script after the prelude.
func witness(script string, flags ...string) []string {
	return slices.Concat(flags, []string{"--", "bash", "-c", prelude + script})
}

// submit queues one witness, and returns its id.
func submit(u *pool.User, script string, flags ...string) string {
	return u.Submit(witness(script, flags...)...) + ".0"
}

// notes returns a job's notes of one word, oldest first. An empty job means all of them.
func (s site) notes(job, word string) (found []note) {
	s.t.Helper()
	for line := range strings.Lines(s.ReadFile(s.Shared + "/notes")) {
		if !strings.HasSuffix(line, "\n") {
			break // it is being written
		}
		var n note
		var micros int64
		if _, err := fmt.Sscan(line, &n.job, &n.attempt, &n.word, &micros, &n.pid); err != nil {
			s.t.Fatalf("note %q: %v", line, err)
		}
		if n.at = time.UnixMicro(micros); n.word == word && (job == "" || n.job == job) {
			found = append(found, n)
		}
	}
	return found
}

// attemptNotes is notes for one attempt.
func (s site) attemptNotes(job string, attempt int, word string) []note {
	return slices.DeleteFunc(s.notes(job, word), func(n note) bool { return n.attempt != attempt })
}

// awaitNote returns an attempt's first note of a word.
func (s site) awaitNote(job string, attempt int, word string) note {
	s.t.Helper()
	var found []note
	pool.Eventually(s.t, fmt.Sprintf("attempt %d of job %s to note %q", attempt, job, word), func() bool {
		found = s.attemptNotes(job, attempt, word)
		return len(found) > 0
	})
	return found[0]
}

// awaitStart is awaitNote for a paced story, whose job may be stopped before it has noted anything.
func (s site) awaitStart(job string) (note, error) {
	s.t.Helper()
	pool.Eventually(s.t, "job "+job+" to start", func() bool { return len(s.notes(job, "start")) > 0 || s.Job(job).State == "failed" })
	if first := s.attemptNotes(job, 1, "start"); len(first) > 0 {
		return first[0], nil
	}
	return note{}, fmt.Errorf("job %s was stopped before it began", job)
}

// crash kills the daemon, and starts it again after meanwhile. It reports an outage that commands
// need not have outlasted.
func (s site) crash(meanwhile func()) error {
	s.t.Helper()
	const patience = 9 * time.Second
	began := time.Now()
	s.Kill()
	meanwhile()
	s.Up()
	if outage := time.Since(began); outage > patience {
		return fmt.Errorf("the restart took %v", outage)
	}
	return nil
}

// lastSeen returns the last sign of life of a stubborn job's first attempt, or the zero time.
func (s site) lastSeen(job string) (at time.Time) {
	for _, n := range s.attemptNotes(job, 1, "alive") {
		at = n.at
	}
	return at
}

// open lets the jobs that wait at a gate go on.
func (s site) open(gate string) { s.WriteFile(s.Shared+"/"+gate, "") }

func (s site) awaitExit(pid int) {
	s.t.Helper()
	pool.Eventually(s.t, fmt.Sprint("process ", pid, " to exit"), func() bool { return !pool.Alive(pid) })
}

// ranOnce checks that a job has had one attempt, by the pool's account and by its own.
func (s site) ranOnce(job string) {
	s.t.Helper()
	equal(s.t, "attempts of "+job, s.Job(job).Attempts, 1)
	equal(s.t, "starts noted by "+job, len(s.notes(job, "start")), 1)
}
