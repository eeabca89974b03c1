package launch

import (
	"slices"
	"testing"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func TestRanksWriteFilesOfTheirOwn(t *testing.T) {
	for path, want := range map[string][2]string{
		"":                  {"", ""},
		"/dev/null":         {"/dev/null", "/dev/null"},
		"/dev/shm/out":      {"/dev/shm/out", "/dev/shm/out.1"},
		"out.{proc}":        {"out.3", "out.3.1"},
		"{rank}/out.{proc}": {"0/out.3", "1/out.3"},
	} {
		stored := &roostv1.Launch{Stdout: path, Stderr: path, ExpandPaths: true}
		for rank := range want {
			if got := Resolve(ForRank(stored, Rank{Number: rank}), nil, 12, 3, 1); got.Stdout != want[rank] || got.Stderr != want[rank] {
				t.Errorf("for rank %d, %q becomes {%v}, want %q", rank, path, got, want[rank])
			}
		}
		if got := Resolve(stored, nil, 12, 3, 1).Stdout; got != want[0] {
			t.Errorf("the logs of %q are read from %q, and rank 0 writes %q", path, got, want[0])
		}
	}
}

func TestARanksVariablesReplaceInheritedOnes(t *testing.T) {
	own := ForRank(&roostv1.Launch{Getenv: true}, Rank{Number: 1, Nodes: 4, MasterAddr: "node1", MasterPort: 20001})
	env := Resolve(own, []string{"RANK=9"}, 1, 0, 1).Env
	for _, want := range []string{
		"RANK=1", "WORLD_SIZE=4", "PET_NODE_RANK=1", "PET_NNODES=4", "PET_MASTER_ADDR=node1", "PET_MASTER_PORT=20001", "PET_NPROC_PER_NODE=1",
	} {
		if !slices.Contains(env, want) || slices.Contains(env, "RANK=9") {
			t.Errorf("want %s and no RANK=9 in %q", want, env)
		}
	}
}
