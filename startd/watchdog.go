package startd

import (
	"context"
	"log/slog"
	"sync"
	"time"

	starterv1 "github.com/roost-sched/roost/proto/roost/starter/v1"
	"github.com/roost-sched/roost/startd/internal/boottime"
	"github.com/roost-sched/roost/startd/internal/starter"
)

// pingEvery paces the pings while the lease is out. One answer is not enough, since the starter
// could hang between the signals and the kills.
const pingEvery = 250 * time.Millisecond

// watchdog hands leases to a starter, and kills it if it hangs while its lease is out. It lasts as
// long as the link does, whether or not the negotiator can be reached.
type watchdog struct {
	roster *roster
	log    *slog.Logger
	alarm  *boottime.Alarm // set to due
	// alive and confirming are signalled by each answer, for run and for awaitConfirmed.
	alive, confirming chan struct{}

	mu          sync.Mutex
	given, held boottime.Time
	// due is the earliest end among the leases that the starter may be holding.
	due boottime.Time
}

func newWatchdog(r *roster, log *slog.Logger) (*watchdog, error) {
	alarm, err := boottime.NewAlarm()
	if err != nil {
		return nil, err
	}
	end := boottime.Time(r.link.Attached.GetLeaseEnd())
	alarm.Set(end)
	return &watchdog{
		roster: r, log: log, alarm: alarm,
		alive: make(chan struct{}, 1), confirming: make(chan struct{}, 1),
		given: end, held: end, due: end,
	}, nil
}

// give passes a lease on. Until the starter confirms it, it can only bring the watch forward.
func (w *watchdog) give(end boottime.Time) error {
	w.mu.Lock()
	w.given, w.due = end, boottime.Earlier(w.due, end)
	w.alarm.Set(w.due)
	w.mu.Unlock()
	if err := w.roster.link.NoteLease(end); err != nil {
		w.log.Warn("cannot note the lease for the next startd", "error", err)
	}
	return w.roster.order(&starterv1.Order{Message: &starterv1.Order_LeaseEnd{LeaseEnd: int64(end)}})
}

// hear takes the starter's answer to a lease or a ping.
func (w *watchdog) hear(end int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.held = boottime.Time(end); w.held == w.given && w.held != w.due {
		w.due = w.held
		w.alarm.Set(w.due)
	}
	nudge(w.alive)
	nudge(w.confirming)
}

// awaitConfirmed reports whether the starter held the last lease given before ctx ended.
func (w *watchdog) awaitConfirmed(ctx context.Context) bool {
	for {
		w.mu.Lock()
		confirmed := w.held == w.given
		w.mu.Unlock()
		if confirmed {
			return true
		}
		select {
		case <-w.confirming:
		case <-ctx.Done():
			return false
		}
	}
}

func (w *watchdog) out() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.due.Passed()
}

func (w *watchdog) run() {
	defer w.alarm.Close()
	var again <-chan time.Time
	for {
		select {
		case <-w.alarm.C:
		case <-again:
		case <-w.roster.broken:
			return
		}
		if !w.out() {
			continue
		}
		if w.hung() {
			w.log.Error("the lease has run out and the starter does not answer; killing it, and then its jobs")
			if err := w.roster.link.Kill(); err != nil {
				w.log.Error("cannot kill the starter, so its jobs may run twice", "error", err)
			}
			w.roster.link.Close()
			return
		}
		again = time.After(pingEvery)
	}
}

func (w *watchdog) hung() bool {
	select {
	case <-w.alive: // an answer from before proves nothing
	default:
	}
	// A hung starter's socket may be full. A failure shows as a broken link.
	go func() {
		_ = w.roster.order(&starterv1.Order{Message: &starterv1.Order_Ping{Ping: &starterv1.Ping{}}})
	}()
	select {
	case <-w.alive:
		return false
	case <-w.roster.broken:
		return false
	case <-time.After(starter.OverdueAfter):
		return true
	}
}
