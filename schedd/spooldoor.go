package schedd

import (
	"context"
	"errors"

	"google.golang.org/grpc"

	"github.com/roost-sched/roost/internal/admission"
	"github.com/roost-sched/roost/internal/streams"
	transferv1 "github.com/roost-sched/roost/proto/roost/transfer/v1"
)

// spoolDoor passes users' files to and from the leader.
type spoolDoor struct {
	transferv1.UnimplementedSpoolServiceServer
	pool transferv1.SpoolServiceClient
}

func (d *spoolDoor) Upload(user transferv1.SpoolService_UploadServer) error {
	return relayBoth(user, d.pool.Upload, func(first *transferv1.UploadRequest) error { return admission.Upload(first.Spool, first.Paths) })
}

func (d *spoolDoor) Fetch(user transferv1.SpoolService_FetchServer) error {
	return relayBoth(user, d.pool.Fetch, func(first *transferv1.FetchRequest) error {
		if first.Job == nil {
			return errors.New("a fetch must open with its job")
		}
		return admission.Job(first.Job)
	})
}

// relayBoth is relay for a call that streams both ways, and whose first message says what it is for.
func relayBoth[Req, Reply any](user grpc.BidiStreamingServer[Req, Reply],
	call func(context.Context, ...grpc.CallOption) (grpc.BidiStreamingClient[Req, Reply], error), check func(*Req) error,
) error {
	first, err := user.Recv()
	if err != nil {
		return err
	}
	open := func(ctx context.Context, _ *Req, _ ...grpc.CallOption) (grpc.BidiStreamingClient[Req, Reply], error) {
		return call(ctx)
	}
	pool, err := forward(user.Context(), open, first, check(first))
	if err != nil {
		return err
	}
	go func() {
		// Whatever makes a send fail also ends the call, and the other direction tells why.
		_ = pool.Send(first)
		_ = streams.Copy(pool.Send, user.Recv)
		_ = pool.CloseSend()
	}()
	return streams.Copy(user.Send, pool.Recv)
}
