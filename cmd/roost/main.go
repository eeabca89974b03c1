// Roost schedules jobs and reservations on shared GPUs. This one program is the daemon and every
// user command; `roost help` lists them. By a name such as condor_q it is that command of HTCondor's.
package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/roost-sched/roost/cmd/roost/internal/condor"
)

func main() {
	runChild()
	if name := filepath.Base(os.Args[0]); strings.HasPrefix(name, "condor_") {
		os.Exit(condor.Run(context.Background(), name, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
	os.Exit(execute(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
