package cluster

import (
	"errors"
	"io"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/internal/joblog"
	"github.com/roost-sched/roost/test/internal/pool"
)

func TestLogsTriggersAndKeptJobsOutliveTheLeader(t *testing.T) {
	t.Parallel()
	const jobs = 12
	all := three(t, pool.Options{})
	first := all["node1"]
	first.Run("submit", first.WriteFile("job.sub", `
executable = /bin/true
log = job.log
on_exit_hold = NumJobCompletions == 1
periodic_release = true
leave_in_queue = true
queue 12
`))
	// The member that writes the log dies with the leadership, amid the jobs' first exits.
	first.End(first.Pid(), syscall.SIGKILL)
	first.Up()
	first.Run("wait", "1")

	var events map[uint32][]int
	pool.Eventually(t, "every job's end in the log", func() bool {
		events = map[uint32][]int{}
		ended := 0
		for r := joblog.NewReader(strings.NewReader(first.ReadFile("job.log"))); ; {
			e, err := r.Next()
			if errors.Is(err, io.EOF) {
				return ended >= jobs
			} else if err != nil {
				t.Fatal(err)
			}
			if events[e.Proc] = append(events[e.Proc], e.Number); e.Number == joblog.Terminated {
				ended++
			}
		}
	})
	for proc, got := range events {
		// A start that the failover kept from its node is told as an eviction.
		for i := slices.Index(got, joblog.Evicted); i > 0; i = slices.Index(got, joblog.Evicted) {
			got = slices.Delete(got, i-1, i+1)
		}
		if !slices.Equal(got, []int{joblog.Submitted, joblog.Executing, joblog.Held, joblog.Released, joblog.Executing, joblog.Terminated}) {
			t.Errorf("job 1.%d has the events %v", proc, got)
		}
	}
	if kept := all["node2"].Jobs("q"); len(kept) != jobs {
		t.Errorf("the queue has %+v", kept)
	}
}
