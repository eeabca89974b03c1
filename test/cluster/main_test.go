package cluster

import (
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestMain(m *testing.M) { pool.Main(m) }

// three returns a pool of three negotiators, by name. node1 leads.
func three(t *testing.T, o pool.Options) map[string]*pool.Pool {
	t.Helper()
	first := pool.New(t, o).Found()
	all := map[string]*pool.Pool{"node1": first, "node2": first.Add("negotiator", "node2"), "node3": first.Add("negotiator", "node3")}
	first.AwaitVoters(3)
	return all
}

// others returns the machines of three but one.
func others(all map[string]*pool.Pool, name string) (one, another *pool.Pool) {
	for _, each := range []string{"node1", "node2", "node3"} {
		if each != name {
			one, another = another, all[each]
		}
	}
	return one, another
}

// untilReleased is a job that notes each start of its own, and runs until its user writes the file "release".
const untilReleased = `echo $$ >>"starts.$ROOST_JOB_ID"; until test -e release; do sleep 0.05; done`
