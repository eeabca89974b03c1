package condor

import (
	"strconv"
	"time"

	"github.com/roost-sched/roost/internal/ads"
	"github.com/roost-sched/roost/internal/classad"
	"github.com/roost-sched/roost/internal/ids"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// printAnalysis is condor_q -analyze. The reason is the negotiator's own, as `roost why` prints it.
// Jobs of a submission that are alike share one answer.
func (q *queueQuery) printAnalysis() error {
	var machines []ads.Listed
	if q.better {
		status, err := q.pool.GetStatus(q.ctx, &roostv1.GetStatusRequest{})
		if err != nil {
			return err
		}
		for _, node := range status.Nodes {
			// A job is matched against a node as a whole, whatever runs on it now.
			machines = append(machines, ads.Node(&roostv1.Node{Machine: node.Machine, State: node.State}))
		}
	}
	for j, err := range q.list(&roostv1.ListJobsRequest{Fold: true, Detail: q.better}) {
		if err != nil {
			return err
		}
		why, err := q.pool.ExplainJob(q.ctx, &roostv1.ExplainJobRequest{Job: ids.Ref(j.Cluster, j.Proc)})
		if err != nil {
			return err
		}
		state := map[int64]string{ads.StatusIdle: "idle", ads.StatusRunning: "running", ads.StatusRemoved: "removed", ads.StatusCompleted: "completed", ads.StatusHeld: "held"}
		q.sayf("")
		q.sayf("%03d.%03d:  Job is %s.", j.Cluster, j.Proc, state[j.status()])
		if j.count() > 1 {
			q.sayf("So are the like jobs up to %s.", ids.Job(j.Cluster, j.Proc+j.Count-1))
		}
		q.sayf("")
		q.sayf("%s", why.Reason)
		if why.ExpectedStart != nil {
			q.sayf("Expected start: %s", why.ExpectedStart.AsTime().Local().Format(time.UnixDate))
		}
		if q.better && j.Terms.GetRequirements() != "" && j.Launch != nil {
			q.printClauses(j, machines)
		}
	}
	q.sayf("")
	return nil
}

func (q *queueQuery) printClauses(j job, machines []ads.Listed) {
	q.sayf("")
	q.sayf("The Requirements expression for job %d.%03d reduces to these conditions:", j.Cluster, j.Proc)
	q.sayf("")
	q.sayf("         Slots")
	q.sayf("Step    Matched  Condition")
	q.sayf("-----  --------  ---------")
	for i, clause := range classad.Clauses(lookup(j.ad, "Requirements")) {
		matched, scope := 0, j.Env
		for _, scope.Target = range machines {
			if (constraints{clause}).hold(scope) {
				matched++
			}
		}
		q.sayf("%-5s  %8d  %s", "["+strconv.Itoa(i)+"]", matched, source(clause))
	}
}
