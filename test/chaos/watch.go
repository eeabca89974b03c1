package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/roost-sched/roost/internal/statedir"
	"github.com/roost-sched/roost/test/chaos/check"
	"github.com/roost-sched/roost/test/chaos/record"
)

// supervise does a service manager's part until stop ends: it starts the daemons that have exited by
// themselves. It returns when each node's starters died.
func (c *cluster) supervise(stop context.Context, t *tally, fail context.CancelCauseFunc) map[string][]time.Duration {
	deaths, starters := map[string][]time.Duration{}, map[*host]int{}
	for pause(stop, 50*time.Millisecond) {
		for _, h := range c.nodes() {
			if pid := starters[h]; pid != 0 && !alive(pid) {
				deaths[h.name], starters[h] = append(deaths[h.name], record.Now()), 0
			}
			if starters[h] == 0 {
				starters[h] = h.starter(processes())
			}
		}
		for _, h := range c.hosts() {
			if h.full.Load() || !h.busy.TryLock() {
				continue
			}
			if h.current().ended() {
				t.add(ownExits, 1)
				if err := h.start("up"); err != nil {
					fail(err)
				}
			}
			h.busy.Unlock()
		}
	}
	return deaths
}

// readLogs counts what shows that the faults bit, and finds the crashes that a restart would hide.
// It also keeps the starters' logs, whose disks go with the sandbox.
func (c *cluster) readLogs(dir string, t *tally) (crashes []check.Violation, err error) {
	for _, h := range c.hosts() {
		own, err := os.ReadFile(h.log.Name())
		if err != nil {
			return nil, err
		}
		starters, err := os.ReadFile(filepath.Join(statedir.Node(h.state), "starter.log"))
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, h.name+"-starter.log"), starters, 0o644)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for line := range strings.Lines(string(own) + string(starters)) {
			for text, counter := range map[string]string{
				"entering leader state": elections, "Installed remote snapshot": snapshotsInstalled,
				"the lease has run out; stopping": leasesRunOut, "no space left on device": diskErrors,
			} {
				if strings.Contains(line, text) {
					t.add(counter, 1)
				}
			}
			for _, text := range []string{"panic: ", "fatal error: ", "DATA RACE", `msg="internal error"`} {
				if strings.Contains(line, text) {
					crashes = append(crashes, check.Violation{Promise: "crash", Detail: fmt.Sprintf("%s: %.300s", h.name, strings.TrimSpace(line))})
				}
			}
		}
	}
	return crashes, nil
}
