package main

import (
	"fmt"
	"io"
	"sync"
	"text/tabwriter"
)

// What a run counts, beside its faults.
const (
	jobsAcknowledged         = "submissions acknowledged"
	jobsUnacknowledged       = "submissions refused or unanswered"
	jobsRun                  = "jobs that ran"
	runsRecorded             = "runs recorded"
	removalsAcknowledged     = "removals acknowledged"
	reservationsAcknowledged = "reservations acknowledged"
	elections                = "elections won"
	nodesLost                = "nodes declared lost"
	leasesRunOut             = "leases that ran out on a node with jobs"
	leaseRequeues            = "jobs requeued for a lease"
	starterRequeues          = "jobs requeued for a dead starter"
	rerunsForLease           = "finished runs repeated, their node cut off"
	rerunsForStarter         = "finished runs repeated, their starter dead"
	snapshotsInstalled       = "snapshots installed on followers"
	syncsDelayed             = "syncs delayed"
	diskErrors               = "full-disk errors logged"
	nodesResumed             = "drained nodes resumed"
	ownExits                 = "daemons that exited by themselves"
	partsCompared            = "parts compared on each replica"
)

var counters = []string{
	jobsAcknowledged, jobsUnacknowledged, jobsRun, runsRecorded, removalsAcknowledged, reservationsAcknowledged, elections, nodesLost,
	leasesRunOut, leaseRequeues, starterRequeues, rerunsForLease, rerunsForStarter, snapshotsInstalled, syncsDelayed, diskErrors,
	nodesResumed, ownExits, partsCompared,
}

type tally struct {
	mu     sync.Mutex
	faults map[kind]int
	counts map[string]int
}

func (t *tally) fault(k kind) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.faults[k]++
}

func (t *tally) add(counter string, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[counter] += n
}

func (t *tally) print(out io.Writer) {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer w.Flush()
	for _, target := range targets {
		fmt.Fprintf(w, "\t%s", target)
	}
	for _, action := range actions {
		fmt.Fprintf(w, "\n%s", action)
		for _, target := range targets {
			fmt.Fprintf(w, "\t%d", t.faults[kind{action, target}])
		}
	}
	fmt.Fprint(w, "\n\n")
	for _, counter := range counters {
		fmt.Fprintf(w, "%s\t%d\n", counter, t.counts[counter])
	}
}
