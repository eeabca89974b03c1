package main

import (
	"context"
	"time"
	_ "time/tzdata" // the pool's zone must load on a host that has no zone files

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roost-sched/roost/internal/units"
)

// clock reads and writes times as of now, in now's zone. It writes an unset time as "".
type clock struct{ now time.Time }

func (c clock) short(t *timestamppb.Timestamp) string {
	if t == nil {
		return ""
	}
	return units.FormatTime(t.AsTime(), c.now)
}

func (c clock) full(t *timestamppb.Timestamp) string {
	if t == nil {
		return ""
	}
	return units.FormatFullTime(t.AsTime().In(c.now.Location()))
}

// elapsed writes the time from start to end, or to now if there is no end.
func (c clock) elapsed(start, end *timestamppb.Timestamp) string {
	if start == nil {
		return ""
	}
	until := c.now
	if end != nil {
		until = end.AsTime()
	}
	d := max(0, until.Sub(start.AsTime()))
	switch {
	case d >= time.Hour:
		d = d.Round(time.Minute)
	case d >= time.Second:
		d = d.Round(time.Second)
	default:
		d = d.Round(time.Millisecond)
	}
	return units.FormatDuration(d)
}

func (c clock) parse(flag, value string) (*timestamppb.Timestamp, error) {
	t, err := units.ParseTime(value, c.now)
	if err != nil {
		return nil, usagef("--%s: %w", flag, err)
	}
	return timestamppb.New(t), nil
}

// parseTime reads a flag's value in the pool's zone. A value that is no time at all is wrong usage
// even when no pool runs.
func (g *globals) parseTime(ctx context.Context, flag, value string) (*timestamppb.Timestamp, error) {
	c, err := g.clock(ctx)
	if err == nil {
		return c.parse(flag, value)
	}
	if _, wrong := (clock{time.Now()}).parse(flag, value); wrong != nil {
		return nil, wrong
	}
	return nil, err
}

func formatLength(d *durationpb.Duration) string {
	if d == nil {
		return ""
	}
	return units.FormatDuration(d.AsDuration())
}

// jsonTime makes an unset time null.
func jsonTime(t *timestamppb.Timestamp) *time.Time {
	if t == nil {
		return nil
	}
	return new(t.AsTime())
}
