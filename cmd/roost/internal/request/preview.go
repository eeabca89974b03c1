package request

import (
	"cmp"
	"iter"
	"os"
	"os/user"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/roost-sched/roost/internal/launch"
	"github.com/roost-sched/roost/internal/limits"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// Count returns the number of jobs in a submission.
func Count(req *roostv1.SubmitRequest) (n int) {
	for _, spec := range req.Specs {
		n += int(max(spec.Count, 1))
	}
	return n
}

// Preview lists the jobs as a pool would once it had queued them. It never yields an error.
func Preview(req *roostv1.SubmitRequest, fold bool) iter.Seq2[*roostv1.Job, error] {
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
					Cluster: DryRunCluster, Proc: proc, Count: step, Owner: owner, Class: class,
					State: state, Terms: terms, After: req.After,
					Launch: launch.Resolve(spec.Launch, req.Environment, DryRunCluster, proc, 1),
				}
				if !yield(job, nil) {
					return
				}
			}
		}
	}
}
