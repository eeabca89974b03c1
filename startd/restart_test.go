package startd_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roost-sched/roost/startd"
)

func (p *pool) listed() string { return fmt.Sprint(p.hello.GetAttempts()) }

func TestJobsOutliveTheDaemon(t *testing.T) {
	p := newPool(t)
	in, out, err := os.Pipe()
	must(t, err)
	defer in.Close()
	p.runDaemon(nil, out, out, out)
	must(t, out.Close())
	starterID := p.hello.GetStarterId()
	ends := p.start(p.script("echo $$ >> ends; " + await("go") + "exit 9"))
	stays := p.start(p.script("echo $$ > stays; exec sleep 600"))
	limited := p.script("echo $$ > limited; exec sleep 600")
	limited.Stop = stopIn(1500*time.Millisecond, never)
	p.start(limited)
	gone := p.processes([]string{"ends", "limited"})
	p.process("stays")

	p.stopStartd()
	must(t, in.SetReadDeadline(time.Now().Add(patience)))
	if _, err := io.ReadAll(in); err != nil {
		t.Fatalf("the starter holds a descriptor of the daemon's: %v", err)
	}
	p.write("go", "", 0o644)
	eventually(t, "two jobs to end", func() bool { return !gone["ends"].Alive() && !gone["limited"].Alive() })

	p.runStartd()
	equal(t, "starter", p.hello.GetStarterId(), starterID)
	equal(t, "attempts", p.listed(), "[1 2 3]")
	if r := p.expect(ends, "EXITED 9"); r.GetAge().AsDuration() <= 0 {
		t.Errorf("the result has no age: %v", r)
	}
	p.expect(limited, "STOPPED terminated")
	p.setStop(stays, stopIn(0, never))
	p.expect(stays, "STOPPED terminated")
}

func TestResultsAreKeptUntilAcknowledged(t *testing.T) {
	p := up(t)
	kept := p.start(p.script("exit 4"))
	p.expect(kept, "EXITED 4")
	starter, starterID := p.starter(), p.hello.GetStarterId()
	p.ack(99)

	p.welcome(4, time.Hour) // a stale term
	p.accept()
	equal(t, "attempts", p.listed(), "[1]")
	p.expect(kept, "EXITED 4")

	p.stopStartd()
	eventually(t, "the idle starter to exit", func() bool { return !starter.Alive() })
	p.runStartd()
	if p.hello.GetStarterId() == starterID {
		t.Error("a new starter has the old one's id")
	}
	equal(t, "attempts", p.listed(), "[1]")
	p.expect(kept, "EXITED 4")
	p.hangUp()
	p.accept()
	p.expect(kept, "EXITED 4")
}

func TestDeadStartersJobsAreKilled(t *testing.T) {
	p := up(t)
	starter := p.starter()
	done := p.run(p.job("true"))
	script, files := escapes("")
	job := p.start(p.script(script + `exec env -i sh -c 'setsid sh -c "echo \$\$ > hidden; exec sleep 600" & echo $$ > first; wait'`))
	processes := p.processes(append(files, "first", "hidden"))

	must(t, starter.Signal(syscall.SIGKILL))
	p.accept()
	equal(t, "attempts", p.listed(), "[2 3]")
	p.expect(job, "LOST 0")
	wantAlive(t, processes, false)
	p.expect(done, "EXITED 0")
	p.run(p.job("true"))
}

func TestShutdown(t *testing.T) {
	p := newPool(t)
	equal(t, "stopped with no directory", p.shutdown(), 0)
	p.runStartd()
	starter := p.starter()
	polite := p.script("trap 'exit 5' TERM; echo $$ > polite; while :; do sleep 0.02; done")
	polite.Grace = durationpb.New(never)
	p.start(polite)
	deaf := p.start(p.script("trap '' TERM; echo $$ > deaf; sleep 600"))
	evicted := p.start(p.script("trap 'echo $$ > signalled' TERM; echo $$ > evicted; while :; do sleep 0.02; done"))
	processes := p.processes([]string{"polite", "deaf", "evicted"})
	processes["starter"] = starter
	p.setStop(evicted, stopIn(0, 2*time.Second))
	p.process("signalled")

	p.stopStartd()
	equal(t, "stopped", p.shutdown(), 3)
	wantAlive(t, processes, false)
	equal(t, "stopped again", p.shutdown(), 0)
	p.runStartd()
	p.expect(polite, "SHUT_DOWN 5")
	p.expect(deaf, "SHUT_DOWN killed")
	p.expect(evicted, "STOPPED killed")
}

func TestTerminatedStarterStopsItsJobs(t *testing.T) {
	p := up(t)
	job := p.script("echo $$ > pid; exec sleep 600")
	job.Grace = durationpb.New(never)
	p.start(job)
	p.process("pid")
	must(t, p.starter().Signal(syscall.SIGTERM))
	p.expect(job, "SHUT_DOWN terminated")
}

func TestCleanUpAfterADeadStarter(t *testing.T) {
	p := up(t)
	abandon := func(name string) func() {
		starter := p.starter()
		p.start(p.script("echo $$ > " + name + "; exec sleep 600"))
		processes := p.processes([]string{name})
		p.stopStartd()
		must(t, starter.Signal(syscall.SIGKILL))
		eventually(t, "the starter to die", func() bool { return !starter.Alive() })
		wantAlive(t, processes, true)
		return func() { wantAlive(t, processes, false) }
	}
	wantDead := abandon("first")
	equal(t, "stopped", p.shutdown(), 1)
	wantDead()
	p.runStartd()
	equal(t, "outcome", receive(t, p.incoming, "a result").GetOutcome().String(), "OUTCOME_LOST")

	wantDead = abandon("second")
	journal := p.root + "/node/journal"
	must(t, os.WriteFile(journal, []byte("scribble"), 0o600))
	if _, err := startd.New(t.Context(), config(p.root)); err == nil || !strings.Contains(err.Error(), journal+" is damaged") {
		t.Errorf("a damaged journal gave %v", err)
	}
	wantDead()
	must(t, os.Remove(journal))
}

func TestFullDiskLosesNoResult(t *testing.T) {
	needRoot(t)
	p := newPool(t)
	dir := p.root + "/node"
	must(t, os.Mkdir(dir, 0o700))
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=256k"); err != nil {
		t.Skipf("cannot mount a small disk: %v", err)
	}
	t.Cleanup(func() {
		p.stopStartd()
		p.shutdown()
		must(t, syscall.Unmount(dir, syscall.MNT_DETACH))
	})
	p.runStartd()
	starter := p.starter()
	job := p.start(p.script("echo $$ > pid; " + await("go") + "exit 6"))
	p.process("pid")
	if err := os.WriteFile(dir+"/filler", make([]byte, 1<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	eventually(t, "the journal to need another page", func() bool {
		return p.result(p.start(p.job("true"))).GetCause() == "the node could not write its journal"
	})
	p.write("go", "", 0o644)
	p.expect(job, "EXITED 6")

	p.stopStartd()
	if _, err := startd.Shutdown(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "no space left") {
		t.Errorf("Shutdown gave %v", err)
	}
	must(t, os.Remove(dir+"/filler"))
	eventually(t, "the starter to save and exit", func() bool { return !starter.Alive() })
	p.runStartd()
	p.expect(job, "EXITED 6")
}
