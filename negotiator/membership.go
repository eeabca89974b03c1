package negotiator

import (
	"context"
	"slices"
	"time"

	"github.com/hashicorp/raft"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roost-sched/roost/negotiator/decide"
	"github.com/roost-sched/roost/negotiator/state"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// followHeartbeats notes which negotiators the leader cannot reach, until the term ends.
func (t *term) followHeartbeats() (stop func()) {
	// The filter does the work, since an observer's channel may drop what it is sent.
	observer := raft.NewObserver(nil, false, func(o *raft.Observation) bool {
		switch beat := o.Data.(type) {
		case raft.FailedHeartbeatObservation:
			t.unreachable.Store(string(beat.PeerID), true)
		case raft.ResumedHeartbeatObservation:
			t.unreachable.Delete(string(beat.PeerID))
		case raft.PeerObservation:
			t.unreachable.Delete(string(beat.Peer.ID))
		}
		return false
	})
	t.raft.RegisterObserver(observer)
	return func() { t.raft.DeregisterObserver(observer) }
}

func (t *term) reaches(name string) bool {
	_, failing := t.unreachable.Load(name)
	return !failing
}

func (n *Negotiator) voters() (voters []raft.Server) {
	return slices.DeleteFunc(slices.Clone(n.group()), func(s raft.Server) bool { return s.Suffrage != raft.Voter })
}

func named(name string) func(raft.Server) bool {
	return func(s raft.Server) bool { return string(s.ID) == name }
}

func (a *admins) ListMembers(ctx context.Context, _ *roostv1.ListMembersRequest) (*roostv1.ListMembersResponse, error) {
	t, err := a.lead()
	if err != nil {
		return nil, err
	}
	voters := a.voters()
	return query(ctx, a.Negotiator, func(s *state.State, _ *roostv1.Caller) *roostv1.ListMembersResponse {
		reply := &roostv1.ListMembersResponse{}
		for _, m := range s.Members() {
			reply.Members = append(reply.Members, &roostv1.Member{
				Name: m.Name, Role: m.Role, Address: m.Address, JoinedAt: timestamppb.New(time.Unix(0, m.JoinedAt)),
				Voter: slices.ContainsFunc(voters, named(m.Name)), Leader: m.Name == a.Name, Unreachable: !t.reaches(m.Name),
			})
		}
		return reply
	})
}

// RemoveMember leaves the Raft group first. If it gets no further, trying again finishes the job.
func (a *admins) RemoveMember(ctx context.Context, req *roostv1.RemoveMemberRequest) (*roostv1.RemoveMemberResponse, error) {
	t, err := a.lead()
	if err != nil {
		return nil, err
	}
	t.regrouping.Lock()
	defer t.regrouping.Unlock()
	remove := func(d *decide.Decision, caller *roostv1.Caller) error { return d.RemoveMember(caller, req) }
	if slices.ContainsFunc(a.group(), named(req.Name)) {
		refusal, err := query(ctx, a.Negotiator, func(s *state.State, caller *roostv1.Caller) error { return remove(decide.New(s, now()), caller) })
		if err == nil && refusal == nil {
			err = t.leaveGroup(req.Name)
		}
		if err != nil {
			return nil, err
		}
	}
	out, err := a.serve(ctx, request{key: req.IdempotencyKey, decide: remove})
	if l := t.link(req.Name); l != nil && err == nil {
		l.hangUp(status.Error(codes.Unauthenticated, "the node was removed from the pool"))
	}
	return &roostv1.RemoveMemberResponse{Warnings: out.warnings}, err
}

func (t *term) leaveGroup(name string) error {
	left := slices.DeleteFunc(t.voters(), named(name))
	reached := slices.DeleteFunc(slices.Clone(left), func(s raft.Server) bool { return !t.reaches(string(s.ID)) })
	switch {
	case len(left) == 0:
		return status.Errorf(codes.FailedPrecondition, "%s is the pool's only negotiator", name)
	case len(reached) <= len(left)/2:
		return status.Errorf(codes.FailedPrecondition, "without %s the pool would have no quorum: remove the negotiators that are unreachable first", name)
	case name == t.Name:
		if err := t.handOver(""); err != nil {
			return err
		}
		return status.Error(codes.Unavailable, "the next leader removes this one")
	}
	if err := t.raft.RemoveServer(raft.ServerID(name), 0, enqueueTimeout).Error(); err != nil {
		return status.Errorf(codes.Unavailable, "cannot take %s out of the Raft group: %v", name, err)
	}
	return nil
}

func (a *admins) HandOver(ctx context.Context, req *roostv1.HandOverRequest) (*roostv1.HandOverResponse, error) {
	t, err := a.lead()
	if err != nil {
		return nil, err
	}
	// The call that hands over ends with its leader. It is repeated, with the same key, to the next.
	out, err := a.serve(ctx, request{key: req.IdempotencyKey, decide: func(d *decide.Decision, caller *roostv1.Caller) error {
		return d.HandOver(caller, req.IdempotencyKey, a.Name, t.number)
	}})
	switch {
	case err != nil:
		return nil, err
	case req.To == a.Name || req.To == "" && out.Receipt.Number != t.number:
		return &roostv1.HandOverResponse{Leader: a.Name}, nil
	}
	if err := t.handOver(req.To); err != nil {
		return nil, err
	}
	return nil, status.Error(codes.Unavailable, "the leadership is being handed over")
}

// handOver passes the leadership to a voter, or with no name to the one that is most up to date.
func (t *term) handOver(to string) error {
	others := slices.DeleteFunc(t.voters(), func(s raft.Server) bool { return named(t.Name)(s) || !t.reaches(string(s.ID)) })
	i := slices.IndexFunc(others, named(to))
	var err error
	switch {
	case to == "" && len(others) == 0:
		return status.Error(codes.FailedPrecondition, "no other negotiator can take over (see roost negotiator list)")
	case to == "" && len(others) == len(t.voters())-1:
		err = t.raft.LeadershipTransfer().Error()
	case to == "" || i >= 0:
		next := others[max(i, 0)]
		err = t.raft.LeadershipTransferToServer(next.ID, next.Address).Error()
	default:
		return status.Errorf(codes.FailedPrecondition, "%q is not a negotiator that votes and can be reached (see roost negotiator list)", to)
	}
	if err != nil {
		return status.Errorf(codes.Unavailable, "cannot hand over: %v", err)
	}
	return nil
}

// yieldAfter is how long a leader with a full disk refuses work before it hands over. Were it to do
// so at once, negotiators whose disks are all full would pass a request round, and never say why.
const yieldAfter = 3 * time.Second

// outOfRoom refuses a change that the disk has no room for, and lets another negotiator try.
func (t *term) outOfRoom(cause error) error {
	if t.alone() || time.Since(t.began) < yieldAfter || t.yielded.Swap(true) {
		return status.Error(codes.ResourceExhausted, cause.Error())
	}
	if err := t.handOver(""); err != nil {
		t.Log.Warn("the disk is full, and no other negotiator takes over", "error", status.Convert(err).Message())
	}
	return status.Error(codes.Unavailable, cause.Error())
}
