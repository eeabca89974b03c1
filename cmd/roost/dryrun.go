package main

import (
	"cmp"
	"iter"
	"os"
	"os/user"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roost-sched/roost/cmd/roost/internal/jobjson"
	"github.com/roost-sched/roost/cmd/roost/internal/request"
	"github.com/roost-sched/roost/internal/launch"
	"github.com/roost-sched/roost/internal/limits"
	"github.com/roost-sched/roost/internal/units"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func (g *globals) printDryRun(req *roostv1.SubmitRequest) error {
	if g.json {
		return jobjson.Write(g.out, dryRunJobs(req, false), true)
	}
	const mostShown = 5
	shown := 0
	for job := range dryRunJobs(req, true) {
		if shown++; shown > mostShown {
			g.sayf("More jobs follow; --json lists them all.")
			break
		}
		g.printJob(job, clock{time.Now()}, false)
		g.sayf("")
	}
	total := 0
	for _, spec := range req.Specs {
		total += int(max(spec.Count, 1))
	}
	g.sayf("Dry run: would submit %s.", units.Count(total, "job"))
	return nil
}

// dryRunJobs lists the jobs as a pool would once it had queued them. It never yields an error.
func dryRunJobs(req *roostv1.SubmitRequest, fold bool) iter.Seq2[*roostv1.Job, error] {
	owner := strconv.Itoa(os.Getuid())
	if me, err := user.Current(); err == nil {
		owner = me.Username
	}
	return func(yield func(*roostv1.Job, error) bool) {
		var proc uint32
		for _, spec := range req.Specs {
			terms := proto.CloneOf(cmp.Or(spec.Terms, &roostv1.Terms{}))
			terms.Cpus = cmp.Or(terms.Cpus, 1)
			terms.Priority = cmp.Or(terms.Priority, limits.DefaultPriority)
			state := roostv1.JobState_JOB_STATE_IDLE
			if spec.Hold {
				state = roostv1.JobState_JOB_STATE_HELD
			}
			class := roostv1.JobClass_JOB_CLASS_BATCH
			if spec.Launch.GetTerminal() != nil {
				class = roostv1.JobClass_JOB_CLASS_INTERACTIVE
			}
			count, step := max(spec.Count, 1), uint32(1)
			if fold {
				step = count
			}
			for end := proc + count; proc < end; proc += step {
				job := &roostv1.Job{
					Cluster: request.DryRunCluster, Proc: proc, Count: step, Owner: owner, Class: class,
					State: state, Terms: terms, After: req.After,
					Launch: launch.Resolve(spec.Launch, req.Environment, request.DryRunCluster, proc, 1),
				}
				if !yield(job, nil) {
					return
				}
			}
		}
	}
}
