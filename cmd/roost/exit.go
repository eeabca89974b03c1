package main

import (
	"errors"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// The exit statuses that are not a job's own.
const (
	exitFailed   = 1
	exitUsage    = 2
	exitNeverRan = 125
	exitSignal   = 128 // plus the signal's number
)

// exitStatus ends a command that has said all it has to say with a status of its choice.
type exitStatus int

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

func killedBy(signal syscall.Signal) exitStatus { return exitSignal + exitStatus(signal) }

// statusOf returns the status that stands for a job that ended without completing. It is never 0,
// even where the job caught Roost's signal and left quietly.
func statusOf(job *roostv1.Job) exitStatus {
	switch {
	case job.ExitCode == nil:
		return exitNeverRan
	case job.GetExitCode() != 0:
		return exitStatus(job.GetExitCode())
	case job.GetSignal() != 0:
		return killedBy(syscall.Signal(job.GetSignal()))
	}
	return exitFailed
}

// report tells the user of err, and returns the exit status.
func (g *globals) report(cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	g.notef("%s", err)
	if _, ok := errors.AsType[usageError](err); ok {
		g.hintf("See `%s --help`.", cmd.CommandPath())
		return exitUsage
	}
	return exitFailed
}
