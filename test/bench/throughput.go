package main

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// throughput sets Roost beside xargs, which shows how fast this machine can start processes at all.
func throughput(p *pool) error {
	const jobs = 5000
	xargs := exec.CommandContext(p.ctx, "xargs", "-P", strconv.Itoa(slots), "-n", "1", "/bin/true")
	xargs.Stdin = strings.NewReader(strings.Repeat("x\n", jobs))
	began := time.Now()
	if err := xargs.Run(); err != nil {
		return fmt.Errorf("xargs: %w", err)
	}
	bare := jobs / time.Since(began).Seconds()

	began = time.Now()
	id, err := p.output("submit", "--quiet", "--count", strconv.Itoa(jobs), "--", "/bin/true")
	if err == nil {
		_, err = p.timed("wait", id)
	}
	if err == nil {
		rate := jobs / time.Since(began).Seconds()
		row("/bin/true jobs per second", "%.0f, which is %.0f%% of xargs's %.0f", rate, 100*rate/bare, bare)
	}
	return err
}
