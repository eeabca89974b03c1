package startd

import (
	"fmt"

	"github.com/roost-sched/roost/internal/asuser"
	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
)

// allowsSystemUser reports whether the attempt's owner may have a uid below 1000.
func (s *Startd) allowsSystemUser(a *nodev1.Attempt) bool {
	return s.allowSystemUsers || a.GetOrigin() == s.machine.GetName()
}

// admitChannel judges a command by the node's present flags, whichever its job began under.
func (s *Startd) admitChannel(order *nodev1.OpenChannel) error {
	attempt := order.GetStart().GetAttempt()
	if order.GetTarget().GetExec() == nil || s.allowsSystemUser(attempt) {
		return nil
	}
	if _, err := asuser.Admit(attempt.GetOwner(), false); err != nil {
		return fmt.Errorf("user %s: %w", attempt.GetOwner(), err)
	}
	return nil
}

// refuse waits for the call to end, since cancelling it sooner could discard the reason.
func refuse(stream nodev1.NodeService_ChannelClient, reason error) {
	_ = stream.Send(&nodev1.ChannelRequest{Message: &nodev1.ChannelRequest_Error{Error: reason.Error()}})
	for err := stream.CloseSend(); err == nil; {
		_, err = stream.Recv()
	}
}
