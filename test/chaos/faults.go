package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/roost-sched/roost/test/chaos/record"
)

// ballast pads the submissions of a burst, so that they use up the room that a log keeps in reserve.
const ballast = 4 << 10

// injector carries out a plan.
type injector struct {
	*cluster
	load    *load
	tally   *tally
	log     io.Writer
	fail    context.CancelCauseFunc
	healing sync.WaitGroup
	// quorum is held by a fault that needs the other two negotiators to be members.
	quorum sync.Mutex
}

// inject returns when every fault has been injected and has healed.
func (in *injector) inject(ctx context.Context, faults []fault) {
	defer in.healing.Wait()
	for i, f := range faults {
		if !pause(ctx, f.after) {
			return
		}
		if f.needsQuorum() {
			in.quorum.Lock()
		}
		var h *host
		var pid int
		var heal func() error
		err := poll(ctx, fmt.Sprint("a ", f.target, " to strike"), func() bool { h, pid = in.claim(ctx, f); return h != nil })
		if err == nil {
			fmt.Fprintf(in.log, "%.3f %d %s: %s %s, for %.1fs\n", record.Now().Seconds(), i+1, f.action, f.target, h.name, f.length.Seconds())
			heal, err = in.strike(ctx, f, h, pid)
		}
		if err != nil {
			in.fail(fmt.Errorf("fault %d: %w", i+1, err))
			return
		}
		in.tally.fault(f.kind)
		in.healing.Go(func() {
			pause(ctx, f.length)
			if err := heal(); err != nil {
				in.fail(fmt.Errorf("healing fault %d: %w", i+1, err))
			}
			if f.takesProcesses() {
				h.busy.Unlock()
			}
			if f.needsQuorum() {
				in.quorum.Unlock()
			}
		})
	}
}

func (f fault) takesProcesses() bool {
	return f.action == kill || f.action == freeze || f.action == slowDisk || f.action == leaveBehind || f.action == replace
}

func (f fault) needsQuorum() bool {
	return f.target == follower && (f.action == leaveBehind || f.action == starve || f.action == replace)
}

// claim returns a host that the fault can strike now, or nil, and the process to strike if it needs one.
func (in *injector) claim(ctx context.Context, f fault) (*host, int) {
	candidates := in.startds
	if f.target == leader || f.target == follower {
		leading := in.leader(ctx)
		if leading == nil {
			return nil, 0
		}
		candidates = slices.DeleteFunc(slices.Clone(in.negotiators), func(h *host) bool { return (h == leading) != (f.target == leader) })
	}
	for i := range candidates {
		switch h := candidates[(f.pick+i)%len(candidates)]; {
		case f.action == replace && h == in.negotiators[0]: // the others join through it
		case (f.action == fillDisk || f.action == starve) && !h.full.CompareAndSwap(false, true):
		case !f.takesProcesses():
			return h, 0
		case h.busy.TryLock():
			pid := h.current().Pid
			if f.target == starter {
				pid = h.starter(processes())
			}
			if pid != 0 && !h.current().ended() {
				return h, pid
			}
			h.busy.Unlock()
		}
	}
	return nil, 0
}

func (in *injector) strike(ctx context.Context, f fault, h *host, pid int) (heal func() error, err error) {
	switch f.action {
	case kill:
		if f.target == starter {
			return killStarter(ctx, pid)
		}
		h.kill()
		return func() error { return h.start("up") }, nil
	case freeze:
		jobs := children(pid)
		return func() error {
			// A startd kills a starter that stays frozen, and must then be left to deal with the jobs.
			if syscall.Kill(pid, syscall.SIGCONT) != nil && f.target == starter {
				return awaitGone(ctx, jobs)
			}
			return nil
		}, send(pid, syscall.SIGSTOP)
	case isolate:
		return cut(way{from: h}, way{to: h})
	case cutPair:
		peers := slices.DeleteFunc(slices.Clone(in.negotiators), func(peer *host) bool { return peer == h })
		peer := peers[f.variant%len(peers)]
		return cut(way{h, peer}, way{peer, h})
	case cutOneWay:
		return cut([]way{{from: h}, {to: h}}[f.variant%2])
	case fillDisk, starve:
		free, err := h.fillDisk(ctx)
		if err == nil && f.action == starve {
			// It may have just been elected, and then refuses the burst for as long as its disk is full.
			ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
			defer cancel()
			_ = in.outrun(ctx, h, ballast)
		}
		return func() error { defer h.full.Store(false); return free() }, err
	case slowDisk:
		return slowSyncs(ctx, pid, in.tally)
	case handOver:
		return func() error { return nil }, in.handOver(ctx, h)
	case replace:
		return in.replace(ctx, h)
	default:
		h.kill()
		return func() error { return h.start("up") }, in.outrun(ctx, h, 0)
	}
}

// killStarter's fault lasts until the starter's jobs are gone, since only the startd can see to that.
func killStarter(ctx context.Context, pid int) (heal func() error, err error) {
	jobs := children(pid)
	return func() error { return awaitGone(ctx, jobs) }, send(pid, syscall.SIGKILL)
}

func awaitGone(ctx context.Context, jobs []int) error {
	return poll(ctx, "the jobs of a dead starter to end", func() bool { return !slices.ContainsFunc(jobs, alive) })
}

// outrun has the leader drop from its log the entries that a stopped follower needs next.
func (in *injector) outrun(ctx context.Context, stopped *host, padding int) error {
	others := slices.DeleteFunc(slices.Clone(in.negotiators), func(h *host) bool { return h == stopped })
	if err := in.load.burst(ctx, others[0].pool, padding); err != nil {
		return err
	}
	return poll(ctx, "a backup, which takes a snapshot", func() bool {
		_, err := backup(ctx, others[0].pool)
		return err == nil
	})
}
