package condor

import (
	"regexp"
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestStatus(t *testing.T) {
	t.Parallel()
	p := pool.New(t, pool.Options{GPUs: 2, CPUs: 4}).Found()
	p.Add("startd", "node2", "--cpus", "1", "--fake-gpus", "0", "--label", "Rack=7")
	p.AwaitNode("node2", "ready")
	s := open(t, p, p.User)
	s.submit(sleeper + "request_gpus = 1\nrequest_memory = 1G\nqueue\n")
	p.Await("1.0", "running")

	for arguments, pattern := range map[string]string{
		"": `^Name +OpSys Arch +State +Activity LoadAv +Mem ActvtyTime\n\nslot1@node1 LINUX \S+ +Claimed +Busy +\S+ 64512 +\S+\nslot1@node2 .* Unclaimed Idle .*\n\n` +
			` +Total Owner Claimed Unclaimed Matched Preempting  Drain Backfill BkIdle\n\n +\S+/LINUX +2 +0 +1 +1( +0){5}\n\n +Total +2 +0 +1 +1( +0){5}\n$`,
		"-compact":       `^Machine Platform +Cpus Gpus TotalGb FreCpu FreeGb ST\n\nnode1 +\S+ +4 +2 +64.00 +3 +63.00 Cb\nnode2 .* Ui\n\n`,
		"-gpus":          `^Name +ST User +GPUs GPU-Memory GPU-Name\n\nslot1@node1 Cb ` + s.Name + ` +2 \d+ +\S.*\n\n`,
		"-gpus -compact": `FreGPU TotGPUs .*\n\nnode1 +\S+ +1 +2 .*\n\n`,
		"-total":         `^\n +Total Owner `,
		"-schedd":        `^Name +Machine +RunningJobs IdleJobs HeldJobs\n\n\S+ +\S+ +1 +0 +0\n`,
	} {
		if got := s.run("condor_status " + arguments).Stdout; !regexp.MustCompile(pattern).MatchString(got) {
			t.Errorf("condor_status %s printed\n%s", arguments, got)
		}
	}
	for arguments, want := range map[string]string{
		"-af Name Cpus GPUs TotalGPUs":        "slot1@node1 3 1 2\nslot1@node2 1 0 0\n",
		"-sort Cpus -limit 1 -af Machine":     "node2\n",
		"-claimed -af Machine":                "node1\n",
		"slot1@node2 -long -attributes Rack":  "Rack = 7\n\n",
		"-constraint 'Rack == 7' -af Machine": "node2\n",
		"-constraint 'Cpus > 100'":            "",
		"-schedd -format %d TotalRunningJobs": "1",
	} {
		s.prints("condor_status "+arguments, want)
	}
	p.Run("node", "drain", "node2")
	s.prints("condor_status -avail -af Machine", "node1\n")
	s.refuses("condor_status node3", "unknown host node3")

	var machines []struct{ AvailableGPUs []struct{ ID string } }
	s.run("condor_status -json node1").Decode(&machines)
	if free := machines[0].AvailableGPUs; len(free) != 1 || free[0].ID == "" || free[0].ID == p.Job("1.0").Placements[0].GPUUUIDs[0] {
		t.Errorf("the free GPUs are %v", free)
	}
	s.submit(sleeper + "+Wanted = 7\nrequirements = TotalCpus >= 1 && Rack == MY.Wanted && GPUs > 1 && Nope\nqueue\n")
	s.run("condor_q -better 2").Says("[0]           2  TotalCpus >= 1\n[1]           1  Rack == MY.Wanted\n[2]           1  GPUs > 1\n[3]           0  Nope\n")
	s.prints("condor_config_val CONDOR_HOST", "node1\n")
}
