package grid

import (
	"crypto/x509"
	"encoding/pem"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
	"github.com/roost-sched/roost/test/internal/site"
)

func (c *client) hrefs(id, dir string, headers ...string) string {
	c.t.Helper()
	var list struct {
		Hrefs []string `xml:"response>href"`
	}
	check(c.t, xml.Unmarshal([]byte(c.do("PROPFIND", "/jobs/"+id+"/session"+dir, "", headers...).is(207).body), &list))
	return strings.ReplaceAll(strings.Join(list.Hrefs, "|"), "/arex/rest/1.0/jobs/"+id+"/session", "")
}

func TestAWholeJob(t *testing.T) {
	t.Parallel()
	s := site.Start(t, site.Options{Grid: "queues: {gpu: {gpus: 1, max_time: 1h}}"})
	c := as(t, s, "s1")
	c.do("GET", "/info", "", "Accept: text/xml").is(200, "<URL>https://"+s.Address+"/arex</URL>", "<Name>gpu</Name>",
		"<MaxSlotsPerJob>16<", "<MaxMainMemory>65536<", "<MaxWallTime>3600<", "<AppName>ENV/GPU<")
	c.do("GET", "/jobs", "").is(200, `{"job":[]}`)

	id := c.submit(`&(executable=run.sh)(arguments="$(x) {cluster} $$(y)")(stdin=data/in)(stdout=logs/out)(gmlog=gm)(notify=x)
		(runtimeenvironment=ENV/GPU 2)(outputfiles=("plots/" "")(absent ""))`)
	program := `#!/bin/sh
		echo "$1 $(id -un) $ROOST_GPU_UUIDS $GRID_GLOBAL_JOBID"; test "$HOME" = "$PWD" || exit 9
		mkdir plots; tr a-z A-Z >'plots/a b'; touch scrap`
	c.put(id, "run.sh", "replaced before it runs").is(200)
	c.put(id, "run.sh", program).is(200)
	c.put(id, "other", "").is(403, "not among the input files")
	c.await(id, "PREPARING")
	c.put(id, "data/in", "some input").is(200)
	if a := c.await(id, "FINISHED"); a.ExitCode != "0" || a.LocalIDFromManager != "1.0" {
		t.Errorf("got %+v", a)
	}
	c.put(id, "data/in", "some input").is(200)
	c.put(id, "data/in", "some more").is(409, "takes no more input")

	gpus := s.Job("1").Placements[0].GPUUUIDs
	c.get(id, "logs/out").is(200, fmt.Sprintf("$(x) {cluster} $$(y) %s %s,%s %s\n", s.Account, gpus[0], gpus[1], id))
	s.Run("show", "--json", "1").Says(`"class":"grid"`, `"time_limit_s":3600`, `"workspace":"lab"`, `"AuthTokenSubject":"\"s1\""`)
	if got := c.do("GET", "/jobs/"+id+"/session/plots/a%20b", "", "Range: bytes=5-").is(206).body; got != "INPUT" {
		t.Errorf("the range is %q", got)
	}
	c.get(id, "gm/errors").is(200, "no effect at this site: notify", "queued as job 1.0", "FINISHED")
	c.get(id, "").is(200, `{"dir":["gm","logs","plots"],"file":[]}`)
	for _, listing := range [][2]string{
		{c.hrefs(id, "", "Depth: 0"), "/"},
		{c.hrefs(id, "", "Depth: 1"), "/|/gm/|/logs/|/plots/"},
		{c.hrefs(id, "/plots/"), "/plots/|/plots/a%20b"},
		{c.hrefs(id, "/plots/", "User-Agent: ARC"), "/plots/|/plots/a b"},
	} {
		if listing[0] != listing[1] {
			t.Errorf("listed %s, want %s", listing[0], listing[1])
		}
	}
	c.do("POST", "/jobs?action=status", "<jobs><job><id>"+id+"</id></job><job><id>a&lt;b</id></job></jobs>", "Accept: text/xml").
		is(201, "<status-code>200</status-code>", "<state>FINISHED</state>", "<status-code>404</status-code>", "<id>a&lt;b</id><state>None</state>")
	c.do("GET", "/jobs?state=RUNNING,FINISHED", "").is(200, id)
	c.do("GET", "/jobs?state=RUNNING", "").is(200, "[]")
	c.must("restart", id, "409")
	c.must("clean", id, "202")
	c.must("status", id, "404")
	awaitErased(t, s, id)

	answer, _ := io.ReadAll(c.raw("POST https://ce/arex/rest/1.1/delegations?action=new HTTP/1.1\r\nTOKEN\r\nConnection: close\r\n\r\n"))
	block, _ := pem.Decode(answer)
	if block == nil || !strings.Contains(string(answer), "\r\nlocation: /arex/rest/1.1/delegations/") {
		t.Fatalf("a delegation began with %s", answer)
	}
	_, err := x509.ParseCertificateRequest(block.Bytes)
	check(t, err)
}

func TestHowJobsEnd(t *testing.T) {
	t.Parallel()
	s := site.Start(t, site.Options{})
	c := as(t, s, "s1")
	const sleeper = "&(executable=/bin/sleep)(arguments=600)"
	late, failing := c.submit(sleeper+"(walltime=1s)"), c.submit(script("test -e tried || { touch tried; exit 3; }", ""))
	c.await(c.submit(sleeper+"(runtimeenvironment=ENV/GPU 5)"), "FAILED", "can never start")
	c.await(c.submit("&(executable=/no/such)"), "FAILED", "/no/such")
	if a := c.await(failing, "FAILED"); a.ExitCode != "3" {
		t.Errorf("got %+v", a)
	}
	c.must("restart", failing, "202")
	c.await(failing, "FINISHED")

	waiting := c.submit(sleeper + `(inputfiles=(in ""))`)
	c.must("kill", waiting, "202")
	if c.put(waiting, "in", "").is(409); c.await(waiting, "KILLED").LocalIDFromManager != "" {
		t.Error("a job that was killed before its upload reached the pool")
	}

	id := c.submit(sleeper)
	local := c.await(id, "RUNNING").LocalIDFromManager
	s.Run("hold", local)
	c.await(id, "HELD")
	s.Run("release", local)
	c.await(id, "RUNNING")
	s.Run("rm", local)
	c.await(id, "KILLED", "the site removed it")

	// HTCondor cleans a job that is still dying.
	id = c.submit(script("trap '' TERM; mkdir d; chmod 0 d; echo up; sleep 600", ""))
	local = c.await(id, "RUNNING").LocalIDFromManager
	pool.Eventually(t, "the output so far", func() bool { return c.get(id, "out").body == "up\n" })
	c.must("kill", id, "202")
	c.must("clean", id, "202")
	awaitErased(t, s, id)
	if job := s.Job(local); job.State != "removed" {
		t.Errorf("the sandbox has gone, and its job is %+v", job)
	}

	// With an exit code, HTCondor would take this for a normal end.
	if a := c.await(late, "FAILED", "time limit"); a.ExitCode != "" {
		t.Errorf("got %+v", a)
	}
}

func TestGridJobsObeyThePolicy(t *testing.T) {
	t.Parallel()
	s := site.Start(t, site.Options{Policy: "rules: [{name: spare, jobs: [grid], leave_gpus: 1}]\nopportunistic: [grid]"})
	c := as(t, s, "s1")
	gpus := func(n int) string {
		return c.submit(fmt.Sprintf("&(executable=/bin/sleep)(arguments=600)(runtimeenvironment=ENV/GPU %d)", n))
	}
	first := gpus(3)
	c.await(first, "RUNNING")
	second := gpus(1)
	s.Run("why", c.await(second, "QUEUING").LocalIDFromManager).Says("rule spare")
	c.must("kill", second, "202")
	c.await(second, "KILLED")

	// The account's own jobs are batch jobs, which the rule does not bind, and which evict the grid's.
	batch := s.AsOrSelf(s.Account).Script("sleep 600", "--gpus", "4")
	s.Await(batch, "running")
	s.Run("show", "--json", batch).Says(`"class":"batch"`)
	c.await(first, "QUEUING")
	s.Run("rm", batch)
	c.await(first, "RUNNING")

	s.Reserve("--gpus", "4", "--for", "1h")
	c.await(first, "QUEUING")
}

func TestANodeWithOtherFiles(t *testing.T) {
	t.Parallel()
	s, _ := site.New(t, site.Options{})
	s.Found("--no-jobs")
	ce := *s
	ce.Pool = s.Add("schedd", "ce", "--grid", s.Address)
	s.Machine("wrong").TryJoin(s.Invite("startd"), "--grid", "127.0.0.1:0").Exits(1).Says("takes no --grid")
	s.Add("startd", "far", "--label", "filesystem_domain=far")
	c := as(t, &ce, "s1")

	id := c.submit(`&(executable=bin/run)(inputfiles=(data/in ""))(stdout=logs/out)(gmlog=gm)(outputfiles=(plots/ ""))`)
	lacking := c.submit(script("echo tried", `(outputfiles=(absent ""))`))
	c.put(id, "data/in", "some input").is(200)
	c.put(id, "bin/run", "#!/bin/sh\necho \"$HOME\"; mkdir -p plots/a; cp data/in plots/a/b; touch scrap").is(200)
	c.await(id, "FINISHED")
	c.get(id, "logs/out").is(200, "far.state/scratch/")
	c.get(id, "plots/a/b").is(200, "some input")
	c.get(id, "scrap").is(404)
	c.await(lacking, "FAILED", "absent")
	c.get(lacking, "out").is(200, "tried")

	// Jobs are still taken while the pool has no leader.
	s.Kill()
	late, unwanted := c.submit(script("cat in", `(inputfiles=(in ""))`)), c.submit(quick)
	c.put(late, "in", "patient").is(200)
	c.await(unwanted, "SUBMITTING")
	c.must("kill", unwanted, "202")
	s.Up()
	c.await(late, "FINISHED")
	c.get(late, "out").is(200, "patient")
	if job := s.Job(c.await(unwanted, "KILLED").LocalIDFromManager); job.Attempts != 0 {
		t.Errorf("a job that was killed before the pool had it ran: %+v", job)
	}
}

func TestSandboxesElsewhere(t *testing.T) {
	t.Parallel()
	s, flags := site.New(t, site.Options{})
	elsewhere := filepath.Join(s.Shared, "sandboxes")
	install(t, s.File("keys/none"), "")
	check(t, errors.Join(os.Mkdir(elsewhere, 0o755), os.Symlink(elsewhere, s.File("sandboxes"))))
	s.Up(flags...)
	c := as(t, s, "s1")
	where := func() string {
		id := c.submit(script("pwd >where", `(outputfiles=("/" ""))`))
		c.await(id, "FINISHED")
		return filepath.Dir(c.get(id, "where").is(200).body)
	}
	if got := where(); got != elsewhere {
		t.Errorf("the job ran in %s, want %s", got, elsewhere)
	}
	apply(s, site.Options{Grid: "staging: always"})
	pool.Eventually(t, "a job to be staged", func() bool { return where() == filepath.Join(s.State, "scratch") })
}
