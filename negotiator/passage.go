package negotiator

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/roost-sched/roost/internal/limits"
	"github.com/roost-sched/roost/internal/streams"
	"github.com/roost-sched/roost/internal/units"
	"github.com/roost-sched/roost/negotiator/state"
	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
	transferv1 "github.com/roost-sched/roost/proto/roost/transfer/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

const (
	// underWay is more than a sender gets through before a receiver's refusal reaches it.
	underWay = 8 * limits.StreamWindow
	// askAfter is how long a copy may stand still before its home is asked whether it lives.
	askAfter = 2 * time.Second
	// stalledAfter is how long it may before users are told.
	stalledAfter = 10 * time.Second
)

// passage is one try at moving files, as far as the frames tell.
type passage struct {
	// outputs means that the home receives.
	outputs     bool
	end         context.CancelCauseFunc
	sent, total atomic.Int64
	done        atomic.Bool
	moved       atomic.Pointer[time.Time]
	// fault is why this try failed. Until it is well under way it is earlier, that of the try before.
	fault   atomic.Pointer[transferv1.Fault]
	earlier *transferv1.Fault
}

type passageKey struct {
	attempt uint64
	node    string
}

func newPassage(outputs bool, end context.CancelCauseFunc) *passage {
	p := &passage{outputs: outputs, end: end}
	p.moved.Store(new(time.Now()))
	return p
}

// frames is the other end from the home: a node, or a user.
type frames struct {
	send func(*transferv1.Frame) error
	recv func() (*transferv1.Frame, error)
}

// join passes frames both ways until either end has had its say. Silence alone ends nothing, since
// reading through a large file before it resumes is silent too.
func (t *term) join(ctx context.Context, p *passage, home string, schedd transferv1.HomeService_ServeServer, other frames) error {
	ended := make(chan error, 2)
	go func() {
		ended <- streams.Copy(func(f *transferv1.Frame) error {
			return schedd.Send(&transferv1.ServeResponse{Frame: p.note(f, !p.outputs)})
		}, other.recv)
	}()
	go func() {
		ended <- streams.Copy(func(m *transferv1.ServeRequest) error { return other.send(p.note(m.Frame, p.outputs)) }, schedd.Recv)
	}()
	for {
		select {
		case err := <-ended:
			if err != nil {
				return fmt.Errorf("the connection to %s, where it was submitted, broke", home)
			}
			return nil
		case <-time.After(askAfter):
		}
		if time.Since(*p.moved.Load()) >= askAfter {
			if err := t.meetHome(ctx, home, &transferv1.OfferResponse{}, func(transferv1.HomeService_ServeServer) error { return nil }); err != nil {
				return err
			}
		}
	}
}

func (p *passage) note(f *transferv1.Frame, fromReceiver bool) *transferv1.Frame {
	p.moved.Store(new(time.Now()))
	switch {
	case f.GetFault() != nil:
		p.fault.Store(f.GetFault())
	case f.GetDone() && fromReceiver:
		p.done.Store(true)
	case f.GetData() != nil:
		p.sent.Store(f.GetData().Sent)
		p.total.Store(f.GetData().Total)
		if f.GetData().Sent > underWay {
			p.fault.CompareAndSwap(p.earlier, nil)
		}
	}
	return f
}

// progress adds up the copies of an attempt's ranks, and says how they stand. It returns nil if none is
// on its way. t may be nil.
func (t *term) progress(a *logv1.Attempt, private bool) (all *roostv1.Progress, standing string, stuck bool) {
	if t == nil {
		return nil, "", false
	}
	var still time.Duration
	for rank := range state.Ranks(a) {
		found, _ := t.passages.Load(passageKey{a.Id, rank.Node})
		p, _ := found.(*passage)
		if p == nil || p.done.Load() || all != nil && all.Outputs != p.outputs {
			continue
		}
		all = &roostv1.Progress{Outputs: p.outputs, CopiedBytes: all.GetCopiedBytes() + p.sent.Load(), TotalBytes: all.GetTotalBytes() + p.total.Load()}
		if fault := p.fault.Load(); fault != nil && private {
			return all, fault.Detail, true
		} else if fault != nil {
			return all, fault.Cause, true
		}
		still = max(still, time.Since(*p.moved.Load()))
	}
	if standing = units.FormatShare(all.GetCopiedBytes(), all.GetTotalBytes()); still >= stalledAfter {
		standing += ", and nothing for " + units.FormatDuration(still.Truncate(time.Second))
	}
	return all, standing, false
}

// showTransfer adds to a listed job what only the leader knows of its files.
func (t *term) showTransfer(job *roostv1.Job, b *logv1.Block, private bool) {
	if !state.Running(b) {
		return
	}
	all, standing, _ := t.progress(b.Status.Attempt, private)
	if job.Transfer = all; all.GetOutputs() {
		job.Reason = "delivering its outputs: " + standing
	} else if all != nil {
		job.Reason = "fetching its inputs: " + standing
	}
}

// whyTransferring is a sentence to add about an attempt whose files are on their way, or "".
func (t *term) whyTransferring(a *logv1.Attempt, private bool) string {
	all, standing, stuck := t.progress(a, private)
	moving, waiting := " Its inputs are being copied to the node", " It waits for its inputs"
	if all.GetOutputs() {
		moving, waiting = " Its outputs are being copied back", " Its outputs wait on the node"
	}
	switch {
	case all == nil:
		return ""
	case !stuck:
		return fmt.Sprintf("%s: %s.", moving, standing)
	case private:
		return fmt.Sprintf("%s: %s. Roost keeps trying; `roost rm` gives up.", waiting, standing)
	default:
		return fmt.Sprintf("%s: %s.", waiting, standing)
	}
}
