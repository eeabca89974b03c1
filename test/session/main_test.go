package session

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestMain(m *testing.M) { pool.Main(m) }

const (
	ctrlC  = "\x03"
	ctrlZ  = "\x1a"
	detach = "\x1dd"
)

// shell starts a session, and returns once its shell has run a command.
func shell(u *pool.User, flags ...string) *pool.Terminal {
	term := u.OnTerminal(append([]string{"shell"}, flags...)...)
	term.Expect("detaches")
	responds(term, "ready")
	return term
}

// responds has the shell print a word that the echo of the command does not contain.
func responds(term *pool.Terminal, word string) {
	term.Type("echo " + word[:1] + "''" + word[1:] + "\r")
	term.Expect(word + "\r\n")
}

// detached queues a session that runs a script, and returns its number once it runs.
func detached(u *pool.User, script string) string {
	id := strings.TrimSpace(u.Run("shell", "--detach", "--quiet", "--", "sh", "-c", script).Stdout)
	u.Await(id, "running")
	return id
}

func need(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("this test needs %s on the PATH", program)
	}
}

func wantReason(t *testing.T, job pool.Job, phrase string) {
	t.Helper()
	if !strings.Contains(job.Reason, phrase) {
		t.Errorf("job %s is %s with the reason %q, want %q in it", job.ID, job.State, job.Reason, phrase)
	}
}
