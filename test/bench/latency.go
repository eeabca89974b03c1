package main

import (
	"fmt"
	"strconv"
	"time"
)

const latencySamples = 200

// submitToStart has the job read the clock, so the figure includes the start of date(1).
func submitToStart(p *pool) error {
	all, err := sample(latencySamples, func() (time.Duration, error) {
		began := time.Now()
		id, err := p.output("submit", "--quiet", "--gpus", "1", "--", "date", "+%s%N")
		if err != nil {
			return 0, err
		}
		// Another command now would compete with the launch that is being timed.
		time.Sleep(30 * time.Millisecond)
		printed, err := p.output("logs", "--follow", id)
		if err != nil {
			return 0, err
		}
		started, err := strconv.ParseInt(printed, 10, 64)
		if err != nil {
			return 0, fmt.Errorf("date does not print nanoseconds: %w", err)
		}
		return time.Unix(0, started).Sub(began), nil
	})
	if err == nil {
		row("Submit to first instruction", "%v", all)
	}
	return err
}

// oneSubmit takes turns with a command that does nothing, so that both meet the same noise.
func oneSubmit(p *pool) error {
	var bare samples
	submits, err := sample(latencySamples, func() (time.Duration, error) {
		took, err := p.timed("version")
		if bare = append(bare, took); err != nil {
			return 0, err
		}
		return p.timed("submit", "--quiet", "--hold", "--", "/bin/true")
	})
	if err == nil {
		row("One submit command", "%s, against %s for roost version", ms(submits.median()), ms(bare.median()))
	}
	return err
}
