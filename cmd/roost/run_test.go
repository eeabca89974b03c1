package main

import (
	"io"
	"strings"
	"syscall"
	"testing"
	"time"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func TestStatusOfAJobThatDidNotComplete(t *testing.T) {
	for want, job := range map[exitStatus]*roostv1.Job{
		3:   {ExitCode: new(int32(3)), Signal: 15},
		137: {ExitCode: new(int32(137)), Signal: 9},
		143: {ExitCode: new(int32(0)), Signal: 15},
		1:   {ExitCode: new(int32(0))},
		125: {},
	} {
		if got := statusOf(job); got != want {
			t.Errorf("%v gave %d, want %d", job, got, want)
		}
	}
}

func poolWithAFailingJob(t *testing.T) *cannedPool {
	job := &roostv1.Job{Cluster: 12, State: roostv1.JobState_JOB_STATE_FAILED, ExitCode: new(int32(3)), Reason: "exited with 3"}
	return newCannedPool(t,
		&roostv1.SubmitResponse{Cluster: 12, Count: 1},
		&roostv1.ExplainJobResponse{State: roostv1.JobState_JOB_STATE_IDLE, Starting: true},
		&roostv1.ReadOutputResponse{Stdout: []byte("\x1b[1m\xff"), Stderr: []byte("oops\n")},
		&roostv1.WaitJobsResponse{Failed: 1, FirstUnsuccessful: job},
		&roostv1.ListJobsResponse{Jobs: []*roostv1.Job{job}},
		&roostv1.ControlJobsResponse{Count: 1})
}

func TestRunPassesOnOutputAndStatus(t *testing.T) {
	poolWithAFailingJob(t)
	expect(t, "run true", outcome{3, "\x1b[1m\xff", "oops\nroost: job 12.0 failed: exited with 3\n"})
	if got := roost(t.Context(), "run --json true"); got.status != 3 || !strings.HasPrefix(got.stdout, "[\n{\"id\":\"12.0\"") {
		t.Errorf("got %v", got)
	}
}

type closedPipe struct{}

func (closedPipe) Write([]byte) (int, error) { return 0, syscall.EPIPE }

func TestAClosedPipeRemovesTheJob(t *testing.T) {
	pool := poolWithAFailingJob(t)
	status := execute(t.Context(), []string{"run", "true"}, nil, closedPipe{}, io.Discard)
	req := lastRequest[*roostv1.ControlJobsRequest](pool)
	if status != 141 || req.GetAction() != roostv1.JobAction_JOB_ACTION_REMOVE || formatJobs(req.GetJobs()) != "12" {
		t.Errorf("got status %d after %v", status, req)
	}
}

func TestASignalRemovesTheJobEvenIfItsOutputIsStuck(t *testing.T) {
	pool := newCannedPool(t, &roostv1.SubmitResponse{Cluster: 12, Count: 1}, &roostv1.ControlJobsResponse{Count: 1}, &roostv1.WaitJobsResponse{})
	ended := make(chan outcome)
	go func() { ended <- roost(t.Context(), "run --quiet true") }()
	for lastRequest[*roostv1.ReadOutputRequest](pool) == nil {
		select {
		case got := <-ended:
			t.Fatalf("run ended early with %v", got)
		case <-time.After(time.Millisecond):
		}
	}
	if err := syscall.Kill(syscall.Getpid(), syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if got := <-ended; got.status != 143 || formatJobs(lastRequest[*roostv1.ControlJobsRequest](pool).GetJobs()) != "12" {
		t.Errorf("got %v after the calls %s", got, pool.called())
	}
}

func TestWaitTimesOut(t *testing.T) {
	newCannedPool(t)
	expect(t, "wait --timeout 0.05s 12", outcome{status: 1, stderr: "roost: timed out after 50ms waiting for 12 to end\n"})
}
