// Roost schedules jobs and reservations on shared GPUs. This one program is the daemon and every
// user command; `roost help` lists them.
package main

import (
	"context"
	"os"
)

func main() {
	runChild()
	os.Exit(execute(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
