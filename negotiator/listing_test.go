package negotiator

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roost-sched/roost/internal/ids"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func TestListingFilters(t *testing.T) {
	const queue, past = roostv1.JobScope_JOB_SCOPE_QUEUE, roostv1.JobScope_JOB_SCOPE_HISTORY
	r := newRig(t)
	r.connect("a", "starter")
	r.submit("user1", submission(2, true))
	r.submit("user2", submission(4, true))
	r.submit("user1", submission(1, true))
	r.remove("1")
	between := timestamppb.Now()
	r.remove("2.1")
	removed := []roostv1.JobState{roostv1.JobState_JOB_STATE_REMOVED}
	for range 2 {
		for _, c := range []struct {
			req  *roostv1.ListJobsRequest
			want string
		}{
			{&roostv1.ListJobsRequest{}, "1.0 1.1 2.0 2.1 2.2 2.3 3.0"},
			{&roostv1.ListJobsRequest{Fold: true}, "1.0 2.0 2.1 2.2 3.0"},
			{&roostv1.ListJobsRequest{Scope: queue}, "2.0 2.2 2.3 3.0"},
			{&roostv1.ListJobsRequest{Scope: past}, "1.0 1.1 2.1"},
			{&roostv1.ListJobsRequest{Owner: "user1"}, "1.0 1.1 3.0"},
			{&roostv1.ListJobsRequest{Owner: "user2", States: removed}, "2.1"},
			{&roostv1.ListJobsRequest{Jobs: r.refs("3", "2.1", "1.1", "1", "2.1")}, "1.0 1.1 2.1 3.0"},
			{&roostv1.ListJobsRequest{Scope: queue, Jobs: r.refs("1", "2.1", "2.2", "9")}, "2.2"},
			{&roostv1.ListJobsRequest{Scope: past, LastSubmissions: 1}, "2.1"},
			{&roostv1.ListJobsRequest{Owner: "user1", LastSubmissions: 2}, "1.0 1.1 3.0"},
			{&roostv1.ListJobsRequest{Since: between}, "2.0 2.1 2.2 2.3 3.0"},
		} {
			jobs, err := r.tryList(c.req)
			var got []string
			for _, job := range jobs {
				got = append(got, ids.Job(job.Cluster, job.Proc))
			}
			if err != nil || strings.Join(got, " ") != c.want {
				t.Errorf("{%v} lists %v (%v), want %s", c.req, got, err, c.want)
			}
		}
		r.restart(true)
	}
	for _, name := range []string{"0", "4", "1.2", "2.4"} {
		if _, err := r.tryList(&roostv1.ListJobsRequest{Jobs: r.refs(name)}); status.Code(err) != codes.NotFound {
			t.Errorf("listing %s: %v", name, err)
		}
	}
}

func TestAListingHasEachJobOnceWhileJobsEnd(t *testing.T) {
	const count, runs = jobsPerMessage + 50, 100
	r := newRig(t)
	node := r.connect("a", "starter")
	r.submit("user1", submission(count, false))
	var reader errgroup.Group
	reader.Go(func() error {
		for {
			jobs, err := r.tryList(&roostv1.ListJobsRequest{})
			if err != nil {
				return err
			}
			for i, job := range jobs {
				if len(jobs) != count || job.Proc != uint32(i) {
					return fmt.Errorf("job %d of %d is %v", i, len(jobs), job)
				}
			}
			if jobs[runs-1].State == roostv1.JobState_JOB_STATE_COMPLETED {
				return nil
			}
		}
	})
	for range runs {
		node.exit(node.started().Id, 0)
	}
	check(t, reader.Wait())
}
