// Package hooks sends events to the commands and webhooks that the policy names.
//
// Events go out one at a time, in order. How far they have got is marked in the replicated state, so
// a restart or a change of leader skips none that the pool still keeps, and may repeat some.
package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/roost-sched/roost/policy/config"
	clusterv1 "github.com/roost-sched/roost/proto/roost/cluster/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// The pause before watching again doubles from the first of these to the second.
const (
	minBackoff = 5 * time.Millisecond
	maxBackoff = time.Second
)

// A mark costs a log entry. It is made after each batch in which a hook ran, at least this often
// within one, and after this many events that no hook wanted.
const (
	markEvery = time.Second
	markAfter = 1000
)

var errDutyChanged = errors.New("the hooks have passed to or from this schedd")

// Runner runs a pool's hooks.
type Runner struct {
	// OnDuty says whether events are this runner's to send. It may be replaced before Run.
	OnDuty func() bool

	pool  roostv1.RoostServiceClient
	marks clusterv1.ClusterServiceClient
	dir   string
	log   *slog.Logger

	// These belong to Run. last is the last event handled, and sent the last that a hook wanted.
	last, sent, marked uint64
	markedAt           time.Time
	versions           []*roostv1.PolicyVersion
	version            *roostv1.PolicyVersion // that hooks is from
	hooks              []config.Hook

	mu     sync.Mutex
	faults map[string]string // by hook
}

// New returns a runner for the hooks installed in dir.
func New(negotiator grpc.ClientConnInterface, dir string, log *slog.Logger) *Runner {
	return &Runner{
		OnDuty: func() bool { return true }, dir: dir, log: log, faults: map[string]string{},
		pool: roostv1.NewRoostServiceClient(negotiator), marks: clusterv1.NewClusterServiceClient(negotiator),
	}
}

// Run follows the pool's events until ctx ends. It tells connected whether the pool answers.
func (r *Runner) Run(ctx context.Context, connected func(bool)) {
	for backoff := minBackoff; ; backoff = min(2*backoff, maxBackoff) {
		err := r.follow(ctx, func() { backoff = minBackoff; connected(true) })
		connected(false)
		r.log.Debug("hooks wait for the negotiator", "error", err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(backoff):
		}
	}
}

// follow watches the events off duty too, to know that the pool answers.
func (r *Runner) follow(ctx context.Context, answered func()) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watch, onDuty := &roostv1.WatchEventsRequest{Follow: true}, r.OnDuty()
	if onDuty {
		mark, err := r.marks.MarkHooks(ctx, &clusterv1.MarkHooksRequest{})
		if err != nil {
			return err
		}
		r.marked, r.last = mark.Seq, max(r.last, mark.Seq)
		watch.AfterSeq = new(r.last)
	}
	stream, err := r.pool.WatchEvents(ctx, watch)
	if err != nil {
		return err
	}
	for first := true; ; first = false {
		batch, err := stream.Recv()
		if err != nil {
			return err
		}
		if first {
			answered()
		}
		if r.OnDuty() != onDuty {
			return errDutyChanged
		}
		if !onDuty {
			r.forgetFaults()
		} else if err := r.deliver(ctx, batch, first); err != nil {
			return err
		}
	}
}

func (r *Runner) deliver(ctx context.Context, batch *roostv1.WatchEventsResponse, first bool) error {
	if first || batch.Missed > 0 || slices.ContainsFunc(batch.Events, func(e *roostv1.Event) bool { return e.Kind == config.EventPolicyApplied }) {
		policies, err := r.pool.ListPolicies(ctx, &roostv1.ListPoliciesRequest{})
		if err != nil {
			return err
		}
		r.versions = policies.Versions
	}
	for _, e := range batch.Events {
		if err := r.handle(ctx, e); err != nil {
			return err
		}
		if time.Since(r.markedAt) >= markEvery {
			r.mark(ctx)
		}
	}
	r.mark(ctx)
	if batch.Missed > 0 && len(r.hooks) > 0 {
		r.log.Warn("hooks fell behind, and events were dropped", "events", batch.Missed)
	}
	return nil
}

func (r *Runner) handle(ctx context.Context, e *roostv1.Event) error {
	for _, hook := range r.hooksAt(e.At.AsTime()) {
		if !hook.Wants(e.Kind) {
			continue
		}
		if !r.OnDuty() {
			return errDutyChanged
		}
		err := r.send(ctx, hook, e)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		r.note(name(hook), err)
		r.sent = e.Seq
	}
	r.last = e.Seq
	return nil
}

// mark records how far the hooks have got, if that is due.
func (r *Runner) mark(ctx context.Context) {
	if r.sent <= r.marked && (len(r.hooks) == 0 || r.last < r.marked+markAfter) {
		return
	}
	r.markedAt = time.Now()
	if _, err := r.marks.MarkHooks(ctx, &clusterv1.MarkHooksRequest{Seq: r.last}); err != nil {
		r.log.Debug("hooks may have some events again", "error", err)
		return
	}
	r.marked = r.last
}

// hooksAt returns the hooks of the policy that was in force at a time, so that a new hook is not
// sent old events.
func (r *Runner) hooksAt(t time.Time) []config.Hook {
	version := &roostv1.PolicyVersion{}
	for _, v := range slices.Backward(r.versions) {
		if !v.AppliedAt.AsTime().After(t) {
			version = v
			break
		}
	}
	if r.version == nil || version.Version != r.version.Version {
		r.version, r.hooks = version, hooksOf(version.Text)
		r.forgetFaults()
	}
	return r.hooks
}

func (r *Runner) forgetFaults() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.faults)
}

func hooksOf(policy string) []config.Hook {
	p, err := config.Parse([]byte(policy), time.UTC)
	if err != nil {
		return nil // the negotiator refuses such a policy
	}
	return p.Hooks
}

func name(hook config.Hook) string { return cmp.Or(hook.Command, hook.Webhook) }

func (r *Runner) note(hook string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		delete(r.faults, hook)
		return
	}
	r.log.Warn("hook failed", "hook", hook, "error", err)
	r.faults[hook] = err.Error()
}

// Faults has a line for each hook whose last delivery failed.
func (r *Runner) Faults() (faults []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, hook := range slices.Sorted(maps.Keys(r.faults)) {
		faults = append(faults, "hook "+hook+" is failing: "+r.faults[hook])
	}
	return faults
}

// Missing has a line for each hook of a policy file that is not properly installed.
func (r *Runner) Missing(policy string) (missing []string) {
	for _, hook := range hooksOf(policy) {
		if _, err := r.installed(hook); err != nil {
			missing = append(missing, fmt.Sprintf("hook %s will fail: %v", name(hook), err))
		}
	}
	return missing
}
