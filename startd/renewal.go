package startd

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
	"github.com/roost-sched/roost/startd/internal/boottime"
)

// firstAnswerWithin is how long the negotiator may take over a Hello, until a lease says otherwise.
const firstAnswerWithin = 10 * time.Second

var errNoAnswer = errors.New("the negotiator does not answer")

// renewal asks for leases on one connection, and hangs up if the negotiator falls silent.
type renewal struct {
	watchdog *watchdog
	alarm    *boottime.Alarm // rings once for each lease, when the next is to be asked for
	silence  *time.Timer

	mu sync.Mutex
	// answerWithin is the Startd's, so that it carries over to the next connection.
	answerWithin *time.Duration
	// asked is when the Hello or Renew that awaits its answer was sent.
	asked boottime.Time
}

// newRenewal starts the wait for an answer at once, since opening the stream can hang too.
func newRenewal(w *watchdog, answerWithin *time.Duration, hangUp context.CancelCauseFunc) (*renewal, error) {
	alarm, err := boottime.NewAlarm()
	if err != nil {
		return nil, err
	}
	silence := time.AfterFunc(*answerWithin, func() { hangUp(errNoAnswer) })
	return &renewal{watchdog: w, alarm: alarm, silence: silence, answerWithin: answerWithin}, nil
}

func (r *renewal) close() {
	r.silence.Stop()
	r.alarm.Close()
}

// asking comes before a Hello or Renew is sent, so that the lease begins no later here than it does
// for the negotiator, however long either message takes.
func (r *renewal) asking() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.asked = boottime.Now()
	r.silence.Reset(*r.answerWithin)
}

// answered returns once the lease, if there is one, is on its way to the starter ahead of any later order.
func (r *renewal) answered(lease *nodev1.Lease) error {
	length, renewAfter := lease.GetLength().AsDuration(), lease.GetRenewAfter().AsDuration()
	if lease != nil && (length <= 0 || renewAfter <= 0) {
		return fmt.Errorf("the negotiator gave a lease of %v, to be renewed after %v", length, renewAfter)
	}
	r.mu.Lock()
	asked := r.asked
	r.asked = 0
	r.silence.Stop()
	if lease != nil {
		*r.answerWithin = 3 * min(renewAfter, math.MaxInt64/3)
	}
	r.mu.Unlock()
	switch {
	case lease == nil:
		return nil
	case asked == 0:
		return errors.New("the negotiator gave a lease that was not asked for")
	}
	err := r.watchdog.give(asked.Add(length))
	r.alarm.Set(asked.Add(renewAfter))
	return err
}

// run sends the Renews. Each waits for the starter, so that a node whose starter hangs falls silent.
func (r *renewal) run(ctx context.Context, stream nodev1.NodeService_ConnectClient) {
	for {
		select {
		case <-r.alarm.C:
		case <-ctx.Done():
			return
		}
		if !r.watchdog.awaitConfirmed(ctx) {
			return
		}
		r.asking()
		if stream.Send(&nodev1.ConnectRequest{Message: &nodev1.ConnectRequest_Renew{Renew: &nodev1.Renew{}}}) != nil {
			return
		}
	}
}

// sharedStream lets results and Renews be sent from two goroutines.
type sharedStream struct {
	nodev1.NodeService_ConnectClient
	sending sync.Mutex
}

func (s *sharedStream) Send(m *nodev1.ConnectRequest) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	return s.NodeService_ConnectClient.Send(m)
}
