// Package record is the file in which the jobs of a chaos run note their own lives. It owes nothing
// to Roost, so that it can contradict it.
package record

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"golang.org/x/sys/unix"
)

// The names in the directory that the jobs share.
const (
	File = "records"
	// Finish, once it exists, has long jobs finish early.
	Finish = "finish"
)

// What a line can say.
const (
	Start     = "start"
	Alive     = "alive"
	Signalled = "signalled"
	// Done comes just before the job exits with status 0.
	Done = "done"
	// Clash says that another live process held the lock of the job, or of the line's GPU.
	Clash = "clash"
)

// Line is one record. Pid tells apart runs that were given the same attempt number.
type Line struct {
	What    string
	Job     string
	Pid     int
	At      time.Duration
	Attempt string   `json:",omitempty"`
	Node    string   `json:",omitempty"`
	GPUs    []string `json:",omitempty"`
}

// Now reads the clock that all processes of this machine share.
func Now() time.Duration {
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &now); err != nil {
		panic(err)
	}
	return time.Duration(now.Nano())
}

// Run is what one process recorded.
type Run struct {
	Job, Attempt, Node string
	GPUs               []string
	// It was certainly alive from Start to Last.
	Start, Last     time.Duration
	Signalled, Done bool
	// ClashedOnJob and ClashedOnGPUs name the locks that it found taken.
	ClashedOnJob  bool
	ClashedOnGPUs []string
}

// Read gathers lines into runs.
func Read(in io.Reader) (runs []*Run, err error) {
	byPid := map[int]*Run{}
	lines := bufio.NewScanner(in)
	for lines.Scan() {
		var l Line
		if err := json.Unmarshal(lines.Bytes(), &l); err != nil {
			return nil, fmt.Errorf("record %q: %w", lines.Text(), err)
		}
		if l.What == Start {
			byPid[l.Pid] = &Run{Job: l.Job, Attempt: l.Attempt, Node: l.Node, GPUs: l.GPUs, Start: l.At}
			runs = append(runs, byPid[l.Pid])
		}
		r := byPid[l.Pid]
		if r == nil || r.Job != l.Job {
			return nil, fmt.Errorf("record %q follows no start", lines.Text())
		}
		r.Last = l.At
		switch l.What {
		case Signalled:
			r.Signalled = true
		case Done:
			r.Done = true
		case Clash:
			r.ClashedOnJob = r.ClashedOnJob || len(l.GPUs) == 0
			r.ClashedOnGPUs = append(r.ClashedOnGPUs, l.GPUs...)
		}
	}
	return runs, lines.Err()
}
