package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestAWindowOpensEvictsAndCloses(t *testing.T) {
	t.Parallel()
	paced(t, func(unit time.Duration) error {
		base := fmt.Sprintf("timezone: UTC\nbatch: {grace: %v}\n", 2*unit)
		s := start(t, pool.Options{GPUs: 1, Policy: base})
		job := submit(s.AsOrSelf("nobody"), "[ $ROOST_ATTEMPT = 2 ] || stubborn", "--gpus", "1", "--time", "1h")
		s.awaitNote(job, 1, "alive")
		opens := time.Now().UTC().Add(5 * unit).Truncate(time.Second)
		closes := opens.Add(3 * unit)
		applied := s.Run("policy", "apply", s.WriteFile("quiet.yaml", base+fmt.Sprintf(
			"windows: {quiet: {hours: %q}}\nrules: [{name: hush, during: quiet, deny: true, overrun: evict}]",
			opens.Format(time.TimeOnly)+"-"+closes.Format(time.TimeOnly))))
		if time.Until(opens) < 2*unit {
			return errors.New("the policy came too late for a full grace")
		}
		applied.Says("job "+job, "evicted", "hush")

		again := s.awaitNote(job, 2, "start").at
		inOrder(t, "the window's close before the second attempt", closes, again)
		s.Run("wait", job)
		equal(t, "events", kindsOf(s.Events(), job), []string{"job-started", "job-evicting", "job-evicted", "job-started", "job-ended"})
		return errors.Join(
			onTime("the signal", firstAt(s.notes(job, "term")), opens.Add(-2*unit), unit),
			onTime("the kill", s.lastSeen(job), opens, unit),
			onTime("the job's use of its grace", opens, s.lastSeen(job), unit),
			onTime("the second attempt", again, closes, unit),
		)
	})
}

func TestAWindowThatOpenedWhileTheDaemonWasDownEvicts(t *testing.T) {
	t.Parallel()
	paced(t, func(unit time.Duration) error {
		s := start(t, pool.Options{})
		job := submit(s.User, "gate never", "--time", "1h")
		pid := s.awaitNote(job, 1, "start").pid
		opens := time.Now().UTC().Add(4 * unit)
		s.Run("policy", "apply", s.WriteFile("quiet.yaml", pool.QuickPolicy+fmt.Sprintf(
			"timezone: UTC\nwindows: {quiet: {hours: %q}}\nrules: [{name: hush, during: quiet, deny: true, overrun: evict}]",
			opens.Format(time.TimeOnly)+"-"+opens.Add(time.Hour).Format(time.TimeOnly))))
		s.Kill()
		if time.Until(opens) < 2*time.Second {
			return errors.New("the daemon saw the eviction begin")
		}
		time.Sleep(time.Until(opens))
		s.Up()
		s.awaitExit(pid)
		s.Await(job, "idle")
		s.Run("why", job).Says("hush")
		return nil
	})
}

func TestPolicyApplyHistoryAndRollback(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 2})
	running := p.Script("sleep 600", "--gpus", "1", "--time", "10m")
	p.Await(running, "running")
	const strict = pool.QuickPolicy + "rules: [{name: spare, leave_gpus: 1}]\n"
	file := p.WriteFile("strict.yaml", strict)
	waiting := p.Script("true", "--gpus", "2", "--time", "10m")

	p.Run("policy", "check", file)
	p.Try("policy", "apply", p.WriteFile("bad.yaml", "\nqueue: fare\n")).Exits(1).Says("line 2", "fair")
	p.Run("policy", "apply", "--dry-run", file).Says("+rules:", "job "+waiting+".0")
	equal(t, "the policy so far", p.Run("policy", "show").Stdout, pool.QuickPolicy)
	p.Run("policy", "apply", file).Says("+rules:", "job "+waiting+".0", "Version 2")
	p.Run("policy", "apply", file).Says("Nothing changes")
	equal(t, "the policy", p.Run("policy", "show").Stdout, strict)

	blocked := p.Script("true", "--gpus", "1", "--time", "1m")
	p.Run("why", blocked).Says("is idle", "spare")
	p.Try("submit", "--gpus", "2", "--", "true").Exits(1).Says("spare")
	p.Run("policy", "rollback").Says("-rules:", "Version 3")
	p.Run("wait", blocked)

	p.Kill()
	p.Up()
	type version struct {
		Version      int
		Author, Text string
	}
	var history []version
	p.JSON(&history, "policy", "history")
	equal(t, "history", history, []version{{}, {1, p.Name, pool.QuickPolicy}, {2, p.Name, strict}, {3, p.Name, pool.QuickPolicy}})
}
