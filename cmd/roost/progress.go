package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/roost-sched/roost/client"
	"github.com/roost-sched/roost/cmd/roost/internal/text"
	"github.com/roost-sched/roost/internal/units"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

const (
	// progressAfter is how long a copy takes before it is mentioned.
	progressAfter = time.Second
	// A terminal's line is redrawn every redrawEvery. Anything else gets a new one every repeatEvery.
	redrawEvery = 250 * time.Millisecond
	repeatEvery = 30 * time.Second
)

// progressLine says on stderr how a slow copy stands. A nil one is silent.
type progressLine struct {
	console
	mu    sync.Mutex
	next  time.Time
	drawn bool
}

func (c console) progressLine(quiet bool) *progressLine {
	if quiet {
		return nil
	}
	return &progressLine{console: c, next: time.Now().Add(progressAfter)}
}

func (p *progressLine) show(standing string) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Now().Before(p.next) {
		return
	}
	line := text.Line("roost: " + standing)
	if file, ok := p.stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		fmt.Fprint(p.stderr, "\r\x1b[K\x1b[?7l", line, "\x1b[?7h") // a line that wrapped could not be redrawn
		p.next, p.drawn = time.Now().Add(redrawEvery), true
		return
	}
	fmt.Fprintln(p.stderr, line)
	p.next = time.Now().Add(repeatEvery)
}

// clear makes way for other output.
func (p *progressLine) clear() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.drawn {
		fmt.Fprint(p.stderr, "\r\x1b[K")
		p.drawn = false
	}
}

// before returns a writer that clears the line first.
func (p *progressLine) before(w io.Writer) io.Writer { return clearing{p, w} }

type clearing struct {
	line *progressLine
	to   io.Writer
}

func (c clearing) Write(data []byte) (int, error) {
	c.line.clear()
	return c.to.Write(data)
}

func (p *progressLine) of(doing string) client.Progress {
	return func(copied, total int64) { p.show(doing + ": " + units.FormatShare(copied, total)) }
}

// follow shows the copies that the pool makes for a job, until the function that it returns is called.
func (p *progressLine) follow(ctx context.Context, pool *client.Client, job *roostv1.JobRef) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		defer p.clear()
		running := &roostv1.ListJobsRequest{Scope: roostv1.JobScope_JOB_SCOPE_QUEUE, Jobs: []*roostv1.JobRef{job}}
		for wait := progressAfter; p != nil; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(wait):
			}
			wait = min(wait+progressAfter/2, 5*progressAfter)
			for listed := range pool.Jobs(ctx, running) { // whoever waits for the job reports an outage
				if listed.GetTransfer() == nil {
					p.clear()
				} else {
					wait = progressAfter
					p.show(listed.GetReason())
				}
			}
		}
	})
	return func() { cancel(); watcher.Wait() }
}
