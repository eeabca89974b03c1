package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roost-sched/roost/internal/ids"
	"github.com/roost-sched/roost/internal/units"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// Values for the shell to offer. They show the forms; other values are as good.
var (
	someLengths = []string{"30m", "1h", "4h", "8h", "1d"}
	someSizes   = []string{"4G", "16G", "64G"}
	someCounts  = []string{"1", "2", "4", "8"}
	someTimes   = []string{"now", "+1h", "18:00", "tomorrow"}
)

// valueFlag defines a flag that is checked as it is parsed, and has the shell offer some values.
func valueFlag[T any](cmd *cobra.Command, to *T, name, usage string, parse func(string) (T, error), offer ...string) {
	cmd.Flags().Func(name, usage, func(s string) (err error) {
		*to, err = parse(s)
		return err
	})
	completeFlag(cmd, name, cobra.FixedCompletions(offer, cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveKeepOrder))
}

// listFlag defines a flag that may be repeated, and takes several values between commas.
func listFlag[T any](cmd *cobra.Command, to *[]T, name, usage string, parse func(string) (T, error)) {
	cmd.Flags().Func(name, usage, func(list string) error {
		for s := range strings.SplitSeq(list, ",") {
			item, err := parse(strings.TrimSpace(s))
			if err != nil {
				return err
			}
			*to = append(*to, item)
		}
		return nil
	})
}

func between(least, most uint32) func(string) (uint32, error) {
	return func(s string) (uint32, error) {
		n, err := strconv.ParseUint(s, 10, 32)
		if err != nil || n < uint64(least) || n > uint64(most) {
			return 0, fmt.Errorf("%q is not a whole number from %d to %d", s, least, most)
		}
		return uint32(n), nil
	}
}

// atLeast leaves the upper limit to the pool, whose refusal says what there is.
func atLeast(least uint32) func(string) (uint32, error) {
	return func(s string) (uint32, error) {
		n, err := strconv.ParseUint(s, 10, 32)
		switch {
		case errors.Is(err, strconv.ErrRange):
			return 0, fmt.Errorf("%s is too large", s)
		case err != nil || n < uint64(least):
			return 0, fmt.Errorf("%q is not a whole number of %d or more", s, least)
		}
		return uint32(n), nil
	}
}

// orUnset lets word stand for the zero value, with which a term goes back to its default.
func orUnset[T any](word string, parse func(string) (T, error)) func(string) (T, error) {
	return func(s string) (unset T, err error) {
		if s == word {
			return unset, nil
		}
		return parse(s)
	}
}

func anyText(s string) (string, error) { return s, nil }

// notEmpty catches an unset shell variable, which would otherwise pass for a flag not given.
func notEmpty(s string) (string, error) {
	if s == "" {
		return "", errors.New("the value is empty")
	}
	return s, nil
}

func parseLength(s string) (*durationpb.Duration, error) {
	d, err := units.ParseDuration(s)
	if err == nil && d == 0 {
		err = fmt.Errorf("%q is no time at all: give a length above 0", s)
	}
	return durationpb.New(d), err
}

// parseMiB rounds up, so that a job never gets less than it asked for.
func parseMiB(s string) (uint64, error) {
	bytes, err := units.ParseSize(s)
	if err != nil {
		return 0, err
	}
	if bytes == 0 {
		return 0, fmt.Errorf("%q is no memory at all: give a size above 0", s)
	}
	return (bytes-1)>>20 + 1, nil
}

func parseSignal(s string) (uint32, error) {
	const lastSignal = 64
	if n, err := between(1, lastSignal)(s); err == nil {
		return n, nil
	}
	if signal := unix.SignalNum("SIG" + strings.TrimPrefix(strings.ToUpper(s), "SIG")); signal != 0 {
		return uint32(signal), nil
	}
	return 0, fmt.Errorf("%q is not a signal, such as TERM, INT or USR1", s)
}

func formatSignal(n uint32) string {
	if name := unix.SignalName(unix.Signal(n)); name != "" || n == 0 {
		return name
	}
	return fmt.Sprint("signal ", n)
}

func formatJobs(refs []*roostv1.JobRef) string {
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = ids.FormatJob(ref)
	}
	return strings.Join(names, " ")
}
