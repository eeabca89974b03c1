package startd_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// output is one SendOutput stream.
type output struct {
	t              testing.TB
	stream         nodev1.NodeService_SendOutputServer
	leave          chan struct{}
	stdout, stderr strings.Builder
	position       *roostv1.OutputPosition
	failure        string
}

func (p *pool) SendOutput(stream nodev1.NodeService_SendOutputServer) error {
	o := &output{t: p.t, stream: stream, leave: make(chan struct{})}
	p.outputs <- o
	select {
	case <-o.leave:
	case <-stream.Context().Done():
	case <-time.After(patience): // fails the test's Recv
	}
	return stream.SendAndClose(&nodev1.SendOutputResponse{})
}

func (p *pool) readOutput(job *nodev1.Start, follow bool, from *roostv1.OutputPosition) *output {
	p.t.Helper()
	absolute := func(path string) string {
		if path == "" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(p.work, path)
	}
	p.send(&nodev1.ConnectResponse{Message: &nodev1.ConnectResponse_ReadOutput{ReadOutput: &nodev1.ReadOutput{
		Token: 77, Attempt: job.GetAttempt(), Follow: follow, From: from,
		Stdout: absolute(job.GetLaunch().GetStdout()), Stderr: absolute(job.GetLaunch().GetStderr()),
	}}})
	o := receive(p.t, p.outputs, "an output stream")
	first, err := o.stream.Recv()
	must(p.t, err)
	equal(p.t, "token", first.GetToken(), 77)
	return o
}

// next takes one message, and reports whether there was one.
func (o *output) next() bool {
	o.t.Helper()
	m, err := o.stream.Recv()
	if errors.Is(err, io.EOF) {
		return false
	}
	must(o.t, err)
	chunk := m.GetOutput()
	if size := len(chunk.GetStdout()) + len(chunk.GetStderr()); size > 256<<10 {
		o.t.Errorf("a chunk has %d bytes", size)
	}
	o.stdout.Write(chunk.GetStdout())
	o.stderr.Write(chunk.GetStderr())
	o.position, o.failure = chunk.GetPosition(), m.GetError()
	return true
}

// all reads to the end, and returns "STDOUT[STDERR]" or "error: WHY".
func (o *output) all() string {
	o.t.Helper()
	defer close(o.leave)
	for o.next() {
		if o.failure != "" {
			return "error: " + o.failure
		}
	}
	if o.stderr.Len() == 0 {
		return o.stdout.String()
	}
	return o.stdout.String() + "[" + o.stderr.String() + "]"
}

func (p *pool) logs(job *nodev1.Start) string {
	p.t.Helper()
	return p.readOutput(job, false, nil).all()
}

func TestOutputAcrossAttempts(t *testing.T) {
	p := up(t)
	const script = "printf o$ROOST_ATTEMPT; printf e$ROOST_ATTEMPT >&2"
	for _, c := range [][3]string{
		{"", "", "o1o2[e1e2]"},
		{"out", "err", "o1o2[e1e2]"},
		{"out", "./out", "o1e1o2e2"},
		{"/dev/null", "", "[e1e2]"},
	} {
		p.write("out", "stale", 0o644)
		job := p.script(script)
		job.Launch.Stdout, job.Launch.Stderr = c[0], c[1]
		equal(t, "output", p.logs(p.run(p.again(p.run(job)))), c[2])
	}

	o := p.readOutput(p.run(p.again(p.run(p.script(script)))), true, &roostv1.OutputPosition{Attempt: 1, StdoutOffset: 2, StderrOffset: 3})
	equal(t, "from a position", o.all(), "o2[2]")
	equal(t, "position", [3]uint64{uint64(o.position.GetAttempt()), o.position.GetStdoutOffset(), o.position.GetStderrOffset()}, [3]uint64{2, 4, 4})

	equal(t, "a quiet job", p.logs(p.run(p.job("true"))), "")
	job := p.job("true")
	job.Launch.Stdout = "/dev/zero"
	equal(t, "a device", p.logs(job), "error: open /dev/zero: it is not a regular file")
}

func TestFollow(t *testing.T) {
	p := up(t)
	p.write("out", "stale", 0o644)
	must(t, syscall.Mkfifo(p.work+"/fifo", 0o666))
	job := p.script("printf first; " + await("shorten") + "printf 2 > out; " + await("end") + "printf last")
	job.Launch.Stdin, job.Launch.Stdout = "fifo", "out"
	p.start(job)
	equal(t, "before the launch", p.logs(job), "")
	o := p.readOutput(job, true, nil)
	p.write("fifo", "", 0o666)

	o.next()
	equal(t, "at first", o.stdout.String(), "first")
	p.write("shorten", "", 0o644)
	o.next()
	equal(t, "after truncation", o.stdout.String(), "first2")
	p.write("end", "", 0o644)
	equal(t, "at the end", o.all(), "first2last")
}

func TestSlowReaderBlocksNothing(t *testing.T) {
	p := up(t)
	const size = 24 << 20
	job := p.start(p.script("head -c 25165824 /dev/zero"))
	slow := p.readOutput(job, true, nil)
	p.expect(job, "EXITED 0")
	equal(t, "another job", p.logs(p.run(p.job("echo", "hi"))), "hi\n")
	equal(t, "bytes", len(slow.all()), size)
}

func TestFollowerThatLeavesFreesItsFile(t *testing.T) {
	p := up(t)
	job := p.script("echo hi; exec sleep 600")
	job.Launch.Stdout = "out"
	o := p.readOutput(p.start(job), true, nil)
	o.next()
	open := func() bool {
		links, _ := filepath.Glob("/proc/self/fd/*")
		for _, link := range links {
			if target, _ := os.Readlink(link); strings.HasSuffix(target, filepath.Base(p.root)+"/work/out") {
				return true
			}
		}
		return false
	}
	equal(t, "open while followed", open(), true)
	close(o.leave)
	eventually(t, "the file to be closed", func() bool { return !open() })
}

func TestOldOutputIsSwept(t *testing.T) {
	p := up(t)
	old, recent := p.run(p.job("echo", "old")), p.run(p.job("echo", "recent"))
	running := p.start(p.script("echo running; echo $$ > pid; exec sleep 600"))
	p.process("pid")
	yesterday := time.Now().Add(-24 * time.Hour)
	for _, name := range []string{"3.3.out", "1.3.out"} {
		must(t, os.Chtimes(p.root+"/node/spool/"+name, yesterday, yesterday))
	}
	p.welcome(5, 2*time.Hour)
	eventually(t, "the sweep", func() bool { return p.logs(old) == "" })
	equal(t, "recent output", p.logs(recent), "recent\n")
	equal(t, "a running job's output", p.logs(running), "running\n")
}
