package grid

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/xml"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/roost-sched/roost/internal/limits"
	"github.com/roost-sched/roost/internal/units"
	"github.com/roost-sched/roost/schedd/internal/grid/bearer"
)

const (
	// listBytes bounds a request that lists jobs.
	listBytes = 4 << 20
	// freshPatience is how long a question waits for the pool before it gets the last states known.
	freshPatience = 5 * time.Second
)

func jobList() *node { return tag("jobs").listing("job") }

func item(code int, id string) *node {
	return tag("job", leaf("status-code", code), leaf("reason", http.StatusText(code)), leaf("id", id))
}

func (s *Service) refusedItem(err error) *node {
	refused := s.explain(err)
	return tag("job", leaf("status-code", refused.code), leaf("reason", refused.text))
}

// freshen brings jobs' states up to date, as far as the pool answers.
func (s *Service) freshen(c *call, jobs []*job) {
	ctx, cancel := context.WithTimeout(c.Context(), freshPatience)
	defer cancel()
	_ = s.refresh(ctx, jobs)
}

func (s *Service) listJobs(c *call) error {
	jobs, wanted := s.jobsOf(c.owner), c.URL.Query().Get("state")
	if wanted != "" {
		s.freshen(c, jobs)
	}
	list := jobList()
	for _, j := range jobs {
		if wanted == "" || slices.Contains(strings.Split(wanted, ","), string(j.state())) {
			list.add(tag("job", leaf("id", j.id)))
		}
	}
	return c.reply(http.StatusOK, list)
}

// action is something that a client asks about a list of jobs.
type action struct {
	scope bearer.Scope
	// Either ask adds to a job's item, or do changes the job, whose lock it is given.
	ask func(*call, *job) []*node
	do  func(*Service, *call, *job) error
}

var actions = map[string]action{
	"status":      {scope: bearer.Read, ask: func(_ *call, j *job) []*node { return []*node{leaf("state", j.state())} }},
	"info":        {scope: bearer.Read, ask: func(c *call, j *job) []*node { return []*node{tag("info_document", describeJob(c, j))} }},
	"delegations": {scope: bearer.Read, ask: func(*call, *job) []*node { return nil }},
	"kill":        {scope: bearer.Cancel, do: func(s *Service, _ *call, j *job) error { return s.stop(j, false) }},
	"clean":       {scope: bearer.Cancel, do: func(s *Service, _ *call, j *job) error { return s.stop(j, true) }},
	"restart":     {scope: bearer.Modify, do: (*Service).restart},
}

// act serves every POST to the list of jobs. Clients take any status but 201 for a failure.
func (s *Service) act(c *call) error {
	name := c.URL.Query().Get("action")
	a, known := actions[name]
	if name == "new" {
		a.scope = bearer.Create
	} else if !known {
		return refuse(http.StatusBadRequest, "%.40q is not an action: use new, status, info, kill, clean, restart or delegations", name)
	}
	if err := c.needs(a.scope); err != nil {
		return err
	} else if name == "new" {
		return s.newJobs(c)
	}
	ids, err := c.listed()
	if err != nil {
		return err
	}
	jobs := make([]*job, len(ids))
	for i, id := range ids {
		jobs[i] = s.find(c.owner, id)
	}
	if a.ask != nil {
		s.freshen(c, slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return j == nil }))
	}
	list := jobList()
	for i, j := range jobs {
		switch {
		case j == nil && name == "status":
			list.add(s.refusedItem(errNoJob).add(leaf("id", ids[i]), leaf("state", "None")))
		case j == nil:
			list.add(s.refusedItem(errNoJob).add(leaf("id", ids[i])))
		case a.ask != nil:
			list.add(item(http.StatusOK, j.id).add(a.ask(c, j)...))
		default:
			list.add(s.perform(c, a, j))
		}
	}
	return c.reply(http.StatusCreated, list)
}

func (s *Service) perform(c *call, a action, j *job) *node {
	j.mu.Lock()
	defer j.mu.Unlock()
	err := errNoJob
	if !j.erased {
		err = a.do(s, c, j)
	}
	if err != nil {
		return s.refusedItem(err).add(leaf("id", j.id))
	}
	s.wake(j)
	return item(http.StatusAccepted, j.id)
}

// listed returns the ids in a request. Its form is told from itself, since clients mislabel it.
func (c *call) listed() (ids []string, err error) {
	data, err := c.body(listBytes)
	if err != nil {
		return nil, err
	}
	type entry struct {
		ID string `json:"id" xml:"id"`
	}
	var list struct {
		Job []entry `json:"job" xml:"job"`
	}
	switch data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))); {
	case len(data) == 0:
	case data[0] == '<':
		err = xml.Unmarshal(data, &list)
	default:
		var one struct{ Job *entry } // as ARC's own server writes a list of one
		if json.Unmarshal(data, &one) == nil && one.Job != nil {
			list.Job = []entry{*one.Job}
		} else {
			err = json.Unmarshal(data, &list)
		}
	}
	if err != nil {
		return nil, refuse(http.StatusBadRequest, `the request is neither <jobs><job><id>ID</id></job></jobs> nor {"job":[{"id":"ID"}]}`)
	}
	// HTCondor asks about all of a subject's jobs at once.
	if most := max(limits.ListItems, c.policy.Grid.JobsPerSubject); len(list.Job) > most {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the request names more than the limit of %s", units.Count(most, "job"))
	}
	for _, e := range list.Job {
		ids = append(ids, strings.TrimSpace(e.ID))
	}
	return ids, nil
}

// stop has a job ended, if it has not. To clean one also does that, since HTCondor does not wait.
func (s *Service) stop(j *job, clean bool) error {
	if r := j.record(); !clean && (r.Outcome != nil || r.Stop != nil) {
		return nil
	}
	return s.change(j, func(r *record) {
		r.Cleaned = r.Cleaned || clean
		if r.Outcome == nil && r.Stop == nil {
			r.Stop = &outcome{State: killed, Error: "its client killed it"}
		}
	})
}

// restart runs a job again, in the sandbox as it is.
func (s *Service) restart(c *call, j *job) error {
	switch r := j.record(); {
	case r.Cleaned:
		return errNoJob
	case r.Outcome == nil || r.Outcome.State == finished:
		return refuse(http.StatusConflict, "the job is %s, and only one that has failed or was killed can be restarted", j.state())
	case !slices.Contains(c.mapping.Accounts, r.Account):
		return refuse(http.StatusForbidden, "the token no longer maps to the account that the job ran as")
	}
	// Running a job is creating one, whatever the token that made it was allowed.
	if err := c.needs(bearer.Create); err != nil {
		return err
	}
	return s.change(j, func(r *record) {
		r.Restarts++
		r.Workspace, r.BegunAt, r.OfferedAt = c.mapping.Workspace, time.Now(), time.Time{}
		r.Earlier, r.Cluster, r.Stop, r.Outcome = max(r.Earlier, r.Cluster), 0, nil, nil
		r.note("restarted")
	})
}

// diagnose serves the service's own files about a job. ARC 7 asks for many that do not exist here.
func (s *Service) diagnose(c *call) error {
	j, err := s.job(c)
	if err != nil {
		return err
	}
	r := j.record()
	var text []byte
	switch name := c.PathValue("name"); {
	case name == "errors":
		text = []byte(r.logText())
	case name == "status":
		text = []byte(j.state() + "\n")
	case name == "failed" && r.Outcome != nil && r.Outcome.Error != "":
		text = []byte(r.Outcome.Error + "\n")
	case name == "description":
		if text, err = s.store.description(j.id); err != nil {
			return err
		}
	default:
		return refuse(http.StatusNotFound, "there is no such file")
	}
	return c.send(http.StatusOK, plainText, text)
}
