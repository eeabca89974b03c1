package condor

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/roost-sched/roost/cmd/roost/internal/text"
	"github.com/roost-sched/roost/internal/ids"
	"github.com/roost-sched/roost/internal/joblog"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// logPoll is how often a log is looked at. It is polled since it is often on a network file system,
// which tells nobody of a change.
const logPoll = 100 * time.Millisecond

// waiter is condor_wait, which reads a job event log and needs no pool.
type waiter struct {
	*call
	// only is nil for all the log's jobs.
	only *roostv1.JobRef
	// seconds is negative, and enough 0, for no limit.
	seconds, enough         int
	status, echo, allEvents bool

	// unfinished holds the jobs that were seen, and is false of those that have ended.
	unfinished map[string]bool
	ended      int
}

func wait(c *call, args []string) error {
	w := &waiter{call: c, seconds: -1, unfinished: map[string]bool{}}
	operands, err := c.parse(args, syntax{
		operands: "LOG [CLUSTER | CLUSTER.PROC]",
		flags: []flag{
			valued("w|ait", "SECONDS", "fail if the jobs have not ended by then", storeNumber(&w.seconds, 0)),
			valued("n|um", "N", "wait for only N jobs to end", storeNumber(&w.enough, 1)),
			toggle("s|tatus", "print a line as each job is submitted, starts and ends", &w.status),
			toggle("e|cho", "print the events", &w.echo),
			toggle("a|llevents", "go on after all the jobs have ended", &w.allEvents),
		},
		lacking: map[string]string{"debug": "there is nothing more to show"},
	})
	if err != nil {
		return err
	}
	if len(operands) == 0 || len(operands) > 2 {
		return errors.New("give a job event log, and perhaps one job or cluster")
	}
	if len(operands) == 2 {
		if w.only, err = ids.ParseJob(operands[1]); err != nil {
			return err
		}
	}
	log, err := os.Open(operands[0])
	if err != nil {
		return err
	}
	defer log.Close()
	return w.follow(operands[0], joblog.NewReader(log))
}

func (w *waiter) follow(name string, log *joblog.Reader) error {
	for {
		event, err := log.Next()
		if err == nil {
			if w.note(event); w.enough > 0 && w.ended >= w.enough {
				w.sayf("Specified number of jobs (%d) done.", w.enough)
				return nil
			}
			continue
		}
		switch {
		case !errors.Is(err, io.EOF):
			return fmt.Errorf("%s: %w", name, err)
		case w.enough == 0 && !w.allEvents && w.ended == len(w.unfinished):
			if w.ended == 0 {
				w.warn(name + " has no such job")
			}
			w.sayf("All jobs done.")
			return nil
		case w.seconds >= 0 && time.Since(w.now).Seconds() >= float64(w.seconds):
			w.sayf("Time expired.")
			return errSaid
		}
		if err := w.out.Flush(); err != nil {
			return err
		}
		select {
		case <-w.ctx.Done():
			return w.ctx.Err()
		case <-time.After(logPoll):
		}
	}
}

func (w *waiter) note(e joblog.Event) {
	if w.only != nil && (e.Cluster != w.only.Cluster || w.only.Proc != nil && e.Proc != *w.only.Proc) {
		return
	}
	if w.echo {
		fmt.Fprint(w.out, text.Block(e.Text), "...\n")
	}
	id := ids.Job(e.Cluster, e.Proc)
	unfinished, seen := w.unfinished[id]
	var news string
	switch e.Number {
	case joblog.Submitted:
		if seen && !unfinished { // a log can outlive a pool, and the next one counts from 1 again
			w.ended--
		}
		w.unfinished[id], news = true, "submitted"
	case joblog.Executing:
		line, _, _ := strings.Cut(e.Text, "\n")
		_, host, _ := strings.Cut(line, "host: ")
		news = "executing on host " + strings.TrimSpace(host)
	case joblog.Terminated, joblog.Aborted:
		if unfinished || !seen {
			w.ended++
		}
		if w.unfinished[id], news = false, "completed"; e.Number == joblog.Aborted {
			news = "aborted"
		}
	}
	if w.status && news != "" {
		w.sayf("%s.0 %s", id, news)
	}
}
