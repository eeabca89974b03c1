package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/roost-sched/roost/internal/admission"
	"github.com/roost-sched/roost/internal/limits"
	"github.com/roost-sched/roost/internal/staging"
	"github.com/roost-sched/roost/internal/transfer"
	transferv1 "github.com/roost-sched/roost/proto/roost/transfer/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// Progress is told often how many of a copy's bytes are done. It may be nil.
type Progress func(copied, total int64)

// Submit queues jobs. With a token it first calls [Client.Upload], unless req has a spool.
func (c *Client) Submit(ctx context.Context, req *roostv1.SubmitRequest, opts ...grpc.CallOption) (*roostv1.SubmitResponse, error) {
	if req.GetSpool() == nil {
		spool, err := c.Upload(ctx, req, nil)
		if err != nil {
			return nil, err
		} else if spool != nil {
			req = proto.CloneOf(req)
			req.Spool = spool
		}
	}
	return c.RoostServiceClient.Submit(ctx, req, opts...)
}

// Upload copies the inputs of a submission's jobs from this machine to a member of the pool, and
// returns the spool for the submission to name within an hour. It returns nil if none is needed:
// the pool is reached through its socket, or no job is sure to transfer files.
func (c *Client) Upload(ctx context.Context, req *roostv1.SubmitRequest, progress Progress) (*roostv1.Spool, error) {
	if c.remote == nil || !staging.NeedsSpool(req) {
		return nil, nil
	}
	if err := admission.Submission(req); err != nil {
		return nil, &Error{Code: codes.InvalidArgument, Message: err.Error()}
	}
	spool, paths := &roostv1.Spool{Id: rand.Text()}, staging.Uploads(req, limits.UploadedInputs)
	err := c.copyFiles(ctx, progress, func(ctx context.Context, m *meter) error {
		call, err := transferv1.NewSpoolServiceClient(c.conn).Upload(ctx)
		if err != nil {
			return err
		}
		_ = call.Send(&transferv1.UploadRequest{Spool: spool, Paths: paths}) // if it fails, Recv gives the reason
		first, err := call.Recv()
		if err != nil {
			return err
		}
		spool = first.GetSpool()
		stream := m.watch(transfer.Stream{
			Send: func(f *transferv1.Frame) error { return call.Send(&transferv1.UploadRequest{Frame: f}) },
			Recv: func() (*transferv1.Frame, error) { m, err := call.Recv(); return m.GetFrame(), err },
		})
		_, err = transfer.Send(stream, nil, staging.Upload(spool.GetId(), paths), nil)
		return err
	})
	if err != nil {
		return nil, err
	}
	return spool, nil
}

// Fetch copies the outputs that wait in the spool of one of the caller's jobs to this machine, and
// returns how many files those were. dir, unless empty, takes the place of the job's own directory.
// The outputs of a job that has ended are then deleted from the spool.
func (c *Client) Fetch(ctx context.Context, job *roostv1.JobRef, dir string, progress Progress) (files int, err error) {
	err = c.copyFiles(ctx, progress, func(ctx context.Context, m *meter) error {
		call, err := transferv1.NewSpoolServiceClient(c.conn).Fetch(ctx)
		if err != nil {
			return err
		}
		_ = call.Send(&transferv1.FetchRequest{Job: job}) // if it fails, Recv gives the reason
		first, err := call.Recv()
		if err != nil {
			return err
		}
		into, err := filepath.Abs(cmp.Or(dir, first.GetDir()))
		var root *os.Root
		if err == nil {
			root, err = os.OpenRoot(into)
		}
		if err != nil {
			return status.Errorf(codes.FailedPrecondition, "cannot fetch into %s: %v", into, cmp.Or(errors.Unwrap(err), err))
		}
		defer root.Close()
		staging.Relocate(first.GetPlan(), first.GetDir(), into)
		err = transfer.Receive(m.watch(transfer.Stream{
			Send: func(f *transferv1.Frame) error { return call.Send(&transferv1.FetchRequest{Frame: f}) },
			Recv: func() (*transferv1.Frame, error) { m, err := call.Recv(); return m.GetFrame(), err },
		}), root, first.GetPlan())
		// The call ends once the spool has heard that all is in place.
		for end := err; end == nil; {
			_, end = call.Recv()
		}
		files = m.files
		return err
	})
	return files, err
}

// meter follows one try at a copy.
type meter struct {
	progress Progress
	copied   int64
	files    int
}

func (m *meter) watch(s transfer.Stream) transfer.Stream {
	note := func(f *transferv1.Frame) *transferv1.Frame {
		if data := f.GetData(); data != nil {
			if m.copied = data.Sent; m.progress != nil {
				m.progress(data.Sent, data.Total)
			}
		} else if e := f.GetEntry(); e != nil && !e.Directory {
			m.files++
		}
		return f
	}
	return transfer.Stream{
		Send: func(f *transferv1.Frame) error { return s.Send(note(f)) },
		Recv: func() (*transferv1.Frame, error) { f, err := s.Recv(); return note(f), err },
	}
}

// copyFiles repeats try, which resumes, for as long as each outage is short and the copy gets further.
func (c *Client) copyFiles(ctx context.Context, progress Progress, try func(context.Context, *meter) error) error {
	var furthest int64
	return c.retry(ctx, false, func() (bool, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		m := &meter{progress: progress}
		err := try(ctx, m)
		further := m.copied > furthest
		furthest = max(furthest, m.copied)
		switch fault, _ := errors.AsType[*transfer.Fault](err); {
		case fault != nil && !fault.Passing:
			err = status.Error(codes.FailedPrecondition, fault.Detail)
		case fault != nil || errors.Is(err, io.EOF):
			err = status.Error(codes.Unavailable, fmt.Sprint("the copy broke off: ", err))
		}
		return further, err
	})
}
