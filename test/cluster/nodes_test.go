package cluster

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestAJobRunsOnSeveralNodes(t *testing.T) {
	t.Parallel()
	first := pool.New(t, pool.Options{GPUs: 2}).Found()
	startds := map[string]*pool.Pool{}
	for _, name := range []string{"node2", "node3"} {
		startds[name] = first.Add("startd", name)
		first.AwaitNode(name, "ready")
	}
	first.Try("submit", "--nodes", "4", "--", "true").Exits(1).Says("needs 4 nodes")

	// Each rank knows its place and has a file of its own.
	id := first.Script(`echo $ROOST_NODE_RANK/$ROOST_NODES $PET_NPROC_PER_NODE $MASTER_ADDR:$MASTER_PORT $CUDA_VISIBLE_DEVICES
		until test -e release; do sleep 0.05; done`, "--nodes", "3", "--gpus", "2", "--output", "out")
	job := first.Await(id, "running")
	if job.Nodes != 3 || len(job.Placements) != 3 {
		t.Fatalf("the job is %+v", job)
	}
	master := strings.Fields(first.AwaitFile("out"))[2]
	if host, _, _ := net.SplitHostPort(first.Listen); !strings.HasPrefix(master, host+":2") {
		t.Errorf("the master is at %s, and node1 at %s", master, host)
	}
	for rank, file := range []string{"out", "out.1", "out.2"} {
		if got, want := strings.TrimSpace(first.AwaitFile(file)), fmt.Sprintf("%d/3 2 %s 0,1", rank, master); got != want {
			t.Errorf("%s holds %q, want %q", file, got, want)
		}
		if p := job.Placements[rank]; p.Node != fmt.Sprint("node", rank+1) || len(p.GPUUUIDs) != 2 {
			t.Errorf("rank %d is placed at %+v", rank, p)
		}
	}
	first.Run("exec", id, "--", "sh", "-c", "echo rank $RANK").Says("rank 0")
	first.WriteFile("release", "")
	first.Await(id, "completed")
	first.Run("logs", id).Says("0/3").Omits("1/3")

	// One rank's failure stops the others, which would never end by themselves.
	first.Try("run", "--nodes", "3", "--", "sh", "-c", `test $RANK = 2 && exit 7; exec sleep 1000`).Exits(7)

	// A reservation on several nodes is one to its owner, and takes a whole job.
	booked := first.Reserve("--nodes", "2", "--gpus", "2", "--for", "1h")
	if list := first.Reservations(); len(list) != 1 || list[0].ID != booked.ID {
		t.Errorf("the reservations are %+v", list)
	}
	id = first.Submit("--nodes", "2", "--gpus", "2", "--reservation", booked.ID, "--", "true")
	if job := first.Await(id, "completed"); job.InReservation != booked.ID || len(job.Placements) != 2 {
		t.Errorf("inside %s, the job is %+v", booked.ID, job)
	}
	first.Run("reservation", "release", booked.ID)

	// A node that shuts down takes the whole attempt with it. This job has a startd for its master.
	first.Run("node", "drain", "node1")
	id = first.Script(`echo $MASTER_ADDR >"began.$ROOST_ATTEMPT.$RANK"; test $ROOST_ATTEMPT = 2 || exec sleep 1000`, "--nodes", "2")
	first.AwaitFile("began.1.0")
	if addr := strings.TrimSpace(first.AwaitFile("began.1.1")); !net.ParseIP(addr).IsLoopback() {
		t.Errorf("node2 is known as %q, and not by the address that it connects from", addr)
	}
	startds["node3"].Down()
	startds["node3"].Up()
	if job := first.Await(id, "completed"); job.Attempts != 2 {
		t.Errorf("after node3 restarted, the job is %+v", job)
	}
}

func TestRanksStopTogetherWhenOneIsCutOff(t *testing.T) {
	t.Parallel()
	p := pool.New(t, pool.Options{Policy: "lease: 6s\nbatch: {grace: 1s}\n"}).Found()
	lost := p.Add("startd", "node2")
	id := p.Script(`exec 9>"lock.$RANK"; flock -n 9 || exit 7; echo $$ >"pid.$ROOST_ATTEMPT.$RANK"; test $ROOST_ATTEMPT = 2 || exec sleep 1000`, "--nodes", "2")
	pidIn(t, p, "pid.1.0")
	pidIn(t, p, "pid.1.1")
	lost.Kill()
	p.Add("startd", "node3")
	if job := p.Await(id, "completed"); job.Attempts != 2 || job.Placements[1].Node != "node3" {
		t.Errorf("the job is %+v", job)
	}
	// This is the reason only if the first rank was stopped before the second was sure to be gone.
	p.Run("events").Says("back in the queue: rank 1 on node2 was lost")
}
