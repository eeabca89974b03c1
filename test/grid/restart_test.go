package grid

import (
	"encoding/json"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
	"github.com/roost-sched/roost/test/internal/site"
)

func TestJobsSurviveACrash(t *testing.T) {
	t.Parallel()
	s := site.Start(t, site.Options{})
	c := as(t, s, "s1")
	running := c.submit(script("until test -e "+s.Shared+"/go; do sleep 0.1; done; echo done; touch "+s.Shared+"/ended; exit 4", ""))
	unanswered, damaged := c.submit(quick), c.submit(quick)
	half := c.submit(script("cat a b", `(inputfiles=(a "")(b ""))`))
	c.put(half, "a", "before ").is(200)
	c.startUpload(half, "b", 1000)
	pool.Eventually(t, "the upload to be under way", func() bool { return len(filesIn(s, half)) == 2 })
	unowned := c.submit(script("cat a", `(inputfiles=(a ""))`))
	c.await(running, "RUNNING")
	c.await(damaged, "FINISHED")
	local := c.await(unanswered, "FINISHED").LocalIDFromManager
	s.Kill()

	// As if the crash had come before the pool's answer, and the pool had since forgotten the request's key.
	var record map[string]any
	path := s.File("jobs/" + unanswered + ".json")
	check(t, json.Unmarshal([]byte(s.ReadFile(path)), &record))
	record["cluster"], record["outcome"], record["restarts"] = 0, nil, 7
	text, err := json.Marshal(record)
	check(t, err)
	install(t, path, string(text))
	install(t, s.File("jobs/"+damaged+".json"), "{")
	// As if it had come between the making of a sandbox and its being given away.
	check(t, os.Chown(s.File("sandboxes/"+unowned), os.Geteuid(), os.Getegid()))
	install(t, s.Shared+"/go", "")
	s.Up().Says("Grid clients reach it at https://"+s.Address+"/arex", damaged+".json is damaged")

	if a := c.await(running, "FAILED"); a.ExitCode != "4" || c.get(running, "out").body != "done\n" {
		t.Errorf("got %+v", a)
	}
	if got := c.await(unanswered, "FINISHED").LocalIDFromManager; got != local {
		t.Errorf("job %s was submitted again as %s", local, got)
	}
	c.put(unowned, "a", "input").is(200)
	c.await(unowned, "FINISHED")
	c.put(half, "b", "after").is(200)
	c.await(half, "FINISHED")
	if c.get(half, "out").is(200, "before after"); len(filesIn(s, half)) != 3 {
		t.Errorf("the broken upload is still there: %q", filesIn(s, half))
	}
}

func TestEachJobRunsOnceThroughCrashes(t *testing.T) {
	t.Parallel()
	s := site.Start(t, site.Options{})
	c := as(t, s, "s1")
	var accepted sync.Map
	for range 3 {
		var count atomic.Int32
		var clients sync.WaitGroup
		for range 4 {
			clients.Go(func() {
				for range 10 {
					r, err := c.try("POST", "/jobs?action=new", strings.NewReader(script("echo ran >>runs", "")))
					var list struct{ Job []item }
					if count.Add(1); err == nil && json.Unmarshal([]byte(r.body), &list) == nil {
						accepted.Store(list.Job[0].ID, true)
					}
				}
			})
		}
		for count.Load() < 8 {
			c.do("GET", "/jobs", "")
		}
		s.Kill()
		clients.Wait()
		s.Up()
	}
	listed := c.do("GET", "/jobs", "").items()
	for _, job := range listed {
		accepted.Delete(job.ID)
		if c.await(job.ID, "FINISHED"); c.get(job.ID, "runs").body != "ran\n" {
			t.Errorf("%s did not run once", job.ID)
		}
	}
	accepted.Range(func(id, _ any) bool { t.Errorf("%q was accepted, and is lost", id); return true })
	if ended := s.Jobs("history", "--all"); len(listed) < 24 || len(ended) != len(listed) || len(s.Jobs("q")) > 0 {
		t.Errorf("%d grid jobs became %d in the pool", len(listed), len(ended))
	}
}
