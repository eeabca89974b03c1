package grid

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/roost-sched/roost/internal/statedir"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
	"github.com/roost-sched/roost/schedd/internal/grid/description"
	"github.com/roost-sched/roost/schedd/internal/grid/sandbox"
)

// state is one of ARC's.
type state string

const (
	preparing  state = "PREPARING"
	submitting state = "SUBMITTING"
	queuing    state = "QUEUING"
	running    state = "RUNNING"
	held       state = "HELD"
	killing    state = "KILLING"
	finished   state = "FINISHED"
	failed     state = "FAILED"
	killed     state = "KILLED"
)

// record is all that is stored of a job but its description. It is replaced, never changed, and only
// fields may be added to it.
type record struct {
	ID         string          `json:"id"`
	Issuer     string          `json:"issuer"`
	Subject    string          `json:"subject"`
	Account    string          `json:"account"`
	Workspace  string          `json:"workspace,omitempty"`
	Sandbox    sandbox.Sandbox `json:"sandbox"`
	AcceptedAt time.Time       `json:"accepted_at"`

	// These are from its description. Outputs includes its stdout, stderr and log.
	Name    string              `json:"name,omitempty"`
	Queue   string              `json:"queue"`
	Inputs  []description.Input `json:"inputs,omitempty"`
	Outputs []string            `json:"outputs,omitempty"`
	LogDir  string              `json:"log_dir,omitempty"`
	Keep    time.Duration       `json:"keep,omitempty"`

	// Restarts counts the client's. The fields from BegunAt to Outcome are of the present run.
	Restarts int       `json:"restarts,omitempty"`
	BegunAt  time.Time `json:"begun_at"`
	// OfferedAt is on disk before the pool is asked, so from then on the pool may have the job.
	OfferedAt time.Time `json:"offered_at,omitzero"`
	// Cluster is the pool's number for it, and Earlier the last that an earlier run had.
	Cluster uint64 `json:"cluster,omitempty"`
	Earlier uint64 `json:"earlier,omitempty"`
	// Stop is set once it is to be ended early, to how it will then have ended.
	Stop    *outcome `json:"stop,omitempty"`
	Outcome *outcome `json:"outcome,omitempty"`

	// Cleaned hides it from its client. It is erased once it has ended.
	Cleaned bool     `json:"cleaned,omitempty"`
	Log     []string `json:"log"`
}

// outcome is how a run ended.
type outcome struct {
	State state  `json:"state"`
	Error string `json:"error,omitempty"`
	// ExitCode is set only if the job ended by itself. HTCondor takes a failure with one for a normal end.
	ExitCode *int32        `json:"exit_code,omitempty"`
	At       time.Time     `json:"at,omitzero"`
	WallTime time.Duration `json:"wall_time,omitempty"`
	CPUTime  time.Duration `json:"cpu_time,omitempty"`
}

func (r *record) inPool() bool { return r.Cluster != 0 && r.Outcome == nil }

// takesInputs is true until the job is offered to the pool, or given up.
func (r *record) takesInputs() bool { return r.OfferedAt.IsZero() && r.Stop == nil && r.Outcome == nil }

// note adds a line to the log that the job's client can read.
func (r *record) note(format string, args ...any) {
	const kept = 100
	line := time.Now().UTC().Format(time.RFC3339) + " " + fmt.Sprintf(format, args...)
	r.Log = append(slices.Clone(r.Log[max(0, len(r.Log)-kept+1):]), line)
}

func (r *record) logText() string { return strings.Join(r.Log, "\n") + "\n" }

// job is a record, and what is known of it only in memory.
type job struct {
	id    string
	owner subject

	current atomic.Pointer[record]
	// seen is the pool's last word on it, and left the number of a run that has left the pool's queue.
	seen atomic.Pointer[sighting]
	left atomic.Uint64
	// uploaded is what its inputs take, with those that are on their way.
	uploaded atomic.Int64
	woken    atomic.Bool

	// mu is held for each change, from reading the record to storing the next.
	mu sync.Mutex
	// arrived has the size of each input that is there. It is nil until the sandbox has been looked at.
	arrived map[string]int64
	erased  bool
	timer   *time.Timer
	retry   time.Duration
}

func newJob(r *record) *job {
	j := &job{id: r.ID, owner: subject{r.Issuer, r.Subject}}
	j.current.Store(r)
	return j
}

func (j *job) record() *record { return j.current.Load() }

// inPool returns the pool's last word on the present run, or nil.
func (j *job) inPool() *roostv1.Job {
	if seen := j.seen.Load(); seen != nil && seen.Cluster == j.record().Cluster {
		return seen.Job
	}
	return nil
}

// sighting is the pool's answer about a job, to a question that was asked at a time.
type sighting struct {
	*roostv1.Job
	asked time.Time
}

// see notes an answer, and reports whether the job's state is new. Answers can overtake one another,
// and only a question that came after an event is sure to know of it.
func (j *job) see(found *roostv1.Job, asked time.Time) (changed bool) {
	for {
		old := j.seen.Load()
		if old != nil && old.asked.After(asked) {
			return false
		}
		if j.seen.CompareAndSwap(old, &sighting{found, asked}) {
			return old == nil || old.Cluster != found.Cluster || old.State != found.State
		}
	}
}

func (j *job) state() state {
	switch r := j.record(); {
	case r.Outcome != nil:
		return r.Outcome.State
	case r.Stop != nil:
		return killing
	case r.OfferedAt.IsZero():
		return preparing
	case r.Cluster == 0:
		return submitting
	}
	switch j.inPool().GetState() {
	case roostv1.JobState_JOB_STATE_RUNNING:
		return running
	case roostv1.JobState_JOB_STATE_HELD:
		return held
	default:
		return queuing
	}
}

// change stores a changed record, and only then shows it. The caller holds j.mu.
func (s *Service) change(j *job, f func(*record)) error {
	next := *j.record()
	f(&next)
	if err := s.store.save(&next); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := j.current.Swap(&next); s.byCluster[old.Cluster] == j {
		delete(s.byCluster, old.Cluster)
	}
	if next.inPool() {
		s.byCluster[next.Cluster] = j
	}
	return nil
}

// store is a directory with two files for each job. The record is written last and removed first.
type store string

const (
	recordSuffix      = ".json"
	descriptionSuffix = ".description"
)

func (s store) path(id, suffix string) string { return filepath.Join(string(s), id+suffix) }

func (s store) create(r *record, text string) error {
	if err := statedir.WritePrivate(s.path(r.ID, descriptionSuffix), []byte(text)); err != nil {
		return err
	}
	return s.save(r)
}

func (s store) save(r *record) error {
	data, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	return statedir.WritePrivate(s.path(r.ID, recordSuffix), data)
}

func (s store) description(id string) ([]byte, error) {
	return os.ReadFile(s.path(id, descriptionSuffix))
}

func (s store) remove(id string) error {
	for _, suffix := range []string{recordSuffix, descriptionSuffix} {
		if err := os.Remove(s.path(id, suffix)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// load reads every record. One that is damaged costs only its own job, whose files are left alone.
func (s store) load() (records []*record, damaged []string, err error) {
	entries, err := os.ReadDir(string(s))
	for _, entry := range entries {
		suffix := filepath.Ext(entry.Name())
		id := strings.TrimSuffix(entry.Name(), suffix)
		if suffix != recordSuffix {
			if _, err := os.Stat(s.path(id, recordSuffix)); errors.Is(err, fs.ErrNotExist) && (suffix == descriptionSuffix || suffix == ".new") {
				_ = os.Remove(s.path(id, suffix)) // a crash left it, and it does no harm
			}
			continue
		}
		r := &record{}
		data, err := os.ReadFile(s.path(id, suffix))
		if err == nil {
			err = json.Unmarshal(data, r)
		}
		// The sandbox is removed one day, so its path had better be right.
		if err == nil && (r.ID != id || filepath.Base(string(r.Sandbox)) != id || r.Account == "") {
			err = errors.New("it is not that job's")
		}
		if err != nil {
			damaged = append(damaged, fmt.Sprintf("the grid job's record %s is damaged (%v): remove it, and its sandbox", s.path(id, suffix), err))
		} else {
			records = append(records, r)
		}
	}
	return records, damaged, err
}
