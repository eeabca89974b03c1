// Package hooks sends events to the commands and webhooks that the policy names.
//
// Events go out one at a time, in order. The last one handled is noted in a file, so a restart
// skips none that the pool still keeps, and may repeat one.
package hooks

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/roost-sched/roost/policy/config"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// The pause before watching again doubles from the first of these to the second.
const (
	minBackoff = 5 * time.Millisecond
	maxBackoff = time.Second
)

// Runner runs a pool's hooks.
type Runner struct {
	// OnDuty, if set before Run, says whether events are this runner's to send. Otherwise it only
	// keeps its place, ready to take over.
	OnDuty func() bool

	pool        roostv1.RoostServiceClient
	dir, cursor string
	log         *slog.Logger

	// These belong to Run.
	last     uint64
	versions []*roostv1.PolicyVersion
	version  *roostv1.PolicyVersion // that hooks is from
	hooks    []config.Hook

	mu     sync.Mutex
	faults map[string]string // by hook
}

// New returns a runner for the hooks installed in dir.
func New(pool roostv1.RoostServiceClient, dir, cursor string, log *slog.Logger) *Runner {
	r := &Runner{pool: pool, dir: dir, cursor: cursor, log: log, faults: map[string]string{}}
	if text, err := os.ReadFile(cursor); err == nil {
		r.last, _ = strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64) // unreadable: events are repeated, not lost
	}
	return r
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

func (r *Runner) follow(ctx context.Context, answered func()) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := r.pool.WatchEvents(ctx, &roostv1.WatchEventsRequest{AfterSeq: new(r.last), Follow: true})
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
		}
		if batch.Missed > 0 && len(r.hooks) > 0 {
			r.log.Warn("hooks fell behind, and events were dropped", "events", batch.Missed)
		}
	}
}

func (r *Runner) handle(ctx context.Context, e *roostv1.Event) error {
	wanted := false
	for _, hook := range r.hooksAt(e.At.AsTime()) {
		if !hook.Wants(e.Kind) {
			continue
		}
		if wanted = true; r.OnDuty != nil && !r.OnDuty() {
			break
		}
		err := r.send(ctx, hook, e)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		r.note(name(hook), err)
	}
	if r.last = e.Seq; wanted {
		// Written in place at a fixed width, so that a crash leaves the old number or the new.
		file, err := os.OpenFile(r.cursor, os.O_WRONLY|os.O_CREATE, 0o600)
		if err == nil {
			_, err = fmt.Fprintf(file, "%20d\n", e.Seq)
			err = cmp.Or(err, file.Close())
		}
		if err != nil {
			r.log.Warn("a restart may repeat events to hooks", "error", err)
		}
	}
	return nil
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
		r.mu.Lock()
		defer r.mu.Unlock()
		clear(r.faults)
	}
	return r.hooks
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
