package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const queued = 100_000

func queueArray(p *pool) error {
	return largeQueue(p, "as an array", "--count", strconv.Itoa(queued), "--gpus", "1", "--", "/bin/echo")
}

func queueFile(p *pool) error {
	text := []byte("executable = /bin/echo\nrequest_gpus = 1\n")
	for i := range queued {
		text = fmt.Appendf(text, "arguments = --seed %d --input part-%06d.dat\nqueue\n", i, i)
	}
	if err := os.WriteFile(filepath.Join(p.dir, "many.sub"), text, 0o600); err != nil {
		return err
	}
	return largeQueue(p, "from a file of different lines", "many.sub")
}

// largeQueue submits jobs that stay idle, behind one that holds every GPU, so the planner sees them.
func largeQueue(p *pool, how string, submit ...string) error {
	if _, err := p.timed("submit", "--gpus", "4", "--", "sleep", "3600"); err != nil {
		return err
	}
	took, err := p.timed(append([]string{"submit", "--quiet"}, submit...)...)
	if err != nil {
		return err
	}
	row("Queue 100,000 jobs "+how, "%s", ms(took))
	if err := memoryRow(p, "  the daemon's memory"); err != nil {
		return err
	}
	for _, listing := range [][]string{{"q"}, {"q", "--each"}, {"q", "--json"}} {
		all, err := sample(3, func() (time.Duration, error) { return p.timed(listing...) })
		if err != nil {
			return err
		}
		row("  list them with "+strings.Join(listing, " "), "%s", ms(all.median()))
	}
	if err := restartRow(p, "  restart after kill -9", syscall.SIGKILL); err != nil {
		return err
	}
	if err := restartRow(p, "  restart after a clean stop", syscall.SIGTERM); err != nil {
		return err
	}
	return memoryRow(p, "  the daemon's memory after that")
}

func memoryRow(p *pool, what string) error {
	pid, err := p.daemonPid()
	if err != nil {
		return err
	}
	mib, err := residentMiB(pid)
	if err == nil {
		row(what, "%.0f MiB", mib)
	}
	return err
}

// restartRow times `up` alone, which returns once a job could start.
func restartRow(p *pool, what string, signal syscall.Signal) error {
	pid, err := p.daemonPid()
	if err == nil {
		err = syscall.Kill(pid, signal)
	}
	if err == nil {
		_, err = p.timed("down", "--keep-jobs", "--state", p.state)
	}
	if err != nil {
		return err
	}
	took, err := p.timed("up", "--detach", "--state", p.state)
	if err == nil {
		row(what, "%s", ms(took))
	}
	return err
}
