package negotiator

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roost-sched/roost/negotiator/decide"
	"github.com/roost-sched/roost/negotiator/state"
	joblogv1 "github.com/roost-sched/roost/proto/roost/joblog/v1"
	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// longRequirement is true, and takes about 50 KB.
var longRequirement = "true" + strings.Repeat(` || Machine == "somewhere else"`, 1600)

func requiring(count uint32, requirement string) *roostv1.SubmitRequest {
	req := submission(count, true)
	req.Specs[0].Terms = &roostv1.Terms{Requirements: requirement}
	return req
}

// seenBy returns a user's listing of all jobs, in the messages that it comes in.
func (r *rig) seenBy(user string) (replies []*roostv1.ListJobsResponse) {
	stream, err := r.ListJobs(as(r.ctx, user), &roostv1.ListJobsRequest{})
	check(r.t, err)
	for reply, err := stream.Recv(); err == nil; reply, err = stream.Recv() {
		replies = append(replies, reply)
	}
	return replies
}

func TestLongExpressionsAreListedInSmallMessages(t *testing.T) {
	r := newRig(t)
	r.connect("a", "starter")
	r.submit("user1", requiring(100, longRequirement))
	listed := 0
	for _, reply := range r.seenBy("user2") {
		if listed += len(reply.Jobs); proto.Size(reply) > 2*bytesPerMessage {
			t.Errorf("a message takes %d bytes", proto.Size(reply))
		}
	}
	if listed != 100 {
		t.Errorf("%d jobs are listed", listed)
	}
}

func TestExpressionsThatAnArrayMultipliesAreRefused(t *testing.T) {
	r := newRig(t)
	r.connect("a", "starter")
	for want, req := range map[string]*roostv1.SubmitRequest{
		"64 MiB together":      requiring(10_000, `Cpus > ProcId || Name == "`+strings.Repeat("x", 50_000)+`"`),
		"10,000 different":     requiring(10_001, "Cpus > ProcId"),
		"counted for each job": requiring(1_000_000, longRequirement),
	} {
		if _, err := r.Submit(as(r.ctx, "user1"), req); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want a refusal with %q, got %v", want, err)
		}
	}
}

func TestExpressionsShowOthersNothingOfALaunch(t *testing.T) {
	const secret = "s3cret"
	r := newRig(t)
	node := r.connect("a", "starter")
	for _, triggers := range []*roostv1.Triggers{
		{OnExitHold: "true", OnExitHoldReason: "Arguments"},
		{PeriodicHold: "JobStatus == 2", PeriodicHoldReason: "Key"},
	} {
		req := submission(1, false)
		req.Specs[0].Terms = &roostv1.Terms{Requirements: "Arguments == Key", Triggers: triggers}
		req.Specs[0].Launch = &roostv1.Launch{Command: []string{"train", secret}, Dir: "/", Attributes: map[string]string{"Key": `"` + secret + `"`}}
		id := fmt.Sprint(r.submit("user1", req))
		attempt := node.started().Id
		if triggers.PeriodicHold != "" {
			r.eventually("it is stopping", func() bool { return r.list(id)[0].StoppingFor != 0 })
			expect(node, (*nodev1.ConnectResponse).GetSetStop)
		}
		node.exit(attempt, 1)
		r.eventually("it is held", func() bool { return r.list(id)[0].State == roostv1.JobState_JOB_STATE_HELD })
	}
	for _, job := range r.seenBy("user1")[0].Jobs {
		if job.Reason != secret {
			t.Errorf("its owner sees the reason %q", job.Reason)
		}
	}
	public := fmt.Sprint(r.seenBy("user2"))
	r.n.read(func(s *state.State) { public += fmt.Sprint(s.Export().Events) })
	if strings.Contains(public, secret) || !strings.Contains(public, "on_exit_hold is true") {
		t.Errorf("others see %s", public)
	}
}

func TestJobsThatDifferInNothingThatIsReadShareAVerdict(t *testing.T) {
	r := newRig(t)
	r.connect("a", "starter")
	req := &roostv1.SubmitRequest{}
	for i, group := range []string{"1", "1", "1", "2", "2"} {
		req.Specs = append(req.Specs, &roostv1.JobSpec{
			Hold: true, Terms: &roostv1.Terms{Triggers: &roostv1.Triggers{PeriodicRemove: "Group == 1"}},
			Launch: &roostv1.Launch{Command: []string{"train", fmt.Sprint(i)}, Dir: "/", Attributes: map[string]string{"Group": group, "Seed": fmt.Sprint(i)}},
		})
	}
	r.submit("user1", req)
	r.eventually("a review", func() bool { return r.list("1.2")[0].State == roostv1.JobState_JOB_STATE_REMOVED })
	jobs, err := r.tryList(&roostv1.ListJobsRequest{Fold: true})
	if err != nil || len(jobs) != 2 || jobs[0].Count != 3 || jobs[1].State != roostv1.JobState_JOB_STATE_HELD {
		t.Errorf("the jobs are %v (%v)", jobs, err)
	}
}

func TestAShortHistoryDropsNoEventThatIsYetToBeWritten(t *testing.T) {
	s := state.New()
	apply := func(e *logv1.Entry) {
		_, err := s.Apply(s.Index()+1, 0, e)
		check(t, err)
	}
	s.Policy().KeepHistory = time.Second
	apply(&logv1.Entry{JobLog: []*joblogv1.Event{{Cluster: 1, Count: 1, Origin: "a", Owner: "user1", At: int64(now())}}})
	for _, c := range []struct {
		after time.Duration
		waits int
	}{{time.Hour, 1}, {15 * 24 * time.Hour, 0}} {
		d := decide.New(s, now().Add(c.after))
		d.Prune(0)
		if apply(d.Entry()); len(s.Unwritten("a")) != c.waits {
			t.Errorf("after %v these wait: %v", c.after, s.Unwritten("a"))
		}
	}
}

func TestTriggersFireWhileThePlannerIsBusy(t *testing.T) {
	r := newRig(t)
	r.connect("a", "starter")
	// Each of these is held as it would start, a node's worth in each step.
	const count = 100_000
	busy := submission(count, false)
	busy.Specs[0].Launch.Command, busy.Specs[0].Launch.ExpandNode = []string{"$$(Nothing)"}, true
	r.submit("user1", busy)
	r.eventually("the planner is busy", func() bool { return r.list("1.0")[0].State == roostv1.JobState_JOB_STATE_HELD })
	req := submission(1, true)
	req.Specs[0].Terms.Triggers = &roostv1.Triggers{PeriodicRemove: "true"}
	r.submit("user1", req)
	r.eventually("a review", func() bool { return r.list("2")[0].State == roostv1.JobState_JOB_STATE_REMOVED })
	if last := r.list(fmt.Sprint("1.", count-1))[0]; last.State != roostv1.JobState_JOB_STATE_IDLE {
		t.Errorf("the review waited until the last job was %v", last.State)
	}
	r.remove("1")
}
