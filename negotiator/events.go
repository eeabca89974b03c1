package negotiator

import (
	"slices"

	"github.com/roost-sched/roost/negotiator/state"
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
