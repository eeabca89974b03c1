package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/roost-sched/roost/test/chaos/check"
	"github.com/roost-sched/roost/test/chaos/record"
)

// run is the whole of a run, inside the sandbox.
func run(ctx context.Context, o options) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	began := time.Now()
	jobsDir := filepath.Join(o.dir, "jobs")
	if err := os.Mkdir(jobsDir, 0o755); err != nil {
		return err
	}
	timeline, err := os.Create(filepath.Join(o.dir, "timeline"))
	if err != nil {
		return err
	}
	defer timeline.Close()
	c, err := startCluster(ctx, o)
	if err != nil {
		return err
	}
	t := &tally{faults: map[kind]int{}, counts: map[string]int{}}
	l := &load{cluster: c, job: o.job, dir: jobsDir, jobs: map[string]*check.Job{}, open: map[*check.Job]bool{}, news: map[uint64]*news{}}
	events := &listener{load: l, tally: t, log: timeline}
	h := check.History{Jobs: l.jobs, Margin: margin}

	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	var watchers sync.WaitGroup
	watchers.Go(func() { h.StarterDeaths = c.supervise(watching, t, fail) })
	watchers.Go(func() {
		for pause(watching, 200*time.Millisecond) {
			events.catchUp(watching)
		}
	})
	watchers.Go(func() {
		for pause(watching, time.Second) {
			t.add(nodesResumed, c.resumeNodes(watching))
		}
	})

	in := &injector{cluster: c, load: l, tally: t, log: timeline, fail: fail}
	what := o.drill + " drill"
	switch o.drill {
	case "":
		what = fmt.Sprintf("%d faults with seed %d", o.faults, o.seed)
		fmt.Println("injecting", what)
		loading, stopLoading := context.WithCancel(ctx)
		l.requests.Go(func() { l.steady(ctx, loading, o.seed) })
		in.inject(ctx, plan(o.seed, o.faults))
		stopLoading()
		l.requests.Wait()
	case "cuts":
		if err = errors.Join(l.occupy(ctx, false), l.occupy(ctx, false)); err == nil {
			in.inject(ctx, cuts())
		}
	case "restore":
		err = in.restore(ctx)
	default:
		err = fmt.Errorf("there is no drill %q", o.drill)
	}
	if err != nil {
		fail(err)
	}

	err = context.Cause(ctx)
	if err == nil {
		err = errors.Join(os.WriteFile(filepath.Join(jobsDir, record.Finish), nil, 0o644), c.awaitWhole(ctx), l.drain(ctx))
	}
	stopWatching()
	watchers.Wait()
	crashes, logErr := c.readLogs(o.dir, t)
	// A pool that has not drained is still checked, since that names the jobs that are stuck.
	var verdict check.Verdict
	if ctx.Err() == nil {
		gatherErr := events.gather(ctx, &h)
		if err = errors.Join(err, gatherErr); h.Runs != nil {
			verdict = check.Check(h)
		}
	}
	t.count(h, verdict)
	t.print(os.Stdout)
	violations := slices.Concat(crashes, verdict.Violations)
	for _, v := range violations[:min(len(violations), 30)] {
		fmt.Printf("VIOLATION %s: %s\n", v.Promise, v.Detail)
	}
	if err = errors.Join(err, logErr); err == nil && (t.counts[jobsRun] == 0 || t.counts[partsCompared] == 0) {
		err = errors.New("the run proves nothing: no job ran, or no state was compared")
	}
	if len(violations) > 0 || err != nil {
		return errors.Join(fmt.Errorf("%s: %d violations", what, len(violations)), err)
	}
	fmt.Printf("\n%s: no violation, in %s\n", what, time.Since(began).Round(time.Second))
	return nil
}
