package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/internal/fakenvml"
	"github.com/roost-sched/roost/test/internal/pool"
)

func TestNoGPUIsGivenToTwoJobs(t *testing.T) {
	t.Parallel()
	const each = 12
	s := start(t, pool.Options{GPUs: 4})
	var submitters []*pool.Running
	for _, name := range []string{"nobody", "daemon", "bin"} {
		for gpus := 1; gpus <= 3; gpus++ {
			script := fmt.Sprintf(`set -- ${CUDA_VISIBLE_DEVICES//,/ }; note "has$#of%d"; sleep 0.0$((RANDOM %% 5))`, gpus)
			flags := []string{"submit", "--quiet", "--count", fmt.Sprint(each), "--gpus", fmt.Sprint(gpus), "--time", "10m"}
			submitters = append(submitters, s.AsOrSelf(name).Background(witness(script, flags...)...))
		}
	}
	wait := []string{"wait"}
	for _, submitter := range submitters {
		wait = append(wait, strings.TrimSpace(submitter.Wait().Exits(0).Stdout))
	}
	s.Run(wait...)
	for _, word := range []string{"has1of1", "has2of2", "has3of3"} {
		equal(t, "jobs that noted "+word, len(s.notes("", word)), 3*each)
	}
}

func TestAGPUPassesOnOnlyWhenItsJobIsGone(t *testing.T) {
	t.Parallel()
	s := start(t, pool.Options{GPUs: 1})
	first := submit(s.User, "stubborn", "--gpus", "1")
	s.awaitNote(first, 1, "alive")
	second := submit(s.User, "", "--gpus", "1")
	s.Run("rm", first)
	s.Run("wait", second)
	inOrder(t, "the removed job's end before the next one's start", s.lastSeen(first), s.awaitNote(second, 1, "start").at)
	equal(t, "state", s.Job(first).State, "removed")
}

// The other tests rest on the witnesses' locks.
func TestWitnessesSeeASharedGPU(t *testing.T) {
	t.Parallel()
	s := site{pool.Start(t, pool.Options{GPUs: 1}), t}
	s.awaitNote(submit(s.User, "gate never", "--gpus", "1"), 1, "start")
	s.Run("run", "--", "env", "CUDA_VISIBLE_DEVICES=0", "bash", "-c", prelude)
	equal(t, "clashes", len(s.notes("", "clash")), 1)
}

func TestAJobSeesOnlyItsOwnGPUs(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 3})
	const report = `echo "${CUDA_VISIBLE_DEVICES-unset}|${ROOST_GPU_UUIDS-unset}|$NVIDIA_VISIBLE_DEVICES"`
	greedy := p.WithEnv("CUDA_VISIBLE_DEVICES=0,1,2", "NVIDIA_VISIBLE_DEVICES=all")
	equal(t, "without GPUs", greedy.Run("run", "--env", "CUDA_VISIBLE_DEVICES=1", "--", "sh", "-c", report).Stdout, "||void\n")

	id := greedy.Script(report, "--gpus", "2")
	placed := p.Await(id, "completed").Placements[0].GPUUUIDs
	var indices []string
	for i, gpu := range p.Status().Nodes[0].GPUs {
		if slices.Contains(placed, gpu.UUID) {
			indices = append(indices, fmt.Sprint(i))
		}
	}
	equal(t, "GPUs placed", len(indices), 2)
	uuids := strings.Join(placed, ",")
	equal(t, "with GPUs", p.Run("logs", id).Stdout, strings.Join(indices, ",")+"|"+uuids+"|"+uuids+"\n")
}

func TestGPUsAreFoundThroughNVML(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{Env: fakenvml.Build(t).Env(fakenvml.Script{GPUs: 2, ReversePCI: true})})
	gpus := p.Status().Nodes[0].GPUs
	equal(t, "GPUs", len(gpus), 2)
	for i, gpu := range gpus {
		if gpu.UUID != fakenvml.UUID(1-i) || gpu.Model != fakenvml.Model || gpu.MemoryMiB != fakenvml.MemoryMiB || gpu.Simulated || !gpu.Healthy {
			t.Errorf("GPU %d is %+v", i, gpu)
		}
	}
	p.Run("status").Says(fakenvml.Model).Omits("simulated")
	p.Run("run", "--gpus", "2", "--", "printenv", "ROOST_GPU_UUIDS").Says(fakenvml.UUID(1) + "," + fakenvml.UUID(0))
}

func TestWithoutAWorkingDriverTheNodeRunsCPUJobs(t *testing.T) {
	t.Parallel()
	const driverNotLoaded = "init=9"
	for _, fault := range []string{driverNotLoaded, "init=crash"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			p := pool.New(t, pool.Options{Env: fakenvml.Build(t).Env(fakenvml.Script{GPUs: 2, Faults: []string{fault}})})
			up := p.Up()
			node := p.Status().Nodes[0]
			if len(node.GPUs) != 0 || len(node.Notes) != 1 {
				t.Fatalf("want no GPU and one note, got %+v", node)
			}
			cause := node.Notes[0]
			p.Run("run", "--", "echo", "ran").Says("ran").Omits(cause)
			p.Try("submit", "--gpus", "1", "--", "true").Exits(1).Says("GPU")
			equal(t, "mentions by up", strings.Count(up.Stdout+up.Stderr, cause), 1)
			equal(t, "mentions in the log", strings.Count(p.Log(), cause), 1)
		})
	}
}
