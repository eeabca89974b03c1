//go:build fakeclock

package main

import _ "github.com/roost-sched/roost/internal/fakeclock" // for tests only
