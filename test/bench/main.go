// Bench measures Roost through its command line, on throwaway pools. docs/performance.md gives the
// method and the figures.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// A measure gets a fresh pool that is up, and prints its rows.
type measure struct {
	name string
	run  func(*pool) error
}

var measures = []measure{
	{"latency", submitToStart},
	{"submit", oneSubmit},
	{"shell", shellToOutput},
	{"echo", keystrokeEcho},
	{"idle", idleCPU},
	{"throughput", throughput},
	{"array", queueArray},
	{"file", queueFile},
	{"failover", failover},
}

func main() {
	var names []string
	for _, m := range measures {
		names = append(names, m.name)
	}
	binary := flag.String("roost", "bin/roost", "the `program` to measure")
	// /tmp is often in memory, where a sync is free.
	parent := flag.String("dir", "/var/tmp", "a `directory` on the disk to measure, with a short path")
	only := flag.String("only", strings.Join(names, ","), "the `measures` to take")
	flag.Parse()
	chosen := strings.Split(*only, ",")
	if flag.NArg() > 0 || slices.ContainsFunc(chosen, func(name string) bool { return !slices.Contains(names, name) }) {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(*binary, *parent, chosen); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(binary, parent string, chosen []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	binary, binaryErr := filepath.Abs(binary)
	parent, parentErr := filepath.Abs(parent)
	if err := errors.Join(binaryErr, parentErr); err != nil {
		return err
	}
	row("MEASURE", "RESULT")
	for _, m := range measures {
		if !slices.Contains(chosen, m.name) {
			continue
		}
		if err := withPool(ctx, binary, parent, m.run); err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
	}
	return nil
}

// row prints a line of the table as soon as it is known.
func row(what, format string, args ...any) {
	fmt.Printf("%-52s %s\n", what, fmt.Sprintf(format, args...))
}
