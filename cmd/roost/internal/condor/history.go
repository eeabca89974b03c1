package condor

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roost-sched/roost/internal/ids"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// historyName stands for the pool's history where HTCondor has a file's path: condor_config_val gives
// it as HISTORY, and condor_history takes it back after -file.
const historyName = "roost:history"

// historyQuery is condor_history's flags.
type historyQuery struct {
	*output
	selection
	forwards       bool
	completedSince int
	// since is true of the job at which the listing ends.
	since constraints
}

func (h *historyQuery) syntax() syntax {
	return syntax{
		operands: selectionOperands,
		flags: slices.Concat([]flag{
			h.constraintFlag(),
			action("b|ackwards", "the job that ended last comes first (the default)", func() { h.forwards = false }),
			toggle("forw|ards", "the job that ended first comes first", &h.forwards),
			valued("m|atch", "N", "the same as -limit", storeNumber(&h.limit, -1)),
			valued("si|nce", "ID|EXPR", "only jobs that ended after the last such job", h.setSince),
			valued("comp|letedsince", "TIME", "only jobs that ended at or after this Unix time", storeNumber(&h.completedSince, 0)),
			valued("fi|le", "FILE", "the history that condor_config_val names, and no other", func(name string) error {
				if name != historyName {
					return fmt.Errorf("only the pool's own history can be read, whose name is %s", historyName)
				}
				return nil
			}),
			action("loc|al", "the pool's own history, as always", func() {}),
		}, h.outputFlags(), h.poolFlags()),
		lacking: map[string]string{
			"search userlog startd epochs directory": "only the pool's own history can be read",
			"scanlimit":                              "use -limit or -completedsince",
			"print-format":                           "use -af or -format",
			"debug":                                  "there is nothing more to show",
		},
	}
}

func (h *historyQuery) setSince(s string) error {
	if ref, err := ids.ParseJob(s); err == nil {
		if s = fmt.Sprint("ClusterId == ", ref.Cluster); ref.Proc != nil {
			s += fmt.Sprint(" && ProcId == ", *ref.Proc)
		}
	}
	e, err := parseExpr(s)
	h.since = constraints{e}
	return err
}

func history(c *call, args []string) error {
	// -f is short for -format, but blahp means -file by it.
	if i := slices.Index(args, historyName); i > 0 && args[i-1] == "-f" {
		args = slices.Replace(slices.Clone(args), i-1, i, "-file")
	}
	h := &historyQuery{output: newOutput(c)}
	h.alwaysOpen = true
	operands, err := c.parse(args, h.syntax())
	if err != nil {
		return err
	}
	if err := errors.Join(h.name(operands...), h.check()); err != nil {
		return err
	}
	if err := c.connect(); err != nil {
		return err
	}
	jobs, err := h.gather()
	if err != nil {
		return err
	}
	if !h.custom() {
		h.printView(jobs)
		return nil
	}
	for _, listed := range jobs {
		j := c.newJob(listed)
		h.print(j.id(), j.ad)
	}
	h.finish()
	return nil
}

func byEnd(a, b *roostv1.Job) int {
	return cmp.Or(a.EndedAt.AsTime().Compare(b.EndedAt.AsTime()), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Proc, b.Proc))
}

// gather returns the jobs to print, in order. The pool lists them by id, so all must be seen first.
func (h *historyQuery) gather() (jobs []*roostv1.Job, err error) {
	last, err := h.lastExcluded()
	if err != nil {
		return nil, err
	}
	req := &roostv1.ListJobsRequest{Scope: roostv1.JobScope_JOB_SCOPE_HISTORY, Detail: h.custom()}
	if h.completedSince > 0 {
		req.Since = timestamppb.New(time.Unix(int64(h.completedSince), 0))
	}
	settle := func() {
		if slices.SortFunc(jobs, byEnd); !h.forwards {
			slices.Reverse(jobs)
		}
		if h.limit >= 0 {
			jobs = jobs[:min(len(jobs), h.limit)]
		}
	}
	for j, err := range h.jobs(&h.selection, req) {
		if err != nil {
			return nil, err
		}
		if last != nil && byEnd(j.Job, last) <= 0 {
			continue
		}
		if jobs = append(jobs, j.Job); h.limit >= 0 && len(jobs)/2 > h.limit {
			settle() // so that memory follows the limit, and not the history
		}
	}
	settle()
	return jobs, nil
}

// lastExcluded returns the latest job that -since names, or nil.
func (h *historyQuery) lastExcluded() (last *roostv1.Job, err error) {
	if h.since == nil {
		return nil, nil
	}
	for j, err := range h.jobs(&selection{constraints: h.since}, &roostv1.ListJobsRequest{Scope: roostv1.JobScope_JOB_SCOPE_HISTORY}) {
		if err != nil {
			return nil, err
		}
		if last == nil || byEnd(j.Job, last) > 0 {
			last = j.Job
		}
	}
	return last, nil
}

func (h *historyQuery) printView(jobs []*roostv1.Job) {
	say := h.fitter()
	say(" ID     OWNER          SUBMITTED   RUN_TIME     ST COMPLETED   CMD")
	for _, listed := range jobs {
		j := h.newJob(listed)
		var ran, completed string
		if j.Attempts > 0 {
			ran = runTime(j.number("RemoteWallClockTime"))
		}
		if at := j.number("CompletionDate"); at > 0 {
			completed = date(at)
		}
		say("%-7s %-14s %s %12s %-2s %11s %s", j.id(), j.Owner, date(j.number("QDate")), ran, j.letter(), completed, j.label(j.Launch.GetCommand()))
	}
}
