package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestEventsAreFollowedAcrossARestart(t *testing.T) {
	t.Parallel()
	paced(t, func(time.Duration) error {
		p := start(t, pool.Options{})
		follow := p.Background("events", "-f", "--json")
		follow.Await("policy-applied")
		p.Run("run", "--", "true")
		follow.Await("job 1.0 completed")
		if err := p.crash(func() {}); err != nil {
			return err
		}
		p.Try("run", "--", "false").Exits(1)
		follow.Await("job 2.0 failed")
		equal(t, "what was followed", follow.Stdout(), p.Run("events", "--json").Stdout)
		equal(t, "events of a job", kindsOf(p.Events(), "2.0"), []string{"job-started", "job-ended"})
		return nil
	})
}

func TestHooksGetTheirEvents(t *testing.T) {
	t.Parallel()
	posted := make(chan pool.Event, 100)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var e pool.Event
		if err := json.NewDecoder(r.Body).Decode(&e); err != nil {
			t.Error(err)
		}
		posted <- e
	}))
	t.Cleanup(server.Close)
	p := pool.Start(t, pool.Options{GPUs: 1})
	p.Spawn("sh", "-ec", `umask 077; mkdir -p "$0/hooks"; cd "$0/hooks"; echo "$1" >chat; echo "$2" >notify; chmod +x notify`,
		p.State, server.URL, "#!/bin/sh\n"+`echo "$ROOST_EVENT $ROOST_EVENT_JOB $(cat)" >>"$SHARED/hooked"`).Wait().Exits(0)
	p.Run("policy", "apply", p.WriteFile("hooks.yaml", `
hooks:
  - {events: [job-ended], command: notify}
  - {events: [reservation-made], webhook: chat}
`))

	u := p.AsOrSelf("nobody")
	u.Run("run", "--", "true")
	r := u.Reserve("--gpus", "1", "--at", "+1h", "--for", "1h")
	if got := p.AwaitFile(p.Shared + "/hooked"); !strings.HasPrefix(got, `job-ended 1.0 {"seq":`) {
		t.Errorf("the command got %q", got)
	}
	pool.Eventually(t, "the webhook", func() bool { return len(posted) > 0 })
	if e := <-posted; e.Kind != "reservation-made" || e.Reservation != r.ID || e.Owner != u.Name {
		t.Errorf("the webhook got %+v", e)
	}
}
