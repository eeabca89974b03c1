package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roost-sched/roost/client"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
	"github.com/roost-sched/roost/test/chaos/check"
	"github.com/roost-sched/roost/test/chaos/record"
)

const (
	requestEvery = 100 * time.Millisecond
	// backlog bounds the jobs that wait or run, so that the run drains soon on any machine.
	backlog = 40
	// burstSize is more entries than a negotiator keeps behind a snapshot.
	burstSize = 1100
	// occupants take a quarter of the GPUs. A drill has twice that, so any node's jobs have somewhere to go.
	occupants = (1 + startds) * gpusPerNode / 4
	// endless outlasts any drill, whose jobs end when record.Finish appears.
	endless = 10 * time.Minute
)

// load is the users, and what they have been told.
type load struct {
	*cluster
	job, dir string
	requests sync.WaitGroup

	mu           sync.Mutex
	jobs         map[string]*check.Job
	open         map[*check.Job]bool // being submitted, or acknowledged and not heard to have ended
	news         map[uint64]*news
	reservations []*check.Reservation
}

// steady makes requests until stop ends. Those under way then go on until ctx does.
func (l *load) steady(ctx, stop context.Context, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 1))
	for n := 0; pause(stop, requestEvery); n++ {
		// Each request draws from a source of its own, so that timing shifts no later one.
		random := rand.New(rand.NewPCG(random.Uint64(), 0))
		pool := l.negotiators[random.IntN(negotiators)].pool
		l.requests.Go(func() {
			if random.IntN(12) == 0 {
				l.reserve(ctx, pool, random, n)
			} else if l.waiting() < backlog {
				l.use(ctx, pool, random)
			}
		})
	}
}

func (l *load) waiting() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	for j := range l.open {
		if n := l.news[j.ID]; n != nil && n.endedAt != 0 {
			delete(l.open, j)
		}
	}
	return len(l.open)
}

// use submits a job, and now and then removes it.
func (l *load) use(ctx context.Context, pool *client.Client, random *rand.Rand) {
	length := time.Duration(random.IntN(400)) * time.Millisecond
	if random.IntN(4) == 0 {
		length = time.Duration(2000+random.IntN(6000)) * time.Millisecond
	}
	gpus := []uint32{0, 1, 1, 1, 1, 2}[random.IntN(6)]
	j, err := l.submit(ctx, pool, work{length: length, gpus: gpus, stubborn: random.IntN(3) == 0})
	if err == nil && random.IntN(8) == 0 && pause(ctx, time.Duration(random.Int64N(int64(length)+1))) {
		_ = l.remove(ctx, l.negotiators[random.IntN(negotiators)].pool, j) // it is noted as not acknowledged
	}
}

// work describes a job. A stubborn one ignores SIGTERM.
type work struct {
	length         time.Duration
	gpus           uint32
	stubborn, hold bool
	padding        int
}

func (l *load) submit(ctx context.Context, pool *client.Client, w work) (*check.Job, error) {
	j := &check.Job{}
	l.mu.Lock()
	name := fmt.Sprint("job", len(l.jobs))
	l.jobs[name], l.open[j] = j, true
	l.mu.Unlock()
	onSignal := "obey"
	if w.stubborn {
		onSignal = "ignore"
	}
	reply, err := pool.Submit(ctx, &roostv1.SubmitRequest{Specs: []*roostv1.JobSpec{{
		Terms: &roostv1.Terms{Name: name, Gpus: w.gpus, TimeLimit: durationpb.New(2 * endless)},
		Launch: &roostv1.Launch{
			Command: []string{l.job, name, w.length.String(), onSignal}, Dir: l.dir, Env: []string{"PADDING=" + strings.Repeat("x", w.padding)},
		},
		Hold: w.hold,
	}}})
	l.mu.Lock()
	defer l.mu.Unlock()
	if j.ID = reply.GetCluster(); err != nil || w.hold {
		delete(l.open, j)
	}
	return j, err
}

func (l *load) remove(ctx context.Context, pool *client.Client, jobs ...*check.Job) error {
	req := &roostv1.ControlJobsRequest{Action: roostv1.JobAction_JOB_ACTION_REMOVE}
	for _, j := range jobs {
		j.RemovalAsked = true
		req.Jobs = append(req.Jobs, &roostv1.JobRef{Cluster: j.ID})
	}
	if _, err := pool.ControlJobs(ctx, req); err != nil {
		return err
	}
	for _, j := range jobs {
		j.RemovedAt = record.Now()
	}
	return nil
}

// occupy submits endless jobs that ignore SIGTERM.
func (l *load) occupy(ctx context.Context, hold bool) error {
	for range occupants {
		if _, err := l.submit(ctx, l.negotiators[0].pool, work{length: endless, gpus: 1, stubborn: true, hold: hold}); err != nil {
			return err
		}
	}
	return nil
}

// burst fills the log with submissions that cost no process: they are held, and then removed.
func (l *load) burst(ctx context.Context, pool *client.Client, padding int) error {
	jobs := make([]*check.Job, burstSize)
	var group errgroup.Group
	group.SetLimit(32)
	for i := range jobs {
		group.Go(func() error {
			return poll(ctx, "a submission to be accepted", func() bool {
				var err error
				jobs[i], err = l.submit(ctx, pool, work{hold: true, padding: padding})
				return err == nil
			})
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	_ = l.remove(ctx, pool, jobs...) // drain removes what is left
	return nil
}

// reserve books a GPU, mostly for a time that the run does not reach, and now and then releases it.
func (l *load) reserve(ctx context.Context, pool *client.Client, random *rand.Rand, n int) {
	req := &roostv1.ReserveRequest{Gpus: 1, Length: durationpb.New(3 * time.Second)}
	later := random.IntN(5) > 0
	if later {
		req.Start, req.Length = timestamppb.New(time.Now().Add(24*time.Hour+time.Duration(n)*10*time.Second)), durationpb.New(time.Minute)
	}
	reply, err := pool.Reserve(ctx, req)
	if err != nil {
		return
	}
	r := &check.Reservation{ID: reply.Reservation.Id, Promised: promise(reply.Reservation), ReleaseAsked: later && random.IntN(2) == 0}
	if r.ReleaseAsked && pause(ctx, time.Second) {
		_, err := pool.ReleaseReservation(ctx, &roostv1.ReleaseReservationRequest{Id: r.ID})
		r.ReleaseAcknowledged = err == nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reservations = append(l.reservations, r)
}

func promise(r *roostv1.Reservation) string {
	return fmt.Sprintf("%d GPUs from %s to %s", r.Gpus, r.Start.AsTime(), r.End.AsTime())
}
