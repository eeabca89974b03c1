package schedd

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/roost-sched/roost/internal/admission"
	"github.com/roost-sched/roost/internal/limits"
	"github.com/roost-sched/roost/internal/streams"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// OpenChannel relays both ways, each by itself, so that input that the job does not read holds up no output.
func (d *door) OpenChannel(user roostv1.RoostService_OpenChannelServer) error {
	first, err := user.Recv()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(user.Context())
	defer cancel(nil)
	open := func(ctx context.Context, _ *roostv1.OpenChannelRequest, _ ...grpc.CallOption) (roostv1.RoostService_OpenChannelClient, error) {
		return d.pool.OpenChannel(ctx)
	}
	job, err := forward(ctx, open, first, admission.Channel(first.GetTarget()))
	if err != nil {
		return err
	}
	oversized := status.Errorf(codes.InvalidArgument, "a channel takes at most %d KiB of input in one message, and only one target", limits.InputBytes>>10)
	go func() {
		// Whatever makes a send fail also ends the call, and the other direction tells why.
		_ = job.Send(first)
		_ = streams.Copy(func(m *roostv1.OpenChannelRequest) error {
			if len(m.GetInput()) > limits.InputBytes || m.GetTarget() != nil {
				cancel(oversized)
				return oversized
			}
			return job.Send(m)
		}, user.Recv)
	}()
	err = streams.Copy(user.Send, job.Recv)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
