package condor

import (
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/roost-sched/roost/internal/ads"
	"github.com/roost-sched/roost/internal/classad"
	"github.com/roost-sched/roost/internal/ids"
	"github.com/roost-sched/roost/internal/limits"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// constraints must all be true.
type constraints []classad.Expr

func (cs *constraints) constraintFlag() flag {
	return valued("c|onstraint", "EXPR", "only where the expression is true; may be repeated", appendExpr((*[]classad.Expr)(cs)))
}

func (cs constraints) hold(scope classad.Env) bool {
	return !slices.ContainsFunc(cs, func(e classad.Expr) bool {
		is, _ := scope.Eval(e).AsBool()
		return !is
	})
}

// selection is the jobs that have any of its ids or owners, if it has some, and meet its constraints.
type selection struct {
	refs   []*roostv1.JobRef
	owners []string
	constraints
}

const selectionOperands = "[CLUSTER | CLUSTER.PROC | OWNER]..."

// name adds ids and owners.
func (s *selection) name(operands ...string) error {
	for _, operand := range operands {
		if operand == "" { // as from a script's unset variable: it must not come to mean every job
			return errors.New("an argument is empty, where a job's id or an owner should be")
		}
		if strings.Trim(operand[:1], "0123456789") != "" {
			owner, _, _ := strings.Cut(operand, "@")
			s.owners = append(s.owners, owner)
			continue
		}
		ref, err := ids.ParseJob(strings.TrimSuffix(operand, ".")) // as cut from "submitted to cluster 12."
		if err != nil {
			return err
		}
		s.refs = append(s.refs, ref)
	}
	return nil
}

func (s *selection) named() bool { return len(s.refs)+len(s.owners) > 0 }

// job is a job with its ad, or in a folded listing several alike.
type job struct {
	*roostv1.Job
	ad ads.Listed
	view
}

func (c *call) newJob(j *roostv1.Job) job {
	ad := ads.Job(j)
	return job{j, ad, view{c.scope(ad)}}
}

func (j job) id() string    { return ids.Job(j.Cluster, j.Proc) }
func (j job) status() int64 { return int64(ads.Status(j.Job)) }
func (j job) count() int    { return max(int(j.Count), 1) }

// jobs lists what both the request and the selection choose. The pool does as much of the choosing
// as it can. A constraint needs each job in full, so it undoes Fold.
func (c *call) jobs(s *selection, req *roostv1.ListJobsRequest) iter.Seq2[job, error] {
	var named map[string]bool // set if the choosing by name is left to do here
	switch {
	case len(s.owners) == 0 && len(s.refs) <= limits.ListItems:
		req.Jobs = s.refs
	case len(s.owners) == 1 && len(s.refs) == 0 && req.Owner == "" && s.owners[0] != "":
		req.Owner = s.owners[0]
	default:
		named = map[string]bool{}
		for _, ref := range s.refs {
			named[ids.FormatJob(ref)] = true
			req.Fold = req.Fold && ref.Proc == nil
		}
	}
	if len(s.constraints) > 0 {
		req.Fold, req.Detail = false, true
	}
	return func(yield func(job, error) bool) {
		for listed, err := range c.pool.Jobs(c.ctx, req) {
			if err != nil {
				yield(job{}, err)
				return
			}
			j := c.newJob(listed)
			if named != nil && !named[j.id()] && !named[ids.FormatJob(&roostv1.JobRef{Cluster: j.Cluster})] && !slices.Contains(s.owners, j.Owner) {
				continue
			}
			if s.hold(j.Env) && !yield(j, nil) {
				return
			}
		}
	}
}
