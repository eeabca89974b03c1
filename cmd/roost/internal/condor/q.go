package condor

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/roost-sched/roost/internal/ads"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// queueQuery is condor_q's flags.
type queueQuery struct {
	*output
	selection
	allUsers, totalsOnly bool
	batch, noBatch       bool
	analyze, better      bool
	cpuTime, currentRun  bool
	// only is the JobStatus that -hold, -run or -idle asked for.
	only int64
	// own is the caller's name, if the listing is narrowed to their jobs.
	own string
}

func (q *queueQuery) syntax() syntax {
	only := func(spelling, help string, status int64) flag {
		return flag{spelling: spelling, help: help, set: func(string, []string) error {
			if q.only != 0 && q.only != status {
				return errors.New("give only one of -hold, -run and -idle")
			}
			q.only = status
			return nil
		}}
	}
	return syntax{
		operands: selectionOperands,
		flags: slices.Concat([]flag{
			toggle("all|users", "everyone's jobs, which admins get anyway", &q.allUsers),
			valued("sub|mitter", "OWNER", "that user's jobs", func(owner string) error { return q.name(owner) }),
			q.constraintFlag(),
			only("ho|ld he|ld", "held jobs, and why", ads.StatusHeld),
			only("r|un running", "running jobs, and where", ads.StatusRunning),
			only("id|le", "idle jobs, and what they ask for", ads.StatusIdle),
			toggle("ba|tch", "a line for each batch of jobs (the default)", &q.batch),
			toggle("nob|atch", "a line for each job", &q.noBatch),
			toggle("to|tals", "only the totals", &q.totalsOnly),
			toggle("cpu|time", "show CPU time in place of run time", &q.cpuTime),
			toggle("cur|rentrun", "count only the current attempt's run time", &q.currentRun),
			toggle("an|alyze analyse", "say why jobs wait", &q.analyze),
			toggle("bet|ter-analyze better-analyse", "also count the machines that meet each requirement", &q.better),
			action("g|lobal", "all the pool's queues, of which there is one", func() {}),
			action("stream|-results", "print jobs as they arrive, as always", func() {}),
		}, q.outputFlags(), q.poolFlags()),
		lacking: map[string]string{
			"dag":                        "Roost has no DAGMan",
			"factory autocluster jobset": "Roost has no such ads",
			"grid io goodput":            "Roost has no such view; choose attributes with -af",
			"print-format":               "use -af or -format",
			"jobads userlog slotads":     "only the pool's own queue can be listed",
			"schedd-constraint":          "a pool has one queue",
			"unmatchable reverse-analyze machine mconstraint userprios nouserprios verbose": "use -better-analyze",
			"debug expert": "there is nothing more to show",
		},
	}
}

func queue(c *call, args []string) error {
	q := &queueQuery{output: newOutput(c)}
	operands, err := c.parse(args, q.syntax())
	if err != nil {
		return err
	}
	if err := errors.Join(q.name(operands...), q.check()); err != nil {
		return err
	}
	if q.analyze = q.analyze || q.better; q.analyze && q.custom() {
		return errors.New("-analyze has a format of its own")
	}
	if err := c.connect(); err != nil {
		return err
	}
	if !q.allUsers && !q.named() {
		if q.own, err = c.defaultOwner(); err != nil {
			return err
		}
	}
	if !q.custom() {
		return q.printView()
	}
	for j, err := range q.list(&roostv1.ListJobsRequest{Detail: true}) {
		if err != nil {
			return err
		}
		q.print(j.id(), j.ad)
	}
	q.finish()
	return nil
}

func (q *queueQuery) list(req *roostv1.ListJobsRequest) iter.Seq2[job, error] {
	req.Scope, req.Owner = roostv1.JobScope_JOB_SCOPE_QUEUE, q.own
	return func(yield func(job, error) bool) {
		left := q.limit
		if left == 0 {
			return
		}
		for j, err := range q.jobs(&q.selection, req) {
			if err == nil && q.only != 0 && j.status() != q.only {
				continue
			}
			if err == nil && left > 0 {
				j.Count = uint32(min(j.count(), left))
				left -= j.count()
			}
			if !yield(j, err) || left == 0 {
				return
			}
		}
	}
}

func (q *queueQuery) printView() error {
	// Nothing is printed for a pool that cannot answer: a banner alone would pass for an empty queue.
	everyone, own := totals{}, totals{}
	for j, err := range q.jobs(&selection{}, &roostv1.ListJobsRequest{Scope: roostv1.JobScope_JOB_SCOPE_QUEUE, Fold: true}) {
		if err != nil {
			return err
		}
		if everyone.add(j); j.Owner == q.own {
			own.add(j)
		}
	}
	fmt.Fprint(q.out, "\n\n")
	q.sayf("-- Schedd: %s : <roost> @ %s", hostname(), q.now.Format("01/02/06 15:04:05"))
	if q.analyze {
		return q.printAnalysis()
	}

	var add func(job)
	finish, req := func() { q.sayf("") }, &roostv1.ListJobsRequest{}
	switch {
	case q.totalsOnly:
		add, finish, req.Fold = func(job) {}, func() {}, true
	case q.batch && !q.noBatch || !q.noBatch && !q.cpuTime && !q.currentRun && q.only == 0:
		table := &batches{}
		add, finish, req.Fold = table.add, func() { table.print(q.fitter()); q.sayf("") }, true
	default:
		add = q.startRows()
	}
	shown := totals{}
	for j, err := range q.list(req) {
		if err != nil {
			return err
		}
		shown.add(j)
		add(j)
	}
	if (q.only == ads.StatusRunning || q.only == ads.StatusIdle) && !req.Fold && !q.batch {
		return nil
	}
	finish()
	q.sayf("Total for query: %v ", shown)
	if q.own != "" {
		q.sayf("Total for %s: %v ", q.own, own)
	}
	q.sayf("Total for all users: %v", everyone)
	q.sayf("")
	return nil
}

// totals counts jobs by JobStatus.
type totals map[int64]int

func (t totals) add(j job) { t[j.status()] += j.count() }

func (t totals) sum() (n int) {
	for _, count := range t {
		n += count
	}
	return n
}

func (t totals) String() string {
	return fmt.Sprintf("%d jobs; %d completed, %d removed, %d idle, %d running, %d held, 0 suspended",
		t.sum(), t[ads.StatusCompleted], t[ads.StatusRemoved], t[ads.StatusIdle], t[ads.StatusRunning], t[ads.StatusHeld])
}
