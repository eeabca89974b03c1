package pool

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Result is how a command ended.
type Result struct {
	// Code is the exit status, or -1 if a signal ended the command.
	Code           int
	Stdout, Stderr string

	t       testing.TB
	command string
}

func (r Result) String() string {
	return fmt.Sprintf("%.300s\nexit status %d\nstdout: %.4000s\nstderr: %.4000s", r.command, r.Code, r.Stdout, r.Stderr)
}

// Exits ends the test unless the command had this exit status.
func (r Result) Exits(code int) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("want exit status %d from %v", code, r)
	}
	return r
}

// Says fails the test unless each phrase is on stdout or stderr.
func (r Result) Says(phrases ...string) Result {
	r.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(r.Stdout+r.Stderr, phrase) {
			r.t.Errorf("want %q from %v", phrase, r)
		}
	}
	return r
}

// Omits fails the test if any phrase is on stdout or stderr.
func (r Result) Omits(phrases ...string) Result {
	r.t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(r.Stdout+r.Stderr, phrase) {
			r.t.Errorf("want no %q from %v", phrase, r)
		}
	}
	return r
}

// Decode reads stdout, which must be JSON alone.
func (r Result) Decode(into any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), into); err != nil {
		r.t.Fatalf("%v in the JSON from %v", err, r)
	}
}

// Running is a command in the background. It is killed when the test ends.
type Running struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr buffer
	done           chan struct{}
}

type buffer struct {
	mu   sync.Mutex
	data []byte
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.data = append(b.data, p...)
	return len(p), nil
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.data)
}

// Spawn starts any program as the user. The pool's roost is first on its PATH.
func (u *User) Spawn(program string, args ...string) *Running {
	t := u.pool.t
	t.Helper()
	r := &Running{t: t, cmd: exec.Command(program, args...), done: make(chan struct{})}
	r.cmd.Dir, r.cmd.Env = u.Dir, u.environment()
	r.cmd.Stdout, r.cmd.Stderr = &r.stdout, &r.stderr
	if u.stdin != "" {
		r.cmd.Stdin = strings.NewReader(u.stdin)
	}
	r.cmd.SysProcAttr = &syscall.SysProcAttr{Credential: u.credential, Setpgid: true}
	u.pool.check(r.cmd.Start())
	go func() {
		_ = r.cmd.Wait() // ProcessState has the outcome
		close(r.done)
	}()
	t.Cleanup(func() {
		if !r.Ended() {
			_ = syscall.Kill(-r.cmd.Process.Pid, syscall.SIGKILL) // it may have exited since
		}
	})
	return r
}

// Background starts roost with these arguments.
func (u *User) Background(args ...string) *Running {
	u.pool.t.Helper()
	return u.Spawn(u.pool.binary, args...)
}

// Try runs roost to its end, whatever that is.
func (u *User) Try(args ...string) Result {
	u.pool.t.Helper()
	return u.Background(args...).Wait()
}

// Run runs roost, which must succeed.
func (u *User) Run(args ...string) Result {
	u.pool.t.Helper()
	return u.Try(args...).Exits(0)
}

// JSON runs roost with --json, which must succeed, and decodes what it prints.
func (u *User) JSON(into any, args ...string) {
	u.pool.t.Helper()
	u.Run(append([]string{"--json"}, args...)...).Decode(into)
}

// Ended reports whether the command has exited.
func (r *Running) Ended() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// Stdout returns what the command has printed so far.
func (r *Running) Stdout() string { return r.stdout.String() }

// Await returns once the command has printed a phrase, on stdout or stderr.
func (r *Running) Await(phrase string) {
	r.t.Helper()
	said := func() bool { return strings.Contains(r.stdout.String()+r.stderr.String(), phrase) }
	if poll(func() bool { return r.Ended() || said() }); !said() {
		r.t.Fatalf("waited for %q from %v", phrase, r.result())
	}
}

// Signal signals the command.
func (r *Running) Signal(signal syscall.Signal) {
	r.t.Helper()
	if err := r.cmd.Process.Signal(signal); err != nil {
		r.t.Fatalf("%v: %v", err, r.result())
	}
}

// Wait returns once the command has exited.
func (r *Running) Wait() Result {
	r.t.Helper()
	select {
	case <-r.done:
	case <-time.After(Patience):
		r.t.Fatalf("waited %v for %v", Patience, r.result())
	}
	return r.result()
}

func (r *Running) result() Result {
	result := Result{Code: -1, t: r.t, command: fmt.Sprintf("%q", r.cmd.Args)}
	if r.Ended() {
		result.Code = r.cmd.ProcessState.ExitCode()
	}
	result.Stdout, result.Stderr = r.stdout.String(), r.stderr.String()
	return result
}
