package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/client"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// globals is what all commands share: the root's flags, the console and the way to the pool.
type globals struct {
	console
	addr string
	json bool

	// pool and info are fetched on first use: many commands need only one, or neither.
	pool *client.Client
	info *roostv1.GetInfoResponse
}

func (g *globals) connect(ctx context.Context) (*client.Client, error) {
	var err error
	if g.pool == nil {
		g.pool, err = client.Dial(ctx, g.addr)
	}
	return g.pool, err
}

func (g *globals) disconnect() {
	if g.pool != nil {
		_ = g.pool.Close()
	}
}

// jobOutput is where a job's stdout is shown. With --json, stdout is for JSON alone.
func (g *globals) jobOutput() io.Writer {
	if g.json {
		return g.stderr
	}
	return g.stdout
}

func (g *globals) poolInfo(ctx context.Context) (*roostv1.GetInfoResponse, error) {
	pool, err := g.connect(ctx)
	if err == nil && g.info == nil {
		g.info, err = pool.GetInfo(ctx, &roostv1.GetInfoRequest{})
	}
	return g.info, err
}

// clock returns the pool's time, in its zone.
func (g *globals) clock(ctx context.Context) (clock, error) {
	info, err := g.poolInfo(ctx)
	if err != nil {
		return clock{}, err
	}
	zone, err := time.LoadLocation(info.GetTimezone())
	if err != nil {
		return clock{}, fmt.Errorf("cannot load the pool's time zone: %w", err)
	}
	return clock{info.GetNow().AsTime().In(zone)}, nil
}

// withPool makes a command's RunE of a function that uses g.pool.
func (g *globals) withPool(run func(context.Context) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		if _, err := g.connect(cmd.Context()); err != nil {
			return err
		}
		return run(cmd.Context())
	}
}

// withJobs is withPool for a command whose arguments are job ids.
func (g *globals) withJobs(run func(context.Context, []*roostv1.JobRef) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		jobs, err := parseJobs(args)
		if err != nil {
			return err
		}
		return g.withPool(func(ctx context.Context) error { return run(ctx, jobs) })(cmd, nil)
	}
}
