package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// patience bounds each wait for something that must come.
const patience = 90 * time.Second

func poll(ctx context.Context, what string, done func() bool) error {
	for deadline := time.Now().Add(patience); !done(); {
		if !pause(ctx, 25*time.Millisecond) {
			return context.Cause(ctx)
		} else if time.Now().After(deadline) {
			return fmt.Errorf("waited %s for %s", patience, what)
		}
	}
	return nil
}

// pause reports whether the time passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

type process struct {
	pid, parent int
	name        string
}

func readProcess(pid int) (p process, alive bool) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	open, end := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
	if err != nil || open < 0 || end < open {
		return p, false
	}
	fields := strings.Fields(string(stat[end+1:]))
	parent, _ := strconv.Atoi(fields[1])
	return process{pid, parent, string(stat[open+1 : end])}, fields[0] != "Z"
}

func alive(pid int) bool {
	_, alive := readProcess(pid)
	return alive
}

// processes lists the live processes of the sandbox.
func processes() (list []process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, alive := readProcess(pid); alive {
				list = append(list, p)
			}
		}
	}
	return list
}

func children(pid int) (pids []int) {
	for _, p := range processes() {
		if p.parent == pid {
			pids = append(pids, p.pid)
		}
	}
	return pids
}

// send signals a process, which may have just exited: an idle starter does when it has no daemon.
func send(pid int, signal syscall.Signal) error {
	if err := syscall.Kill(pid, signal); !errors.Is(err, syscall.ESRCH) {
		return err
	}
	return nil
}
