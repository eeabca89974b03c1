package condor

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/roost-sched/roost/client"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// poolFlags are the flags that say where to ask.
func (c *call) poolFlags() []flag {
	machine := appendTo(&c.machines, "")
	return []flag{
		valued("n|ame", "MACHINE", "a machine of the pool, all of which have the same queue", machine),
		valued("p|ool", "ADDRESS", "the pool's address, as in $ROOST_ADDR, or one of its machines", func(s string) error {
			if !strings.Contains(s, ":") {
				return machine(s)
			}
			c.addr = s
			return nil
		}),
		valued("addr|ess", "ADDRESS", "the pool's address", store(&c.addr)),
	}
}

// connect sets c.pool.
func (c *call) connect() (err error) {
	if c.pool, err = client.Dial(c.ctx, c.addr); err != nil || len(c.machines) == 0 {
		return err
	}
	// A script that names another site's schedd must not be answered, or obeyed, by this pool.
	status, err := c.pool.GetStatus(c.ctx, &roostv1.GetStatusRequest{})
	if err != nil {
		return err
	}
	known := []string{"localhost", hostname(), status.Leader}
	for _, node := range status.Nodes {
		known = append(known, node.Machine.GetName())
	}
	for _, name := range c.machines {
		if !slices.ContainsFunc(known, func(known string) bool { return sameHost(name, known) }) {
			return fmt.Errorf("%s is neither this machine nor one that condor_status lists; a pool has one queue, so leave out -name and -pool", name)
		}
	}
	return nil
}

func (c *call) disconnect() {
	if c.pool != nil {
		_ = c.pool.Close()
	}
}

// defaultOwner returns whose jobs are meant where none are named: the caller's, or for an admin "", which is everyone's.
func (c *call) defaultOwner() (string, error) {
	caller, err := c.pool.GetInfo(c.ctx, &roostv1.GetInfoRequest{})
	if err != nil || caller.Admin {
		return "", err
	}
	return caller.User, nil
}

func hostname() string {
	name, err := os.Hostname()
	if err != nil {
		return "localhost"
	}
	return name
}

// sameHost reports whether two names are of one machine. Either may start with a slot's or a daemon's
// name and an @, and one may lack the domain.
func sameHost(a, b string) bool {
	host := func(name string) string { return strings.ToLower(name[strings.LastIndexByte(name, '@')+1:]) + "." }
	a, b = host(a), host(b)
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}
