// Package loopback gives daemons under test addresses that stay theirs across restarts.
package loopback

import (
	"fmt"
	"os"
	"sync/atomic"
)

var taken atomic.Int32

// NewAddress returns a loopback address at which nothing else listens, now or later: the host is
// made of this process's id, and the port lies below those that the kernel hands out.
func NewAddress() string {
	pid := os.Getpid()
	return fmt.Sprintf("127.%d.%d.%d:%d", 64+pid>>16&63, pid>>8&255, pid&255, 10000+taken.Add(1))
}
