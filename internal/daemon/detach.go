package daemon

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/roost-sched/roost/internal/statedir"
)

// A detached daemon is this program run again with detachedVariable
// set. It gets its policy on stdin, since the file may be a pipe, and answers on reportFD.
const (
	detachedVariable = "_ROOST_DETACHED"
	reportFD         = 3
)

// report is how a start went.
type report struct {
	Started *Started
	Error   string
}

// Detach runs this program with args, as the daemon, in a session of its own,
// and returns once it is ready or has failed.
func Detach(dir string, args []string, policy *string) (Started, error) {
	if err := statedir.Prepare(dir); err != nil {
		return Started{}, err
	}
	self, err := os.Executable()
	if err != nil {
		return Started{}, err
	}
	log, err := os.OpenFile(statedir.Log(dir), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return Started{}, err
	}
	defer log.Close()
	answers, theirs, err := os.Pipe()
	if err != nil {
		return Started{}, err
	}
	defer answers.Close()
	cmd := exec.Command(self, args...)
	cmd.Env = append(os.Environ(), detachedVariable+"=1")
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = log, log, []*os.File{theirs}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	_ = theirs.Close()
	if err != nil {
		return Started{}, fmt.Errorf("cannot start the daemon: %w", err)
	}
	// If this fails the daemon has died, which its report tells better.
	_ = json.NewEncoder(stdin).Encode(policy)
	_ = stdin.Close()
	var r report
	if json.NewDecoder(answers).Decode(&r) == nil && r.Started != nil {
		return *r.Started, cmd.Process.Release()
	}
	if err := cmd.Wait(); r.Error == "" {
		return Started{}, fmt.Errorf("the daemon ended as it started (%w); see %s", err, statedir.Log(dir))
	}
	return Started{}, errors.New(r.Error)
}

// Parent is the `roost up --detach` that waits for this process.
type Parent struct {
	// Policy is the text of its --policy, or nil.
	Policy *string
	pipe   *os.File
}

// FindParent returns nil unless this process is a detached daemon.
func FindParent() (*Parent, error) {
	if os.Getenv(detachedVariable) == "" {
		return nil, nil
	}
	syscall.CloseOnExec(reportFD)
	p := &Parent{pipe: os.NewFile(reportFD, "report")}
	return p, errors.Join(os.Unsetenv(detachedVariable), json.NewDecoder(os.Stdin).Decode(&p.Policy))
}

// Ready tells the parent that the pool is up.
func (p *Parent) Ready(s Started) { p.tell(report{Started: &s}) }

// Failed tells the parent why the pool did not come up. After Ready it does nothing.
func (p *Parent) Failed(err error) { p.tell(report{Error: err.Error()}) }

func (p *Parent) tell(r report) {
	// A parent that has gone no longer needs to know.
	_ = json.NewEncoder(p.pipe).Encode(r)
	_ = p.pipe.Close()
}
