package session

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestASessionOutlivesItsClient(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{})
	p.Try("attach").Exits(1).Says("no session")
	term := shell(p.User)
	term.Type("kept=value\r")
	for i, leave := range []func(){
		func() { term.Type(detach); term.Wait().Exits(0).Says("roost attach 1.0") },
		func() { term.HangUp(); term.Wait() },
		func() { term.Signal(syscall.SIGKILL); term.Wait() },
	} {
		before := fmt.Sprint("before", i)
		responds(term, before)
		leave()
		term = p.OnTerminal("attach")
		term.Expect(before + "\r\n")
		term.Type("echo $kept\r")
		term.Expect("value")
	}
	other := p.OnTerminal("attach", "1")
	other.Expect("before2")
	responds(term, "shared")
	other.Expect("shared\r\n")

	detached(p.User, "sleep 1000")
	p.Try("attach").Exits(1).Says("2 sessions", "1.0 2.0")
	term.Type("exit 5\r")
	term.Wait().Exits(5)
	other.Wait().Exits(5)
}

func TestTheClientRidesThroughRestartsAndMissesNoByte(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{})
	term := shell(p.User)
	term.Type("i=0; until [ -e stop ]; do i=$((i+1)); echo \"<$i>\"; echo $i > count; sleep 0.02; done; echo fini''shed\r")
	term.Expect("<1>")
	for _, stop := range []func(){p.Kill, func() { p.Down("--keep-jobs") }} {
		stop()
		term.Expect("reconnecting")
		count := p.AwaitFile("count")
		pool.Eventually(t, "the session to go on without a daemon", func() bool { return p.AwaitFile("count") != count })
		p.Up()
		term.Expect("reconnected")
	}
	p.WriteFile("stop", "")
	term.Expect("finished")
	responds(term, "typing")
	var last int
	if _, err := fmt.Sscan(p.ReadFile("count"), &last); err != nil {
		t.Fatal(err)
	}
	// Roost's own lines may fall in the middle of one of the session's.
	shown := term.Stdout()
	for _, own := range []string{"\rroost: reconnected\r\n", "\rroost: the connection to the pool is lost; reconnecting (Ctrl-C gives up)\r\n"} {
		shown = strings.ReplaceAll(shown, own, "")
	}
	for i := 1; i <= last; i++ {
		if n := strings.Count(shown, fmt.Sprintf("<%d>", i)); n != 1 {
			t.Fatalf("line %d of %d was shown %d times", i, last, n)
		}
	}
	if job := p.Job("1"); job.Attempts != 1 {
		t.Errorf("the session has had %d attempts", job.Attempts)
	}
}

func TestASessionThatIsStoppedEndsAndIsNotRunAgain(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{Policy: "batch: {grace: 1h}"})
	term := shell(p.User)
	p.Down().Says("1 evicted job", "sessions have ended")
	term.Expect("reconnecting")
	term.Type(ctrlC)
	term.Wait().Exits(0)
	p.Up()
	wantReason(t, p.Await("1", "failed"), "shut down")
}

// tmux is the terminal here, so that what is compared is the screen and not the bytes.
func TestAttachRestoresAFullScreenProgram(t *testing.T) {
	t.Parallel()
	need(t, "tmux")
	need(t, "less")
	p := pool.Start(t, pool.Options{})
	var lines strings.Builder
	for i := range 500 {
		fmt.Fprintf(&lines, "line %d.\n", i)
	}
	p.WriteFile("lines", lines.String())
	socket := filepath.Join(p.Dir, "tmux")
	tmux := func(args ...string) string {
		t.Helper()
		return p.WithEnv("SHELL=/bin/sh").Spawn("tmux", append([]string{"-S", socket, "-f", "/dev/null"}, args...)...).Wait().Exits(0).Stdout
	}
	screen := func(name, phrase string) (shown string) {
		t.Helper()
		pool.Eventually(t, phrase+" on the screen", func() bool {
			shown = tmux("capture-pane", "-p", "-t", name)
			return strings.Contains(shown, phrase)
		})
		return shown
	}
	alternate := func(name string) string {
		return strings.TrimSpace(tmux("display", "-p", "-t", name, "#{alternate_on}"))
	}

	// The output before it is more than is replayed, and more than is kept.
	tmux("new", "-d", "-s", "first", "-x", "80", "-y", "24", "roost shell -- sh -c 'seq 400000; less lines'; sleep 1000")
	defer tmux("kill-server")
	screen("first", "line 0.")
	tmux("send-keys", "-t", "first", "2", "0", "1", "g")
	screen("first", "line 222.")
	tmux("send-keys", "-t", "first", "C-]", "d")
	screen("first", "detached")
	if alternate("first") != "0" {
		t.Error("detaching leaves the terminal on the alternate screen")
	}

	tmux("new", "-d", "-s", "second", "-x", "80", "-y", "24", "roost attach; sleep 1000")
	pool.Eventually(t, "the same page", func() bool { return strings.HasPrefix(screen("second", "line 222."), "line 200.\n") })
	if alternate("second") != "1" {
		t.Error("attaching does not return to the alternate screen")
	}
	tmux("send-keys", "-t", "second", "q")
	p.Await("1", "completed")
}

func TestAStuckClientHoldsUpNothing(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{})
	stuck := shell(p.User)
	stuck.Type("until [ -e go ]; do sleep 0.05; done; yes 0123456789012345678901234567890123456789 | head -c 20000000; echo done > flooded; echo la''st\r")
	stuck.Expect("flooded")
	stuck.Signal(syscall.SIGSTOP)
	flood := detached(p.User, "exec yes")
	p.WriteFile("go", "")

	p.AwaitFile("flooded")
	p.Run("run", "--", "echo", "other work").Says("other work")
	p.Run("exec", "1", "--", "echo", "inside").Says("inside")
	p.Run("rm", flood)
	p.Await(flood, "removed")

	stuck.Signal(syscall.SIGCONT)
	stuck.Expect("some output is skipped")
	stuck.Expect("last\r\n")
	responds(stuck, "alive")
	if shown := len(stuck.Stdout()); shown > 5<<20 {
		t.Errorf("%d bytes were buffered for a client that read nothing", shown)
	}
}

func TestAShellWaitsThroughALaunchThatTheNodeFails(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{})
	// With a file in the place of its spool, the node cannot keep any output.
	spool := filepath.Join(p.State, "node", "spool")
	if err := errors.Join(os.RemoveAll(spool), os.WriteFile(spool, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	term := p.OnTerminal("shell")
	pool.Eventually(t, "the session to be back in the queue", func() bool {
		jobs := p.Jobs("q")
		return len(jobs) == 1 && jobs[0].State == "idle" && strings.Contains(jobs[0].Reason, "could not keep")
	})
	if err := os.Remove(spool); err != nil {
		t.Fatal(err)
	}
	term.Expect("detaches")
	responds(term, "started")
}

func TestTheClientSeesTheEndOfASessionThatEndedInAnOutage(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{})
	term := p.OnTerminal("shell", "--", "sh", "-c", "echo $$ > pid; until [ -e stop ]; do sleep 0.05; done; echo last words; exit 4")
	term.Expect("detaches")
	pid := pidIn(t, p.User, "pid")
	p.Kill()
	p.WriteFile("stop", "")
	pool.Eventually(t, "the session to end", func() bool { return !pool.Alive(pid) })
	p.Up()
	term.Wait().Exits(4).Says("last words")
}

func TestNoOutputFollowsTheDetachment(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{})
	id := detached(p.User, "yes")
	for range 5 {
		term := p.OnTerminal("attach", id)
		term.Expect("y\r\ny\r\n")
		term.Type(detach)
		if shown := term.Wait().Exits(0).Stdout; !strings.HasSuffix(shown, "ends it\r\n") {
			t.Fatalf("the terminal last showed %q", shown[len(shown)-100:])
		}
	}
}
