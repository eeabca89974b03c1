package startd_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func (p *pool) Channel(stream nodev1.NodeService_ChannelServer) error {
	for {
		m, err := stream.Recv()
		switch {
		case err != nil:
			p.channels <- "broken: " + err.Error()
		case m.GetError() != "":
			p.channels <- "error: " + m.GetError()
		case m.GetOutput().GetDone():
			p.channels <- fmt.Sprint("exit ", m.GetOutput().GetExitCode())
		default:
			continue
		}
		return nil
	}
}

// exec runs a command inside a job, and says how it ended.
func (p *pool) exec(job *nodev1.Start, command ...string) string {
	p.t.Helper()
	target := &roostv1.ChannelTarget{Kind: &roostv1.ChannelTarget_Exec{Exec: &roostv1.Exec{Command: command}}}
	p.send(&nodev1.ConnectResponse{Message: &nodev1.ConnectResponse_OpenChannel{OpenChannel: &nodev1.OpenChannel{Token: 78, Start: job, Target: target}}})
	return receive(p.t, p.channels, "a command to end")
}

func from(origin, owner string, job *nodev1.Start) *nodev1.Start {
	job.Attempt.Origin, job.Attempt.Owner = origin, owner
	return job
}

func wantRefusal(t *testing.T, what, text string) {
	t.Helper()
	if !strings.Contains(text, "uid below 1000") || !strings.Contains(text, "--allow-system-users") {
		t.Errorf("%s gave %q, which does not name the rule and the flag", what, text)
	}
}

func TestSystemUsersComeOnlyFromTheNodesOwnSocket(t *testing.T) {
	needRoot(t)
	p := up(t)
	for _, owner := range []string{"root", "daemon"} {
		p.run(from("box", owner, p.job("true")))
		for _, origin := range []string{"elsewhere", ""} {
			r := p.expect(p.start(from(origin, owner, p.script("echo yes > ran"))), "BAD_LAUNCH 0")
			wantRefusal(t, "a job of "+owner, r.GetCause())
		}
	}
	equal(t, "the refused jobs' output", p.read("ran"), "")
	p.run(from("elsewhere", "nobody", p.job("true")))
}

func TestSystemUsersFollowTheRunningDaemonsFlag(t *testing.T) {
	needRoot(t)
	p := newPool(t)
	must(t, os.WriteFile(p.root+allowSystemUsers, nil, 0o644))
	p.runStartd()
	starterID := p.hello.GetStarterId()
	job := from("elsewhere", "root", p.script("echo secret; echo $$ > pid; exec sleep 600"))
	job.Launch.Stdout = "out"
	p.start(job)
	p.process("pid")
	equal(t, "exec", p.exec(job, "true"), "exit 0")
	equal(t, "output", p.logs(job), "secret\n")

	p.stopStartd()
	must(t, os.Remove(p.root+allowSystemUsers))
	p.runStartd()
	equal(t, "starter", p.hello.GetStarterId(), starterID)
	wantRefusal(t, "exec", p.exec(job, "true"))
	wantRefusal(t, "reading", p.logs(job))
	wantRefusal(t, "a job", p.expect(p.start(from("elsewhere", "root", p.job("true"))), "BAD_LAUNCH 0").GetCause())
}

func TestUnprivilegedNodeMayBeASystemUsers(t *testing.T) {
	needRoot(t)
	p := newPool(t)
	must(t, errors.Join(os.Mkdir(p.root+"/node", 0o700), os.Chown(p.root+"/node", 1, 1)))
	p.runDaemon(&syscall.Credential{Uid: 1, Gid: 1})
	job := from("elsewhere", p.hello.GetMachine().GetOnlyUser(), p.job("id", "-u"))
	equal(t, "uid", p.logs(p.run(job)), "1\n")
}
