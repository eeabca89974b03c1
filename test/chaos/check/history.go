// Package check judges a chaos run by what its jobs recorded and what its clients were told.
package check

import (
	"time"

	"github.com/roost-sched/roost/test/chaos/record"
)

// History is all that is known of a run. Times are those of record.Now.
type History struct {
	Runs []*record.Run
	// Jobs has every job that a client tried to submit, by name.
	Jobs         map[string]*Job
	Reservations []*Reservation
	// StarterDeaths says when each node was seen to have lost a starter.
	StarterDeaths map[string][]time.Duration
	// Margin is the least time that the pool leaves between a lease's last job and a requeue.
	Margin time.Duration
	// Replicas has the parts of each negotiator's state, by a name that says what the part is.
	Replicas map[string]map[string]string
}

// The final states of a job.
const (
	Completed = "completed"
	Removed   = "removed"
)

// Job is what clients were told of a job.
type Job struct {
	// ID is set if its submission was acknowledged.
	ID uint64
	// RemovalAsked is set even if no answer came. RemovedAt is when one did.
	RemovalAsked bool
	RemovedAt    time.Duration
	// EndSeenAt is when a client heard that it had ended.
	EndSeenAt time.Duration
	Requeues  []Requeue
	// Listed has the jobs of this name that the pool lists at the end.
	Listed []Listed
}

// Listed is a job as the pool lists it.
type Listed struct {
	ID            uint64
	State, Reason string
}

// Cause is the pool's reason for a requeue.
type Cause int

// The causes that can excuse a further run of a job that had finished, and all others.
const (
	OtherCause Cause = iota
	StarterDied
	LeaseRanOut
)

// Requeue is the pool's word that a job went back into the queue.
type Requeue struct {
	At    time.Duration
	Cause Cause
}

// Reservation is one that was acknowledged.
type Reservation struct {
	ID uint64
	// Promised is its period and size, and Listed the same as the pool lists them at the end, or "".
	Promised, Listed                  string
	ReleaseAsked, ReleaseAcknowledged bool
	ListedAsReleased                  bool
}
