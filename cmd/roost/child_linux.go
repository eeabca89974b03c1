package main

import "github.com/roost-sched/roost/startd"

// runChild does not return in a process that the startd launched as one of its own helpers.
func runChild() { startd.RunChild() }
