package condor

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/cmd/roost/internal/text"
	"github.com/roost-sched/roost/internal/ads"
	"github.com/roost-sched/roost/internal/ids"
)

// startRows prints the heading of a view with a line for each job, and returns what prints a line.
func (q *queueQuery) startRows() func(job) {
	say, timeTitle := q.fitter(), "RUN_TIME"
	if q.cpuTime {
		timeTitle = "CPU_TIME"
	}
	start := func(j job) string { return fmt.Sprintf("%s %-14s", idCell(j.id()), j.Owner) }
	timed := func(j job) string { return start(j) + " " + date(j.number("QDate")) + " " + runTime(q.timeUsed(j)) }
	switch q.only {
	case ads.StatusHeld:
		say(" ID      OWNER          HELD_SINCE  HOLD_REASON")
		return func(j job) { say("%s %s %s", start(j), date(j.number("EnteredCurrentStatus")), j.text("HoldReason")) }
	case ads.StatusRunning:
		say(" ID      OWNER            SUBMITTED     %s HOST(S)", timeTitle)
		return func(j job) { say("%s %s", timed(j), j.text("RemoteHost")) }
	case ads.StatusIdle:
		say(" ID      OWNER          UNIVERSE  CPUS MEMORY STARTS LAST_HOST")
		return func(j job) {
			universe := "Vanilla"
			if j.Terms.GetNodes() > 1 {
				universe = "Parallel"
			}
			say("%s %-9s %4d %6d %6d %s", start(j), universe, j.number("RequestCpus"), j.number("RequestMemory"),
				j.number("NumJobStarts"), plain(j.Attr("LastRemoteHost")))
		}
	}
	say(" ID      OWNER            SUBMITTED     %s ST PRI SIZE CMD", timeTitle)
	return func(j job) {
		command := slices.Clone(j.Launch.GetCommand())
		if len(command) > 0 {
			command[0] = filepath.Base(command[0])
		}
		say("%s %-2s %-3d %4.1f %s", timed(j), j.letter(), j.number("JobPrio"), float64(j.number("ResidentSetSize"))/1024, j.label(command))
	}
}

// timeUsed returns the seconds that a view shows for a job.
func (q *queueQuery) timeUsed(j job) (seconds int64) {
	if q.cpuTime {
		return j.number("RemoteUserCpu")
	}
	if j.StartedAt != nil && j.EndedAt == nil && j.status() == ads.StatusRunning {
		seconds = q.now.Unix() - j.StartedAt.Seconds
	}
	if !q.currentRun {
		seconds += j.number("RemoteWallClockTime")
	}
	return seconds
}

func (j job) letter() string {
	return map[int64]string{ads.StatusIdle: "I", ads.StatusRunning: "R", ads.StatusRemoved: "X", ads.StatusCompleted: "C", ads.StatusHeld: "H"}[j.status()]
}

// label writes a job's command, or stands in for one that is not the caller's to see.
func (j job) label(command []string) string {
	return cmp.Or(strings.Join(command, " "), j.Terms.GetName(), "-")
}

// batches is condor_q's default view. A batch is an owner's jobs of one name, or else one submission.
type batches struct {
	list  []*batch
	byKey map[batchKey]*batch
}

type batchKey struct {
	owner, name string
	// cluster is 0 where there is a name.
	cluster uint64
}

type batch struct {
	batchKey
	totals
	first job
	// The last job is lastProc of lastCluster, and size is that of all the submissions up to it.
	lastCluster uint64
	lastProc    uint32
	size        int
}

func (t *batches) add(j job) {
	key := batchKey{owner: j.Owner, name: j.Terms.GetName()}
	if key.name == "" {
		key.cluster = j.Cluster
	}
	b := t.byKey[key]
	if b == nil {
		if t.byKey == nil {
			t.byKey = map[batchKey]*batch{}
		}
		b = &batch{batchKey: key, totals: totals{}, first: j}
		t.byKey[key], t.list = b, append(t.list, b)
	}
	if j.Cluster != b.lastCluster {
		b.size += int(j.SubmissionSize)
	}
	b.lastCluster, b.lastProc = j.Cluster, j.Proc+uint32(j.count())-1
	b.add(j)
}

func (b *batch) jobIDs() string {
	switch {
	case b.lastCluster != b.first.Cluster:
		return b.first.id() + " ... " + ids.Job(b.lastCluster, b.lastProc)
	case b.lastProc != b.first.Proc:
		return fmt.Sprint(b.first.id(), "-", b.lastProc)
	}
	return b.first.id()
}

// cells returns the batch's line. The jobs that are DONE are those that are not listed, or have ended.
func (b *batch) cells() []string {
	count := func(n int) string {
		if n == 0 {
			return "     _"
		}
		return fmt.Sprintf("%6d", n)
	}
	running, idle, held := b.totals[ads.StatusRunning], b.totals[ads.StatusIdle], b.totals[ads.StatusHeld]
	return []string{
		fmt.Sprintf("%-8s", text.Line(b.owner)), fmt.Sprintf("%-11s", cmp.Or(text.Line(b.name), "ID: "+strconv.FormatUint(b.cluster, 10))),
		date(b.first.number("QDate")), count(b.size - running - idle - held), count(running), count(idle), count(held), count(b.size), b.jobIDs(),
	}
}

func (t *batches) print(say func(string, ...any)) {
	if len(t.list) == 0 {
		say("OWNER BATCH_NAME      SUBMITTED   DONE   RUN    IDLE   HOLD  TOTAL JOB_IDS")
		return
	}
	const holdColumn = 6
	anyHeld := slices.ContainsFunc(t.list, func(b *batch) bool { return b.totals[ads.StatusHeld] > 0 })
	slices.SortStableFunc(t.list, func(a, b *batch) int { return cmp.Compare(a.owner, b.owner) })
	rows := [][]string{{"OWNER", "BATCH_NAME", "SUBMITTED", "DONE", "RUN ", "IDLE", "HOLD", "TOTAL", "JOB_IDS"}}
	for _, b := range t.list {
		rows = append(rows, b.cells())
	}
	align(rows, 2, 3, 4, 5, holdColumn, 7)
	for _, row := range rows {
		if !anyHeld {
			row = slices.Delete(row, holdColumn, holdColumn+1)
		}
		say("%s", strings.TrimRight(strings.Join(row, " "), " "))
	}
}
