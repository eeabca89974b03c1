package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/roost-sched/roost/policy/config"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
	"github.com/roost-sched/roost/test/chaos/check"
	"github.com/roost-sched/roost/test/chaos/record"
)

// news is what the pool's events have said of a job.
type news struct {
	endedAt  time.Duration
	requeues []check.Requeue
}

// listener reads the pool's events, each once, from whichever schedd answers.
type listener struct {
	*load
	tally *tally
	log   io.Writer
	seq   uint64
	turn  int
}

// catchUp reports whether it has read all the events that there were when it was called.
func (l *listener) catchUp(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	for batch, err := range l.negotiators[l.turn%negotiators].pool.Events(ctx, &roostv1.WatchEventsRequest{AfterSeq: new(l.seq)}) {
		if err != nil {
			l.turn++
			return false
		}
		for _, e := range batch.Events {
			l.hear(e)
		}
		l.seq = batch.LastSeq
	}
	return true
}

func (l *listener) hear(e *roostv1.Event) {
	at := record.Now() - time.Since(e.At.AsTime())
	fmt.Fprintf(l.log, "%.3f %s %s\n", at.Seconds(), e.Kind, e.Text)
	if e.Kind == config.EventNodeLost {
		l.tally.add(nodesLost, 1)
	}
	if e.Job == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	n := l.news[e.Job.Cluster]
	if n == nil {
		n = &news{}
		l.news[e.Job.Cluster] = n
	}
	switch e.Kind {
	case config.EventJobEnded:
		if n.endedAt == 0 {
			n.endedAt = record.Now()
		}
	case config.EventJobEvicted:
		q := check.Requeue{At: at}
		if strings.Contains(e.Text, "longer than its lease") {
			q.Cause = check.LeaseRanOut
			l.tally.add(leaseRequeues, 1)
		} else if strings.Contains(e.Text, "when the starter of") {
			q.Cause = check.StarterDied
			l.tally.add(starterRequeues, 1)
		}
		n.requeues = append(n.requeues, q)
	}
}
