package condor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/roost-sched/roost/internal/ads"
	"github.com/roost-sched/roost/internal/ids"
	"github.com/roost-sched/roost/internal/limits"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// verb is condor_rm, condor_hold or condor_release, which differ only in their words and in the
// jobs that they apply to.
type verb struct {
	action     roostv1.JobAction
	name, done string
	// obstacle says why the verb does not apply to a job with this JobStatus, or returns "".
	obstacle func(status int64) string
}

var (
	removal = verb{roostv1.JobAction_JOB_ACTION_REMOVE, "remove", "marked for removal", func(int64) string { return "" }}
	// forcedRemoval is condor_rm -forcex.
	forcedRemoval = verb{roostv1.JobAction_JOB_ACTION_REMOVE, "remove", "removed locally (remote state unknown)", func(status int64) string {
		if status != ads.StatusRemoved {
			return "not in `X' state to be forcibly removed"
		}
		return ""
	}}
	hold = verb{roostv1.JobAction_JOB_ACTION_HOLD, "hold", "held", func(status int64) string {
		return map[int64]string{ads.StatusHeld: "already held", ads.StatusRemoved: "already marked for removal", ads.StatusCompleted: "already completed"}[status]
	}}
	release = verb{roostv1.JobAction_JOB_ACTION_RELEASE, "release", "released", func(status int64) string {
		if status != ads.StatusHeld {
			return "not held to be released"
		}
		return ""
	}}
)

// forcePatience is how long -forcex waits for removed jobs to exit. Parsl gives the command a minute.
const forcePatience = 45 * time.Second

// control is one use of a verb.
type control struct {
	*call
	verb verb
	// group is what is named other than single jobs.
	group      selection
	singles    []*roostv1.JobRef
	all, force bool
	reason     string
}

func (k *control) syntax() syntax {
	s := syntax{
		operands: selectionOperands,
		flags: slices.Concat([]flag{
			toggle("all", "all of your jobs; for an admin, everyone's", &k.all),
			k.group.constraintFlag(),
		}, k.poolFlags()),
		lacking: map[string]string{"long totals debug": "the exit status and the lines printed are the whole result"},
	}
	if k.verb.action == roostv1.JobAction_JOB_ACTION_RELEASE {
		s.lacking["reason"] = "Roost records no reason for a release"
		return s
	}
	s.flags = append(s.flags, valued("r|eason", "TEXT", "why, which every user can see", store(&k.reason)))
	if k.verb.action == roostv1.JobAction_JOB_ACTION_REMOVE {
		s.flags = append(s.flags, toggle("f|orcex", "take removed jobs off the queue in spite of leave_in_queue", &k.force))
	} else {
		s.lacking["subcode"] = "say it in -reason"
	}
	return s
}

func (v verb) run(c *call, args []string) error {
	k := &control{call: c, verb: v}
	operands, err := c.parse(args, k.syntax())
	if err != nil {
		return err
	}
	if err := k.choose(operands); err != nil {
		return err
	}
	if k.force {
		k.verb = forcedRemoval
	}
	if err := c.connect(); err != nil {
		return err
	}
	var groupErr, singlesErr error
	if k.all || k.group.named() || len(k.group.constraints) > 0 {
		groupErr = k.changeGroup()
	}
	if len(k.singles) > 0 {
		singlesErr = k.changeSingles()
	}
	if singlesErr != nil && !errors.Is(singlesErr, errSaid) || groupErr == nil {
		return singlesErr
	}
	return groupErr
}

func (k *control) choose(operands []string) error {
	var named selection
	if err := named.name(operands...); err != nil {
		return err
	}
	k.group.owners = named.owners
	for _, ref := range named.refs {
		if ref.Proc == nil {
			k.group.refs = append(k.group.refs, ref)
		} else {
			k.singles = append(k.singles, ref)
		}
	}
	switch constrained := len(k.group.constraints) > 0; {
	case k.all && (named.named() || constrained):
		return errors.New("-all does not go with ids, owners or -constraint")
	case !k.all && !named.named() && !constrained:
		return errors.New("you did not specify any jobs; give ids, an owner, -constraint or -all")
	case constrained && len(k.singles) > 0:
		return errors.New("-constraint does not go with the ids of single jobs")
	}
	return nil
}

// changeSingles answers for each job. As in HTCondor, it fails only if it changed none.
func (k *control) changeSingles() error {
	const notFound = "not found"
	if _, err := k.awaitExits(&selection{refs: k.singles}, ""); err != nil {
		return err
	}
	problems := map[string]string{}
	for _, ref := range k.singles {
		problems[ids.FormatJob(ref)] = notFound
	}
	var refs []*roostv1.JobRef
	for j, err := range k.jobs(&selection{refs: k.singles}, &roostv1.ListJobsRequest{Scope: roostv1.JobScope_JOB_SCOPE_QUEUE}) {
		if err != nil {
			return err
		}
		if problems[j.id()] = k.verb.obstacle(j.status()); problems[j.id()] == "" {
			refs = append(refs, ids.Ref(j.Cluster, j.Proc))
		}
	}
	if k.force {
		// Tools follow condor_rm with -forcex, and the first may have been enough.
		for j, err := range k.jobs(&selection{refs: k.singles}, &roostv1.ListJobsRequest{Scope: roostv1.JobScope_JOB_SCOPE_HISTORY}) {
			if err != nil {
				return err
			}
			if problems[j.id()] == notFound {
				problems[j.id()] = ""
			}
		}
	}
	err := k.apply(refs, func(ref *roostv1.JobRef, refusal error) {
		problems[ids.FormatJob(ref)] = fmt.Sprintf("not %s: %v", k.verb.done, refusal)
	})
	if err != nil {
		return err
	}
	err = errSaid
	for _, ref := range k.singles {
		if id := ids.FormatJob(ref); problems[id] != "" {
			k.complainf("Job %s %s", id, problems[id])
		} else {
			k.sayf("Job %s %s", id, k.verb.done)
			err = nil
		}
	}
	return err
}

// changeGroup answers once for all that clusters, owners and constraints choose.
func (k *control) changeGroup() (err error) {
	var owner string
	if !k.group.named() {
		if owner, err = k.defaultOwner(); err != nil {
			return err
		}
	}
	exited, err := k.awaitExits(&k.group, owner)
	if err != nil {
		return err
	}
	// Naming whole submissions keeps a million jobs one small request.
	whole := len(k.group.constraints) == 0 && !k.force
	var refs []*roostv1.JobRef
	for j, err := range k.jobs(&k.group, &roostv1.ListJobsRequest{Scope: roostv1.JobScope_JOB_SCOPE_QUEUE, Owner: owner, Fold: whole}) {
		switch {
		case err != nil:
			return err
		case k.verb.obstacle(j.status()) != "":
		case !whole:
			refs = append(refs, ids.Ref(j.Cluster, j.Proc))
		case len(refs) == 0 || refs[len(refs)-1].Cluster != j.Cluster:
			refs = append(refs, &roostv1.JobRef{Cluster: j.Cluster})
		}
	}
	var denial error
	changed := exited + len(refs)
	err = k.apply(refs, func(_ *roostv1.JobRef, refusal error) {
		// Any other refusal is of a job that has moved on since it was listed.
		if changed--; denial == nil && status.Code(refusal) == codes.PermissionDenied {
			denial = refusal
		}
	})
	switch {
	case err != nil:
		return err
	case denial == nil && changed > 0:
		k.sayf("All jobs%s have been %s", k.describeGroup(), k.verb.done)
		return nil
	}
	k.complainf("Couldn't find/%s all jobs%s", k.verb.name, k.describeGroup())
	if denial != nil {
		return denial
	}
	return errSaid
}

func (k *control) describeGroup() string {
	g := k.group
	switch alone := len(g.refs)+len(g.owners)+len(g.constraints) == 1; {
	case k.all:
		return ""
	case alone && len(g.refs) == 1:
		return fmt.Sprint(" in cluster ", g.refs[0].Cluster)
	case alone && len(g.owners) == 1:
		return fmt.Sprintf(" of user %q", g.owners[0])
	}
	var names, clauses []string
	for _, ref := range g.refs {
		names = append(names, fmt.Sprint("ClusterId == ", ref.Cluster))
	}
	for _, owner := range g.owners {
		names = append(names, fmt.Sprintf("Owner == %q", owner))
	}
	for _, e := range g.constraints {
		clauses = append(clauses, source(e))
	}
	if len(names) > 0 {
		clauses = append(clauses, strings.Join(names, " || "))
	}
	if len(clauses) == 1 {
		return " matching constraint (" + clauses[0] + ")"
	}
	return " matching constraint ((" + strings.Join(clauses, ") && (") + "))"
}

// awaitExits, with -forcex, waits for the removed jobs that are still stopping, and counts them. The
// pool forgets no job whose processes may be holding GPUs.
func (k *control) awaitExits(s *selection, owner string) (int, error) {
	if !k.force {
		return 0, nil
	}
	var stopping []*roostv1.JobRef
	running := []roostv1.JobState{roostv1.JobState_JOB_STATE_RUNNING}
	for j, err := range k.jobs(s, &roostv1.ListJobsRequest{Scope: roostv1.JobScope_JOB_SCOPE_QUEUE, Owner: owner, States: running}) {
		if err != nil {
			return 0, err
		}
		if j.status() == ads.StatusRemoved {
			stopping = append(stopping, ids.Ref(j.Cluster, j.Proc))
		}
	}
	ctx, cancel := context.WithTimeout(k.ctx, forcePatience)
	defer cancel()
	for refs := range slices.Chunk(stopping, limits.ListItems) {
		if _, err := k.pool.WaitJobs(ctx, &roostv1.WaitJobsRequest{Jobs: refs}); errors.Is(err, context.DeadlineExceeded) {
			return 0, fmt.Errorf("after %v some of the jobs are still stopping, and they stay in the queue until they have", forcePatience)
		} else if err != nil {
			return 0, err
		}
	}
	return len(stopping), nil
}

// apply changes jobs, and reports each that the pool refuses. The pool changes all that a request
// names or none, so a refused request is split until the cause is alone.
func (k *control) apply(refs []*roostv1.JobRef, refused func(*roostv1.JobRef, error)) error {
	if len(refs) == 0 {
		return nil
	}
	if len(refs) <= limits.ListItems {
		_, err := k.pool.ControlJobs(k.ctx, &roostv1.ControlJobsRequest{Action: k.verb.action, Jobs: refs, Reason: k.reason})
		if !slices.Contains([]codes.Code{codes.NotFound, codes.FailedPrecondition, codes.PermissionDenied}, status.Code(err)) {
			return err
		}
		if len(refs) == 1 {
			refused(refs[0], err)
			return nil
		}
	}
	if err := k.apply(refs[:len(refs)/2], refused); err != nil {
		return err
	}
	return k.apply(refs[len(refs)/2:], refused)
}
