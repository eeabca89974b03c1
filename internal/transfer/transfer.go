// Package transfer copies files from one machine to another over a stream of frames, as
// transfer.proto describes them. A name that the sender chose is only ever written through an
// os.Root, which no name or link can leave.
package transfer

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"

	transferv1 "github.com/roost-sched/roost/proto/roost/transfer/v1"
)

const (
	chunkBytes = 128 << 10
	// resumeFrom is the size from which a file is worth a round trip to ask what is there of it.
	resumeFrom = 1 << 20
	// maxEntries and maxNameBytes bound what either end holds in memory.
	maxEntries   = 1_000_000
	maxNameBytes = 256 << 20
)

// Stream carries frames to the other end and from it. A frame belongs to the stream once it is sent.
type Stream struct {
	Send func(*transferv1.Frame) error
	Recv func() (*transferv1.Frame, error)
}

// Fault is a failure to do with the files, and not with the stream.
type Fault struct {
	*transferv1.Fault
	// Remote means that it happened at the other end.
	Remote bool
}

func (f *Fault) Error() string { return f.GetDetail() }

// NewFault describes a failure. Of err, only the owner learns more than the system's bare reason.
func NewFault(cause, name string, err error) *Fault {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return &Fault{Fault: &transferv1.Fault{Cause: fmt.Sprintf("%s (%v)", cause, err), Detail: fmt.Sprintf("%s: %s: %v", cause, name, err)}}
}

func passing(cause string) *Fault {
	return &Fault{Fault: &transferv1.Fault{Cause: cause, Detail: cause, Passing: true}}
}

var errTooMany = errors.New("there are more than a million files")

// Report tells the other end of err, if that is a fault of this one.
func (s Stream) Report(err error) {
	if f, ok := errors.AsType[*Fault](err); ok && !f.Remote {
		_ = s.Send(&transferv1.Frame{Step: &transferv1.Frame_Fault{Fault: f.Fault}}) // the transfer has failed either way
	}
}

func (s Stream) next() (*transferv1.Frame, error) {
	frame, err := s.Recv()
	if f := frame.GetFault(); f != nil {
		return nil, &Fault{f, true}
	}
	return frame, err
}

// put sends a frame. If that fails, the other end may have said why.
func (s Stream) put(frame *transferv1.Frame) error {
	err := s.Send(frame)
	if err != nil {
		if _, reason := s.next(); reason != nil {
			return reason
		}
	}
	return err
}

// Turns keeps two tries of one job's transfer apart, so that they never write the same file, and
// a hung mount holds one thread for each job and not for each try.
type Turns struct{ busy sync.Map }

// Take runs f, or fails if an earlier f for the job has yet to return.
func (t *Turns) Take(job string, f func() error) error {
	if _, taken := t.busy.LoadOrStore(job, true); taken {
		return passing("an earlier try has not ended, which a hung mount can cause")
	}
	defer t.busy.Delete(job)
	return f()
}

func noun(plan *transferv1.Plan) string {
	if plan.GetOutputs() {
		return "an output"
	}
	return "an input"
}

// durable reports whether what arrives may soon be the only copy.
func durable(plan *transferv1.Plan) bool { return plan.GetOutputs() || plan.GetUpload() }

func permissions(e *transferv1.Entry) fs.FileMode { return fs.FileMode(e.GetMode()).Perm() }
