package negotiator

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/roost-sched/roost/internal/limits"
	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// oneRunning returns a pool whose node has been told to start job 1.0.
func oneRunning(t *testing.T) (*rig, *scriptedNode, *nodev1.Attempt) {
	r := newRig(t)
	node := r.connect("a", "starter")
	r.submit("user1", submission(1, false))
	return r, node, node.started()
}

func TestAStartThatNeverArrivedIsNotAnAttempt(t *testing.T) {
	r, _, first := oneRunning(t)
	if again := r.connect("a", "starter").started(); again.Number != 1 || again.Id <= first.Id {
		t.Errorf("after %v comes %v, want number 1 again under a new id", first, again)
	}
}

func TestTheHelloOfAnAbandonedConnectionEndsNothing(t *testing.T) {
	r, node, attempt := oneRunning(t)
	for _, starter := range []string{"starter", "an earlier starter"} {
		late := r.greet("a", starter)
		expect(late, (*nodev1.ConnectResponse).GetConfirm)
		late.hangUp()
	}
	node.exit(attempt.Id, 0)
	if job := r.list("1.0")[0]; job.State != roostv1.JobState_JOB_STATE_COMPLETED || job.Attempts != 1 {
		t.Errorf("the job is %v", job)
	}
}

func TestAnAttemptLostWithItsStarterRunsAgain(t *testing.T) {
	r, _, _ := oneRunning(t)
	if again := r.connect("a", "another starter").started(); again.Number != 2 {
		t.Errorf("the next attempt is %v", again)
	}
}

func TestAnAttemptOutlivesACrashAndEndsOnce(t *testing.T) {
	r, _, attempt := oneRunning(t)
	r.restart(false)
	node := r.connect("a", "starter", attempt.Id)
	if order := expect(node, (*nodev1.ConnectResponse).GetSetStop); order.Stop != nil {
		t.Errorf("a job with no limit is told %v", order)
	}
	node.exit(attempt.Id, 3)
	node.exit(attempt.Id, 0)
	if job := r.list("1.0")[0]; job.State != roostv1.JobState_JOB_STATE_FAILED || job.GetExitCode() != 3 || job.Attempts != 1 {
		t.Errorf("after a result and its repeat the job is %v", job)
	}
}

func TestAnUnknownAttemptIsKilledAndForgotten(t *testing.T) {
	r := newRig(t)
	node := r.connect("a", "starter", 99)
	if order := expect(node, (*nodev1.ConnectResponse).GetSetStop); order.Attempt != 99 || order.Stop == nil || order.Stop.KillIn.AsDuration() != 0 {
		t.Errorf("the node is told %v", order)
	}
	node.exit(99, 0)
}

func TestANodeCannotEndAnothersAttempt(t *testing.T) {
	r, _, attempt := oneRunning(t)
	r.connect("b", "other").exit(attempt.Id, 0)
	if job := r.list("1.0")[0]; job.State != roostv1.JobState_JOB_STATE_RUNNING {
		t.Errorf("the job is %v", job)
	}
}

func TestARemovalWhileTheNodeWasAwayReachesIt(t *testing.T) {
	r, node, attempt := oneRunning(t)
	node.hangUp()
	r.remove("1")
	if order := expect(r.connect("a", "starter", attempt.Id), (*nodev1.ConnectResponse).GetSetStop); order.Stop == nil || order.Stop.SignalIn.AsDuration() != 0 {
		t.Errorf("the node is told %v", order)
	}
}

func TestANodeCannotFillTheLog(t *testing.T) {
	r, node, attempt := oneRunning(t)
	flood := strings.Repeat("é", limits.MachineBytes)
	stream, err := nodev1.NewNodeServiceClient(r.conn).Connect(r.ctx)
	check(t, err)
	hello := &nodev1.Hello{Machine: &roostv1.Machine{Name: "b", Notes: []string{flood}}, StarterId: "other"}
	check(t, stream.Send(&nodev1.ConnectRequest{Message: &nodev1.ConnectRequest_Hello{Hello: hello}}))
	if _, err := stream.Recv(); status.Code(err) != codes.InvalidArgument {
		t.Errorf("a description of 2 MiB gets %v", err)
	}

	check(t, node.stream.Send(&nodev1.ConnectRequest{Message: &nodev1.ConnectRequest_Warning{Warning: &nodev1.Warning{Attempt: attempt.Id, Text: flood}}}))
	result := &nodev1.Result{Attempt: attempt.Id, Outcome: nodev1.Outcome_OUTCOME_BAD_LAUNCH, Cause: flood, Detail: flood}
	check(t, node.stream.Send(&nodev1.ConnectRequest{Message: &nodev1.ConnectRequest_Result{Result: result}}))
	expect(node, (*nodev1.ConnectResponse).GetAck)
	if reason := r.list("1.0")[0].Reason; len(reason) > 10<<10 || !strings.HasSuffix(reason, "é…") {
		t.Errorf("the reason has %d bytes", len(reason))
	}
	for _, e := range r.n.state.Events() {
		if len(e.Text) > 2<<10 {
			t.Errorf("a %s event has %d bytes", e.Kind, len(e.Text))
		}
	}
}
