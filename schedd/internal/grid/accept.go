package grid

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/roost-sched/roost/internal/units"
	"github.com/roost-sched/roost/schedd/internal/grid/description"
	"github.com/roost-sched/roost/schedd/internal/grid/sandbox"
)

// newJobs answers for each job that a request describes. A refusal is an item too, since that is what
// clients show their users.
func (s *Service) newJobs(c *call) error {
	text, err := c.body(description.MaxBytes)
	if err != nil {
		return err
	}
	results, err := description.Parse(text)
	if err != nil {
		results = []description.Result{{Err: err}}
	}
	list := jobList()
	for _, result := range results {
		if j, err := s.accept(c, result); err != nil {
			list.add(s.refusedItem(err))
		} else {
			list.add(item(http.StatusCreated, j.id).add(leaf("state", j.state())))
			s.wake(j)
		}
	}
	return c.reply(http.StatusCreated, list)
}

// accept returns once the job is on disk.
func (s *Service) accept(c *call, result description.Result) (*job, error) {
	if result.Err != nil {
		return nil, refuse(http.StatusBadRequest, "%v", result.Err)
	}
	d, g, id := result.Job, &c.policy.Grid, rand.Text()
	r := &record{
		ID: id, Issuer: c.owner.issuer, Subject: c.owner.name, Workspace: c.mapping.Workspace,
		Sandbox: sandbox.Sandbox(filepath.Join(s.sandboxes, id)), AcceptedAt: time.Now(), BegunAt: time.Now(),
		Name: d.Name, Queue: cmp.Or(d.Queue, g.Queues[0].Name), Inputs: d.Inputs, LogDir: d.LogDir, Keep: d.Keep,
		Outputs: slices.DeleteFunc(slices.Concat(d.Outputs, []string{d.Stdout, d.Stderr, d.LogDir}), func(name string) bool { return name == "" }),
	}
	if _, err := translate(d, r, g); err != nil {
		return nil, refuse(http.StatusBadRequest, "%v", err)
	}
	if err := room(sandbox.Sandbox(s.sandboxes), 0); err != nil {
		return nil, err
	}
	r.note("accepted into the queue %s", r.Queue)
	if len(d.Ignored) > 0 {
		r.note("these have no effect at this site: %s", strings.Join(d.Ignored, ", "))
	}
	j := newJob(r)
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := s.enrol(c, j); err != nil {
		return nil, err
	}
	_, owner, err := s.account(r.Account, c.policy)
	if err != nil {
		s.Log.Warn("refused a grid job", "error", err)
		err = refuse(http.StatusForbidden, "%v", err)
	} else if err = s.store.create(r, result.Text); err == nil {
		err = r.Sandbox.Create(owner)
	}
	if err != nil {
		j.erased = true
		s.forget(j)
		_, _ = r.Sandbox.Remove(), s.store.remove(id) // neither is likely to be there
		return nil, err
	}
	j.arrived = map[string]int64{}
	s.Log.Info("accepted a grid job", "grid_job", id, "issuer", r.Issuer, "subject", r.Subject, "account", r.Account, "from", c.RemoteAddr)
	return j, nil
}

// enrol gives a job that nobody has seen yet its account, and its place among its subject's.
func (s *Service) enrol(c *call, j *job) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if most := c.policy.Grid.JobsPerSubject; len(s.jobs[c.owner]) >= most {
		return refuse(http.StatusTooManyRequests, "a subject may have %s at this site, ended ones included: clean some", units.Count(most, "job"))
	}
	r := j.record()
	if r.Account = s.lease(c.owner, c.mapping.Accounts); r.Account == "" {
		return refuse(http.StatusServiceUnavailable, "all of this site's accounts for such tokens are in use by other subjects")
	}
	s.add(j)
	return nil
}
