package negotiator

import (
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/roost-sched/roost/negotiator/decide"
	"github.com/roost-sched/roost/negotiator/state"
	clusterv1 "github.com/roost-sched/roost/proto/roost/cluster/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func (u *users) WatchEvents(req *roostv1.WatchEventsRequest, stream roostv1.RoostService_WatchEventsServer) error {
	if _, err := u.reader(stream.Context()); err != nil {
		return err
	}
	after := req.AfterSeq
	for first := true; ; first = false {
		var kept []*roostv1.Event
		var changed <-chan struct{}
		reply := &roostv1.WatchEventsResponse{}
		u.read(func(s *state.State) { kept, reply.LastSeq, changed = s.Events(), s.LastEvent(), u.watch(watchEvents) })
		if after != nil {
			fresh := reply.LastSeq - min(*after, reply.LastSeq)
			reply.Missed = fresh - min(fresh, uint64(len(kept)))
			kept = kept[uint64(len(kept))-(fresh-reply.Missed):]
		}
		reply.Events = slices.DeleteFunc(slices.Clone(kept), func(e *roostv1.Event) bool { return req.Owner != "" && e.Owner != req.Owner })
		if after == nil {
			reply.Events = reply.Events[max(len(reply.Events)-int(req.Last), 0):]
		}
		if first || len(reply.Events) > 0 || reply.Missed > 0 {
			if err := stream.Send(reply); err != nil || !req.Follow {
				return err
			}
		}
		if after = &reply.LastSeq; !await(stream.Context(), changed) {
			return stream.Context().Err()
		}
	}
}

func (m *members) MarkHooks(ctx context.Context, req *clusterv1.MarkHooksRequest) (*clusterv1.MarkHooksResponse, error) {
	if !memberOf(ctx).local {
		return nil, status.Error(codes.PermissionDenied, "only the leader's own schedd runs hooks")
	}
	if req.Seq > 0 {
		t, err := m.lead()
		if err == nil {
			_, err = t.decide(func(d *decide.Decision) error { d.Hooked(req.Seq); return nil })
		}
		if err != nil {
			return nil, err
		}
	}
	return query(ctx, m.Negotiator, func(s *state.State, _ *roostv1.Caller) *clusterv1.MarkHooksResponse {
		return &clusterv1.MarkHooksResponse{Seq: s.Hooked()}
	})
}
