package session

import (
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/internal/fakenvml"
	"github.com/roost-sched/roost/test/internal/pool"
)

const nvmlNotSupported = 3

func TestOnlyWhatIsKnownToBeIdleIsTakenBack(t *testing.T) {
	t.Parallel()
	driver := fakenvml.Build(t)
	driver.SetLoad(t, 1, 80)
	driver.SetLoad(t, 2, -nvmlNotSupported)
	p := pool.Start(t, pool.Options{
		Env:    driver.Env(fakenvml.Script{GPUs: 6}),
		Policy: "batch: {grace: 1s}\nlimits: {idle_timeout: {fallback: 1s}}",
	})
	var spared []string
	for _, flags := range [][]string{
		{"--gpus", "2"}, // one of its two is busy
		{"--gpus", "1"}, // it cannot be read
		{"--gpus", "1", "--idle-timeout", "off"},
		{"--gpus", "0"},
	} {
		spared = append(spared, p.Script("sleep 1000", flags...))
		p.Await(spared[len(spared)-1], "running")
	}
	// These two start after the others and have as long a timeout, so their ends show that the others' time has come.
	batch := p.Script("sleep 1000", "--gpus", "1", "--idle-timeout", "2s")
	term := p.OnTerminal("shell", "--gpus", "1", "--idle-timeout", "2s")
	term.Expect("has left its GPUs idle for 2s, and ends in 1s")
	term.Expect("ended because its GPUs are idle")
	term.Wait().Says("idle timeout")
	wantReason(t, p.Await(batch, "failed"), "idle timeout")
	if !slices.ContainsFunc(p.Events(), func(e pool.Event) bool { return e.Kind == "job-warning" && e.Job == batch+".0" }) {
		t.Error("the batch job's owner was not warned")
	}
	for _, id := range spared {
		if job := p.Job(id); job.State != "running" {
			t.Errorf("job %s is %s: %s", id, job.State, job.Reason)
		}
	}

	p.Kill()
	p.Up()
	driver.SetLoad(t, 1, 0)
	wantReason(t, p.Await(spared[0], "failed"), "idle timeout")
}

func TestTypingIsUse(t *testing.T) {
	t.Parallel()
	driver := fakenvml.Build(t)
	driver.SetLoad(t, 0, 100)
	driver.SetLoad(t, 1, 100)
	p := pool.Start(t, pool.Options{Env: driver.Env(fakenvml.Script{GPUs: 2})})
	term := shell(p.User, "--gpus", "1", "--idle-timeout", "3s")
	witness := p.Script("sleep 1000", "--gpus", "1", "--idle-timeout", "5s")
	driver.SetLoad(t, 0, 0)
	driver.SetLoad(t, 1, 0)
	pool.Eventually(t, "a job with a longer timeout to be ended", func() bool {
		term.Type(" ")
		return p.Job(witness).State == "failed"
	})
	responds(term, "alive")
	term.Expect("idle timeout")
}

func TestADriverThatHangsOrHasNoReadingsEndsNothing(t *testing.T) {
	t.Parallel()
	for name, o := range map[string]pool.Options{
		"hung":      {Env: fakenvml.Build(t).Env(fakenvml.Script{GPUs: 1, Faults: []string{"load0=hang"}})},
		"crashing":  {Env: fakenvml.Build(t).Env(fakenvml.Script{GPUs: 1, Faults: []string{"load0=crash"}})},
		"old":       {Env: fakenvml.Build(t, "nvmlDeviceGetUtilizationRates").Env(fakenvml.Script{GPUs: 1})},
		"simulated": {GPUs: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := pool.Start(t, o)
			p.Run("run", "--gpus", "1", "--idle-timeout", "500ms", "--", "sleep", "4")
			if events := p.Run("events").Stdout; strings.Contains(events, "idle") {
				t.Errorf("a job was taken for idle:\n%s", events)
			}
		})
	}
}
