package startd

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
	starterv1 "github.com/roost-sched/roost/proto/roost/starter/v1"
	"github.com/roost-sched/roost/startd/internal/spool"
	"github.com/roost-sched/roost/startd/internal/starter"
)

// roster mirrors the attempts of a starter, for as long as one link to it lasts. Every order
// passes through it, so it stays exact without asking.
type roster struct {
	link *starter.Link
	// broken is closed when the link has failed.
	broken chan struct{}
	// fresh is signalled when there may be unsent results.
	fresh chan struct{}

	mu       sync.Mutex
	attempts map[uint64]*entry
	liveJobs map[string]int // live attempts by job
	unsent   []uint64       // results that the current connection has not been given
}

// entry is an attempt that is live or has an unacknowledged result.
type entry struct {
	job string
	// begun is closed once the output files are ready; never, if the launch fails.
	begun chan struct{}
	// ended is closed once result is set.
	ended  chan struct{}
	result *starterv1.Record
}

func attach(ctx context.Context, dir string) (*roster, error) {
	link, err := starter.Attach(ctx, dir)
	if err != nil {
		return nil, err
	}
	r := &roster{
		link:     link,
		broken:   make(chan struct{}),
		fresh:    make(chan struct{}, 1),
		attempts: map[uint64]*entry{},
		liveJobs: map[string]int{},
	}
	for _, record := range link.Attached.GetAttempts() {
		r.add(record.GetAttempt())
		if record.GetBegun() {
			r.begin(record.GetAttempt().GetId())
		}
		if record.GetResult() != nil {
			r.end(record)
		}
	}
	go r.listen()
	return r, nil
}

func (r *roster) listen() {
	defer close(r.broken)
	defer r.link.Close()
	for {
		report, err := r.link.Receive()
		if err != nil {
			return
		}
		switch m := report.GetMessage().(type) {
		case *starterv1.Report_Begun:
			r.begin(m.Begun)
		case *starterv1.Report_Ended:
			r.end(m.Ended)
		}
	}
}

// order passes an order on. After a failure the mirror may be wrong, so the link is given up.
func (r *roster) order(o *starterv1.Order) error {
	err := r.link.Send(o)
	if err != nil {
		r.link.Close()
		<-r.broken
	}
	return err
}

func (r *roster) add(a *nodev1.Attempt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.attempts[a.GetId()] == nil {
		e := &entry{job: spool.JobID(a), begun: make(chan struct{}), ended: make(chan struct{})}
		r.attempts[a.GetId()] = e
		r.liveJobs[e.job]++
	}
}

func (r *roster) begin(id uint64) {
	if e := r.find(id); e != nil && !closed(e.begun) {
		close(e.begun)
	}
}

func (r *roster) end(record *starterv1.Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	id := record.GetAttempt().GetId()
	e := r.attempts[id]
	if e == nil || e.result != nil {
		return
	}
	e.result = record
	close(e.ended)
	if r.liveJobs[e.job]--; r.liveJobs[e.job] == 0 {
		delete(r.liveJobs, e.job)
	}
	r.unsent = append(r.unsent, id)
	select {
	case r.fresh <- struct{}{}:
	default:
	}
}

// forget drops those of the attempts that have a result, and returns them.
func (r *roster) forget(ids []uint64) (forgotten []uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range ids {
		if e := r.attempts[id]; e != nil && e.result != nil {
			delete(r.attempts, id)
			forgotten = append(forgotten, id)
		}
	}
	return forgotten
}

func (r *roster) find(id uint64) *entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.attempts[id]
}

// rewind lists the attempts for a new connection, which is owed every result.
func (r *roster) rewind() []uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	ids := slices.Sorted(maps.Keys(r.attempts))
	r.unsent = slices.DeleteFunc(slices.Clone(ids), func(id uint64) bool { return r.attempts[id].result == nil })
	return ids
}

// takeUnsent returns results to send now.
func (r *roster) takeUnsent() (results []*nodev1.Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range r.unsent {
		if e := r.attempts[id]; e != nil && e.result != nil {
			result := proto.CloneOf(e.result.GetResult())
			result.Age = durationpb.New(max(0, time.Since(e.result.GetEndedAt().AsTime())))
			results = append(results, result)
		}
	}
	r.unsent = nil
	return results
}

// unlessLive calls f if the job has no live attempt, and lets none start meanwhile.
func (r *roster) unlessLive(job string, f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.liveJobs[job] == 0 {
		f()
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
