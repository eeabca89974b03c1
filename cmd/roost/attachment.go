package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/roost-sched/roost/cmd/roost/internal/text"
	"github.com/roost-sched/roost/cmd/roost/internal/tty"
	"github.com/roost-sched/roost/internal/ids"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

const (
	ctrlC = 0x03
	// typeAhead is how many reads of the input wait while the job takes none, or is out of reach.
	typeAhead      = 1024
	reconnectEvery = 100 * time.Millisecond
	// scriptPatience is how long an attachment with nobody at a keyboard tries to reconnect.
	scriptPatience = time.Minute
	// A session that has not started after explainAfter says why, and again whenever that changes.
	explainAfter = 100 * time.Millisecond
	explainEvery = 10 * time.Second
	// lastWriteWait is how long leaving waits for output that is being written, which may be stuck.
	lastWriteWait = time.Second
)

var errDetached = errors.New("detached")

// attachment joins the user to a session, over as many connections as it takes.
type attachment struct {
	g     *globals
	job   *roostv1.JobRef
	stdin io.Reader
	local *tty.Local
	// fresh is set for the command that queued the session. It sees all the output, the end of its
	// input is the session's too, and while the session waits Ctrl-C withdraws it.
	fresh, quiet bool

	input     chan *roostv1.OpenChannelRequest
	begin     sync.Once
	begun     chan struct{}
	connected atomic.Bool
	// inputEnded is set once the end of the input has been queued, which each connection must be told.
	inputEnded atomic.Bool
}

func (g *globals) newAttachment(stdin io.Reader) *attachment {
	return &attachment{g: g, stdin: stdin, local: tty.New(stdin, g.jobOutput()), input: make(chan *roostv1.OpenChannelRequest, typeAhead), begun: make(chan struct{})}
}

// run returns when the session has ended, with its exit status, or when the user has left it.
func (a *attachment) run(parent context.Context, stops <-chan os.Signal, release func()) error {
	ctx, leave := context.WithCancelCause(parent)
	defer leave(nil)
	followSize(ctx, a.local, a.input)
	followed := make(chan struct{})
	go func() {
		defer close(followed)
		leave(a.follow(ctx, leave))
	}()
	if !a.quiet {
		go a.explainWait(ctx)
	}
	var stopped os.Signal
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case sig := <-stops:
			if sig == syscall.SIGINT && a.connected.Load() && len(a.input) < typeAhead {
				queue(ctx, a.input, inputMessage([]byte{ctrlC})) // the input is no terminal, or the key would have gone itself
			} else {
				stopped = sig
				leave(errDetached)
			}
		}
	}
	a.begin.Do(func() {}) // so that nothing makes the terminal raw from here on
	select {
	case <-followed: // so that no output lands on the restored terminal
	case <-time.After(lastWriteWait):
	}
	a.local.Restore()
	if stopped == nil {
		release() // the wait for the exit status may be long, and there is nothing left to tidy
	}
	return a.conclude(parent, context.Cause(ctx), stopped)
}

func (a *attachment) conclude(ctx context.Context, cause error, stopped os.Signal) error {
	id, jobs := ids.FormatJob(a.job), []*roostv1.JobRef{a.job}
	switch {
	case errors.Is(cause, io.EOF):
		return a.g.awaitJobs(ctx, jobs)
	case stopped == syscall.SIGINT && a.fresh && !a.hasBegun():
		if _, err := a.g.removeJobs(ctx, jobs); err != nil {
			return err
		}
		a.g.notef("session %s is withdrawn", id)
	case errors.Is(cause, errDetached):
		a.g.hintf("")
		a.g.notef("detached from session %s; `roost attach %[1]s` returns to it, and `roost rm %[1]s` ends it", id)
	case errors.Is(cause, syscall.EPIPE):
		return killedBy(syscall.SIGPIPE)
	case status.Code(cause) == codes.Unavailable:
		return fmt.Errorf("%w; if the session still runs, `roost attach %s` returns to it", cause, id)
	default:
		return cause
	}
	if stopped != nil {
		return killedBy(stopped.(syscall.Signal))
	}
	return nil
}

func (a *attachment) hasBegun() bool {
	select {
	case <-a.begun:
		return true
	default:
		return false
	}
}

// follow shows the session's output, and resumes it at the same byte after a lost connection. It
// returns io.EOF when the session has ended.
func (a *attachment) follow(ctx context.Context, leave context.CancelCauseFunc) error {
	from := &roostv1.Attachment{}
	if a.fresh {
		from.Offset = new(uint64(0))
	}
	var lost time.Time
	for {
		from.Size = a.local.Size()
		c, first, err := a.g.openChannel(ctx, &roostv1.ChannelTarget{Job: a.job, Kind: &roostv1.ChannelTarget_Attach{Attach: from}}, a.input)
		if err == nil {
			a.connected.Store(true)
			if !lost.IsZero() {
				a.say("reconnected")
			}
			if lost = (time.Time{}); a.inputEnded.Load() {
				go queue(ctx, a.input, endOfInput())
			}
			a.begin.Do(func() { a.takeInput(ctx, leave) })
			_, err = c.drain(first, func(m *roostv1.OpenChannelResponse) error {
				if m.GetOffset() > 0 {
					from = &roostv1.Attachment{Offset: new(m.GetOffset())}
				}
				_, err := a.local.Write(m.GetStdout())
				return err
			})
			a.connected.Store(false)
		}
		switch {
		case err == nil:
			return io.EOF
		case status.Code(err) != codes.Unavailable:
			return err
		case lost.IsZero():
			lost = time.Now()
			a.say("the connection to the pool is lost; reconnecting (Ctrl-C gives up)")
		case !a.local.Typed() && time.Since(lost) > scriptPatience && !a.poolAnswers(ctx):
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(reconnectEvery):
		}
	}
}

// poolAnswers tells a session that waits through many outages from one outage that does not end.
func (a *attachment) poolAnswers(ctx context.Context) bool {
	_, err := a.g.pool.GetInfo(ctx, &roostv1.GetInfoRequest{})
	return err == nil
}

// takeInput begins to read the input. Until the session starts the terminal is left as it is, so
// that Ctrl-C is a signal.
func (a *attachment) takeInput(ctx context.Context, leave context.CancelCauseFunc) {
	close(a.begun)
	typed := a.local.Typed()
	if typed && a.local.Shown() && !a.quiet {
		a.say("session " + ids.FormatJob(a.job) + "; " + tty.DetachKeys + " detaches")
	}
	if err := a.local.Raw(); err != nil {
		leave(fmt.Errorf("cannot set up the terminal: %w", err))
		return
	}
	go func() {
		var keys tty.Keys
		ended := readChunks(a.stdin, func(p []byte) bool {
			detach := false
			if typed {
				p, detach = keys.Filter(p)
				detach = detach || !a.connected.Load() && bytes.IndexByte(p, ctrlC) >= 0
			}
			if detach {
				leave(errDetached)
			}
			return !detach && (len(p) == 0 || queue(ctx, a.input, inputMessage(p)))
		})
		if ended && a.fresh && !typed {
			a.inputEnded.Store(queue(ctx, a.input, endOfInput()))
		}
	}()
}

// say prints a line of Roost's own, whatever mode the terminal is in.
func (a *attachment) say(line string) {
	end := a.local.LineEnd()
	fmt.Fprint(a.g.stderr, end[:len(end)-1]+"roost: "+text.Line(line)+end)
}

func (a *attachment) explainWait(ctx context.Context) {
	said := ""
	for pause := explainAfter; ; pause = explainEvery {
		select {
		case <-ctx.Done():
			return
		case <-a.begun:
			return
		case <-time.After(pause):
		}
		why, err := a.g.pool.ExplainJob(ctx, &roostv1.ExplainJobRequest{Job: a.job})
		if err != nil || why.GetState() != roostv1.JobState_JOB_STATE_IDLE || why.GetStarting() || why.GetReason() == said || a.hasBegun() {
			continue
		}
		line := "session " + ids.FormatJob(a.job) + " waits. " + why.GetReason()
		if said == "" && a.fresh {
			line += " Ctrl-C withdraws it."
		}
		a.say(line)
		said = why.GetReason()
	}
}
