package negotiator

import (
	"sync"
	"time"

	"github.com/roost-sched/roost/negotiator/decide"
	"github.com/roost-sched/roost/negotiator/state"
)

const (
	// reviewEvery is the least time between rounds.
	reviewEvery = time.Second
	// A round is done in slices, each followed by a rest that is reviewRest times as long. So however
	// many triggers there are, they take a small share of the leader's time, and never much at once.
	reviewSlice = 10 * time.Millisecond
	reviewRest  = 10
)

// reviewer paces the evaluation of jobs' periodic triggers. It belongs to the leader's loop.
type reviewer struct {
	round decide.Round
	// index is the state's as the round began.
	index     uint64
	notBefore time.Time
}

// due returns when to run next, if anything could have made a trigger fire.
func (r *reviewer) due(t *term) (at time.Time, ok bool) {
	t.read(func(s *state.State) {
		ok = s.AnyTriggered() && (!r.round.Done || r.round.Timed || s.Index() != r.index)
	})
	return r.notBefore, ok
}

// run does a slice if one is due.
func (r *reviewer) run(t *term) error {
	if at, ok := r.due(t); !ok || time.Now().Before(at) {
		return nil
	}
	var took time.Duration
	_, err := t.decide(func(d *decide.Decision) error {
		if r.round.Done || r.index == 0 {
			r.round, r.index = decide.Round{}, t.state.Index()
		}
		began := time.Now()
		// Finding its place does not count, or a long queue would leave no time for the work.
		ends := sync.OnceValue(func() time.Time { return time.Now().Add(reviewSlice) })
		d.Review(&r.round, func() bool { return time.Now().Before(ends()) })
		took = time.Since(began)
		return nil
	})
	rest := reviewRest * took
	if r.round.Done || err != nil {
		rest = max(rest, reviewEvery)
	}
	r.round.Timed = r.round.Timed || err != nil
	r.notBefore = time.Now().Add(rest)
	return err
}
