package e2e

import (
	"testing"
	"time"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestAJobWaitsForAnothersSuccess(t *testing.T) {
	t.Parallel()
	s := start(t, pool.Options{})
	good, bad := submit(s.User, "gate go; note end"), submit(s.User, "gate go; exit 1")
	follows, doomed := submit(s.User, "", "--after", good), submit(s.User, "", "--after", good, "--after", bad)
	s.Run("why", follows).Says("waits for job " + good)
	s.open("go")
	s.Run("wait", follows)
	inOrder(t, "the first job's end before the second's start", s.awaitNote(good, 1, "end").at, s.awaitNote(follows, 1, "start").at)
	s.Try("wait", doomed).Exits(125).Says(bad)
	equal(t, "starts after a failure", len(s.notes(doomed, "start")), 0)
}

func TestRetriesBackOff(t *testing.T) {
	t.Parallel()
	s := start(t, pool.Options{})
	recovers := submit(s.User, "[ $ROOST_ATTEMPT = 3 ]", "--retries", "5", "--retry-delay", "1s")
	hopeless := submit(s.User, "exit 9", "--retries", "1", "--retry-delay", "1s")
	s.Run("wait", recovers)
	s.Try("wait", hopeless).Exits(9)
	equal(t, "attempts of the hopeless job", len(s.notes(hopeless, "start")), 2)
	starts := s.notes(recovers, "start")
	if len(starts) != 3 {
		t.Fatalf("the starts are %v", starts)
	}
	inOrder(t, "one delay before the second attempt", starts[0].at.Add(time.Second), starts[1].at)
	inOrder(t, "two before the third", starts[1].at.Add(2*time.Second), starts[2].at)
}

func TestADeferredJobBlocksNothing(t *testing.T) {
	t.Parallel()
	s := start(t, pool.Options{GPUs: 1})
	later := submit(s.User, "", "--gpus", "1", "--at", "+1h")
	s.Run("run", "--gpus", "1", "--time", "5h", "--", "true")
	at := time.Now().Add(3 * time.Second).Truncate(time.Second)
	s.Run("edit", later, "--at", at.Format(time.RFC3339))
	inOrder(t, "the time asked for before the start", at, s.awaitNote(later, 1, "start").at)
}

func TestWhyNamesTheObstacleAndTheStart(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 2, Policy: pool.QuickPolicy + "timezone: Asia/Tokyo"})
	u := p.AsOrSelf("nobody")
	blocker := p.Await(p.Script("sleep 600", "--gpus", "1", "--time", "1h"), "running")
	wide := u.Script("true", "--gpus", "2", "--time", "1h")
	var why struct {
		ID, Reason    string
		ExpectedStart time.Time `json:"expected_start"`
		Guaranteed    bool
	}
	u.JSON(&why, "why", wide)
	equal(t, "expected start: the limit and the grace", why.ExpectedStart, blocker.StartedAt.Add(time.Hour+time.Second))
	equal(t, "guaranteed", why.Guaranteed, false)
	// The zone is spelt out for a user who is not in the pool's.
	u.Run("why", wide).Says("2 GPUs", "job "+blocker.ID, "estimate", "With --gpus 1", "JST")
	u.WithEnv("TZ=Asia/Tokyo").Run("why", wide).Says("should start at").Omits("Expected start")

	r := u.Reserve("--gpus", "2", "--at", "+5h", "--for", "1h")
	u.JSON(&why, "why", u.Script("true", "--gpus", "2", "--reservation", r.ID))
	equal(t, "expected start in a reservation", why.ExpectedStart, r.Start)
	equal(t, "guaranteed in a reservation", why.Guaranteed, true)
}
