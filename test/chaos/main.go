// Chaos runs a cluster of real Roost processes under load, injects faults drawn from a seed, and
// checks what the jobs recorded. It needs root. docs/chaos.md describes it.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"time"
)

type options struct {
	roost, job, dir string
	seed            uint64
	faults          int
	drill           string
}

func main() {
	var o options
	flag.StringVar(&o.roost, "roost", "bin/roost", "the roost `program`")
	flag.StringVar(&o.job, "job", "bin/chaos-job", "the `program` built from test/chaos/job")
	flag.StringVar(&o.dir, "dir", "", "keep the logs and records in this empty `directory` (default: a temporary one, kept on failure)")
	flag.Uint64Var(&o.seed, "seed", 1, "the seed of the faults and the load")
	flag.IntVar(&o.faults, "faults", 500, "how many faults to inject")
	flag.StringVar(&o.drill, "drill", "", "in place of random faults, play a fixed `story`: cuts or restore")
	flag.Parse()
	var err error
	if os.Getenv(insideVariable) == "" {
		err = sandbox(o)
	} else {
		// Far more than a run takes: it is only there so that a run always ends.
		ctx, cancel := context.WithTimeout(context.Background(), 8*time.Minute+time.Duration(o.faults)*2*time.Second)
		err = run(ctx, o)
		cancel()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
}
