package grid

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roost-sched/roost/internal/identity"
	"github.com/roost-sched/roost/internal/ids"
	"github.com/roost-sched/roost/internal/limits"
	"github.com/roost-sched/roost/policy/config"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// callTimeout leaves a client its answer well within the minute after which HTCondor gives up.
const callTimeout = 20 * time.Second

func as(ctx context.Context, caller *roostv1.Caller) (context.Context, context.CancelFunc) {
	return context.WithTimeout(identity.Attach(ctx, caller), callTimeout)
}

// follow keeps the policy and the jobs' states up to date from the pool's events, until ctx ends.
func (s *Service) follow(ctx context.Context) {
	for pause := firstRetry / 16; ; pause = min(2*pause, time.Second) {
		s.Log.Debug("the grid interface waits for the negotiator", "error", s.followEvents(ctx))
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (s *Service) followEvents(ctx context.Context) error {
	watch, cancel := context.WithCancel(identity.Attach(ctx, s.Operator))
	defer cancel()
	stream, err := s.Pool.WatchEvents(watch, &roostv1.WatchEventsRequest{Follow: true})
	for first := true; err == nil; first = false {
		var batch *roostv1.WatchEventsResponse
		if batch, err = stream.Recv(); err != nil {
			break
		}
		applied := slices.ContainsFunc(batch.Events, func(e *roostv1.Event) bool { return e.Kind == config.EventPolicyApplied })
		if first || applied || batch.Missed > 0 {
			err = s.catchUp(ctx)
		} else {
			err = s.refresh(ctx, s.concerned(batch.Events))
		}
	}
	return err
}

// catchUp reads the policy, and has every job looked at by it.
func (s *Service) catchUp(ctx context.Context) error {
	call, cancel := as(ctx, s.Operator)
	defer cancel()
	policies, err := s.Pool.ListPolicies(call, &roostv1.ListPoliciesRequest{})
	if err != nil {
		return err
	}
	p, err := config.Parse([]byte(policies.Versions[len(policies.Versions)-1].Text), time.UTC)
	if err != nil { // a newer negotiator took it. It may well shut someone out, so the old one must not stand.
		s.Log.Error("the grid interface lets nobody in, because this version cannot read the policy", "error", err)
		p = config.Default(nil)
		p.Grid.Keep, p.Grid.SandboxBytes = limits.Duration, 1<<62
	}
	s.tokens.Trust(p.Grid.Issuers)
	if s.policy.Swap(p) == nil {
		close(s.ready)
	}
	jobs := s.everyJob()
	if err := s.refresh(ctx, jobs); err != nil {
		return err
	}
	for _, j := range jobs {
		s.wake(j)
	}
	return nil
}

func (s *Service) concerned(events []*roostv1.Event) (jobs []*job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range events {
		if j := s.byCluster[e.Job.GetCluster()]; j != nil {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// list visits the jobs of a listing, of which it keeps no more than a job's sighting needs.
func (s *Service) list(ctx context.Context, req *roostv1.ListJobsRequest, visit func(found *roostv1.Job, dir string)) error {
	call, cancel := as(ctx, s.Operator)
	defer cancel()
	stream, err := s.Pool.ListJobs(call, req)
	for err == nil {
		var batch *roostv1.ListJobsResponse
		batch, err = stream.Recv()
		for _, found := range batch.GetJobs() {
			if dir := found.Launch.GetDir(); found.Class == roostv1.JobClass_JOB_CLASS_GRID {
				found.Launch, found.Terms = nil, nil
				visit(found, dir)
			}
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// refresh asks the pool about many jobs at once, and wakes those that have changed.
func (s *Service) refresh(ctx context.Context, jobs []*job) error {
	for some := range slices.Chunk(jobs, limits.ListItems) {
		req, unseen := &roostv1.ListJobsRequest{Scope: roostv1.JobScope_JOB_SCOPE_QUEUE}, map[uint64]*job{}
		for _, j := range some {
			if r := j.record(); r.inPool() {
				req.Jobs, unseen[r.Cluster] = append(req.Jobs, ids.Ref(r.Cluster, 0)), j
			}
		}
		if len(req.Jobs) == 0 {
			continue
		}
		asked := time.Now()
		err := s.list(ctx, req, func(found *roostv1.Job, dir string) {
			if j := unseen[found.Cluster]; j != nil && dir == string(j.record().Sandbox) {
				if delete(unseen, found.Cluster); j.see(found, asked) {
					s.wake(j)
				}
			}
		})
		if err != nil {
			return err
		}
		for cluster, j := range unseen {
			if j.record().Cluster == cluster {
				j.left.Store(cluster)
				s.wake(j)
			}
		}
	}
	return nil
}

// lookUp returns a job from the queue or the history, or nil if the pool has forgotten it.
func (s *Service) lookUp(ctx context.Context, r *record) (own *roostv1.Job, err error) {
	err = s.list(ctx, &roostv1.ListJobsRequest{Jobs: []*roostv1.JobRef{ids.Ref(r.Cluster, 0)}}, func(found *roostv1.Job, dir string) {
		if dir == string(r.Sandbox) { // or else the number is another pool's
			own = found
		}
	})
	if status.Code(err) == codes.NotFound {
		return nil, nil
	}
	return own, err
}

// search returns the number that the pool gave a job's present run, or 0. Only this service can make a
// grid job in that directory.
func (s *Service) search(ctx context.Context, r *record) (cluster uint64, err error) {
	const clockSkew = 24 * time.Hour
	req := &roostv1.ListJobsRequest{Owner: r.Account, Fold: true, Since: timestamppb.New(r.OfferedAt.Add(-clockSkew))}
	err = s.list(ctx, req, func(found *roostv1.Job, dir string) {
		if dir == string(r.Sandbox) && found.Cluster > r.Earlier {
			cluster = found.Cluster
		}
	})
	return cluster, err
}

// remove needs no lookup of the account, which may have been closed.
func (s *Service) remove(ctx context.Context, r *record) error {
	call, cancel := as(ctx, &roostv1.Caller{Name: r.Account, Grid: true})
	defer cancel()
	reason := "its grid client killed it"
	if r.Stop.State == failed {
		reason = "it failed as a grid job"
	}
	_, err := s.Pool.ControlJobs(call, &roostv1.ControlJobsRequest{
		Action: roostv1.JobAction_JOB_ACTION_REMOVE, Jobs: []*roostv1.JobRef{ids.Ref(r.Cluster, 0)}, Reason: reason,
	})
	if code := status.Code(err); code == codes.OK || code == codes.FailedPrecondition || code == codes.NotFound {
		return nil // if it had ended already, its event is on the way
	}
	return fmt.Errorf("removing job %s: %w", ids.Job(r.Cluster, 0), err)
}
