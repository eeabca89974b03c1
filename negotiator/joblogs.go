package negotiator

import (
	"context"
	"time"

	"github.com/roost-sched/roost/internal/limits"
	"github.com/roost-sched/roost/negotiator/decide"
	"github.com/roost-sched/roost/negotiator/state"
	joblogv1 "github.com/roost-sched/roost/proto/roost/joblog/v1"
)

// logPatience is how long a submission's answer waits for its first event to be in its log, which
// tools open straight afterwards.
const logPatience = 2 * time.Second

// jobLogs is the negotiator's side of the schedds that write their users' job event logs.
type jobLogs struct {
	joblogv1.UnimplementedJobLogServiceServer
	*Negotiator
}

func (j *jobLogs) Follow(_ *joblogv1.FollowRequest, stream joblogv1.JobLogService_FollowServer) error {
	t, err := j.lead()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	defer context.AfterFunc(t.ctx, cancel)()
	who, sent := memberOf(ctx), map[string]uint64{}
	for {
		var batches [][]*joblogv1.Event
		var changed <-chan struct{}
		j.read(func(s *state.State) {
			changed = j.watch(watchJobLog)
			for owner, lane := range s.Unwritten(who.Name) {
				if lane[0].Seq > sent[owner] {
					batches = append(batches, firstBatch(lane))
				}
			}
		})
		if err := j.standing(who.Identity); err != nil {
			return err
		}
		for _, batch := range batches {
			if err := stream.Send(&joblogv1.FollowResponse{Events: batch}); err != nil {
				return err
			}
			sent[batch[0].Owner] = batch[len(batch)-1].Seq
		}
		if !await(ctx, changed) {
			return ctx.Err()
		}
	}
}

// firstBatch depends only on how a lane begins, so a batch that is sent again holds all that it did.
func firstBatch(lane []*joblogv1.Event) []*joblogv1.Event {
	jobs := uint32(0)
	for i, e := range lane {
		if jobs += e.Count; jobs >= limits.JobsPerLogEvent {
			return lane[:i+1]
		}
	}
	return lane
}

func (j *jobLogs) Written(ctx context.Context, req *joblogv1.WrittenRequest) (*joblogv1.WrittenResponse, error) {
	t, err := j.lead()
	if err != nil {
		return nil, err
	}
	req.Origin = memberOf(ctx).Name
	// It holds whatever is decided meanwhile, so it need not wait for the planner.
	_, err = t.commit(func(d *decide.Decision) error { d.LogWritten(req); return nil })
	return &joblogv1.WrittenResponse{}, err
}

// awaitLogged waits a while for an event, which may be nil, to be written.
func (n *Negotiator) awaitLogged(ctx context.Context, e *joblogv1.Event) {
	if e == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, logPatience)
	defer cancel()
	for {
		var changed <-chan struct{}
		n.read(func(s *state.State) {
			if lane := s.Unwritten(e.Origin)[e.Owner]; len(lane) > 0 && lane[0].Seq <= e.Seq {
				changed = n.watch(watchJobLog)
			}
		})
		if changed == nil || !await(ctx, changed) {
			return
		}
	}
}
