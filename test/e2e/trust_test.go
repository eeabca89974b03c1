package e2e

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/roost-sched/roost/internal/identity"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
	"github.com/roost-sched/roost/test/internal/pool"
)

func TestOnlyTheOwnerOrAnAdminChangesAJob(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 1, Policy: pool.QuickPolicy + "admins: [bin]"})
	owner, other, admin := p.As("daemon"), p.As("nobody"), p.As("bin")
	idle, held := owner.Script("true", "--at", "+1h"), owner.Script("true", "--hold")
	r := owner.Reserve("--gpus", "1", "--at", "+5h", "--for", "1h")
	own := other.Script("true", "--hold")
	before := owner.Jobs("q")
	for _, args := range [][]string{
		{"rm", idle}, {"rm", own, idle}, {"hold", idle}, {"release", held}, {"edit", idle, "--at", "now"}, {"logs", idle},
		{"reservation", "release", r.ID}, {"reservation", "extend", r.ID, "1h"},
		{"submit", "--reservation", r.ID, "--", "true"}, {"edit", own, "--reservation", r.ID},
		{"reserve", "--maintenance", "--at", "+9h", "--for", "1h"},
		{"policy", "apply", other.WriteFile("coup.yaml", "admins: [nobody]")}, {"policy", "rollback"},
	} {
		other.Try(args...).Exits(1).Says("permission denied")
	}
	equal(t, "the queue", owner.Jobs("q"), before)
	equal(t, "reservations", p.Reservations(), []pool.Reservation{r})

	other.Run("rm", "--all")
	admin.Run("rm", "--all")
	equal(t, "the queue after others' rm --all", idsOf(p.Jobs("q")), []string{idle + ".0", held + ".0"})
	admin.Run("rm", idle)
	admin.Run("reservation", "release", r.ID)
	equal(t, "the command, to an admin", admin.Await(idle, "removed").Command, []string{"sh", "-c", "true"})
}

func TestOthersSeeNothingPrivate(t *testing.T) {
	t.Parallel()
	const secret = "s3cret"
	s := start(t, pool.Options{GPUs: 1})
	owner, other := s.As("daemon").WithEnv("TOKEN="+secret), s.As("nobody")
	running := submit(owner, "echo "+secret+"; note said; gate never", "--gpus", "1", "--name", "public", "--time", "1h")
	s.awaitNote(running, 1, "said")
	queued := []string{running, owner.Submit("--gpus", "1", "--", "echo", secret), owner.Submit("--hold", "--", secret)}
	ended := []string{
		owner.Submit("--hold", "--", "./"+secret),
		owner.Submit("--output", "/"+secret+"/out", "--", "true"),
		owner.Script("echo " + secret + " >&2; exit 3"),
		owner.Submit(owner.WriteFile("a.sub", "executable = /bin/cat\ninput = "+secret+"\n+Project = \""+secret+"\"\nqueue")),
	}
	ended = append(ended, owner.Script("true", "--after", ended[0]))
	owner.Run("release", ended[0])
	for _, id := range ended {
		owner.Await(id, "failed")
	}
	// This one waits to be retried, so that its failure is told as part of why it waits.
	retried := owner.Script("exec ./"+secret, "--retries", "1", "--retry-delay", "1h")
	pool.Eventually(t, "a first failure", func() bool { job := owner.Job(retried); return job.Attempts == 1 && job.State == "idle" })
	all := slices.Concat(queued, ended, []string{retried})
	owner.Run("history").Says(secret)
	owner.Run("show", "--env", running).Says("TOKEN=" + secret)

	commands := [][]string{
		{"q"}, {"q", "--each"}, {"history"}, {"status"}, {"events"}, {"calendar"},
		append([]string{"show", "--env"}, all...), append([]string{"wait"}, ended...), {"logs", running}, {"logs", ended[2]},
		{"reserve", "--gpus", "1", "--for", "1h"}, {"rm", ended[0]}, {"why", ended[0]}, {"why", ended[1]}, {"why", queued[1]}, {"why", retried},
	}
	for _, args := range commands {
		for _, form := range []string{"--json=false", "--json"} {
			if got := other.Try(append(args, form)...).Omits(secret, owner.Dir); got.Code == 2 {
				t.Errorf("wrong usage: %v", got)
			}
		}
	}
	other.Try("submit", "--after", ended[0], "--", "true").Exits(1).Omits(secret)
	other.Run("__complete", "show", "").Omits(secret)
	other.Run("q").Says("public", "daemon")
	other.Run("history").Says("the program was not found")
	other.Spawn("grep", "-rs", "-D", "skip", "-l", secret, s.State).Wait().Omits(s.State)
	s.Spawn("grep", "-rs", "-D", "skip", "-l", secret, s.State).Wait().Says(s.State)
}

func TestACallerCannotNameItself(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{})
	api := roostv1.NewRoostServiceClient(p.As("nobody").Dial())
	id := p.Script("true", "--hold")
	forged := identity.Attach(t.Context(), &roostv1.Caller{Name: "root", Operator: true})

	info, err := api.GetInfo(forged, &roostv1.GetInfoRequest{})
	if err != nil || info.GetUser() != "nobody" {
		t.Errorf("GetInfo: %v, %v", info, err)
	}
	jobs := []*roostv1.JobRef{{Cluster: 1}}
	_, err = api.ControlJobs(forged, &roostv1.ControlJobsRequest{Action: roostv1.JobAction_JOB_ACTION_REMOVE, Jobs: jobs})
	equal(t, "removing", status.Code(err), codes.PermissionDenied)
	output, err := api.ReadOutput(forged, &roostv1.ReadOutputRequest{Job: jobs[0]})
	if err == nil {
		_, err = output.Recv()
	}
	equal(t, "reading output", status.Code(err), codes.PermissionDenied)
	equal(t, "state", p.Job(id).State, "held")
}

func TestPathsAreOpenedWithTheOwnersRights(t *testing.T) {
	t.Parallel()
	const secret = "for root alone"
	p := pool.Start(t, pool.Options{})
	u := p.As("nobody")
	// Root's group may use it too, which catches a job that keeps the daemon's groups.
	closed := p.WriteFile("closed", secret)
	if err := os.Chmod(closed, 0o660); err != nil {
		t.Fatal(err)
	}
	u.Spawn("ln", "-s", closed, "link").Wait().Exits(0)
	settings := p.ReadFile(p.State + "/settings.json")
	for _, path := range []string{closed, "link", p.Path("new"), p.State + "/settings.json", p.State + "/node/journal"} {
		u.Try("run", "--output", path, "--", "echo", "mine").Exits(125).Says("permission denied").Omits(secret)
	}
	u.Try("run", "--error", closed, "--", "true").Exits(125).Omits(secret)
	id := u.Submit(u.WriteFile("a.sub", "executable = /bin/cat\ninput = link\noutput = stolen\nlog = "+closed+"\nqueue"))
	u.Try("wait", id).Exits(125).Says("permission denied")
	equal(t, "the job's output", u.ReadFile("stolen"), "")

	id = u.Script("echo mine", "--output", "out")
	u.Run("wait", id)
	u.Run("logs", id).Says("mine")
	u.Spawn("ln", "-sf", closed, "out").Wait().Exits(0)
	for _, reader := range []*pool.User{u, p.User} {
		reader.Try("logs", id).Exits(1).Says("permission denied").Omits(secret)
	}

	equal(t, "the closed file", p.ReadFile(closed), secret)
	equal(t, "the settings", p.ReadFile(p.State+"/settings.json"), settings)
	if _, err := os.Stat(p.Path("new")); err == nil {
		t.Error("a job made a file in root's directory")
	}
	equal(t, "what others can write in the state", u.Spawn("find", p.State, "-writable").Wait().Stdout, p.Socket()+"\n")
}

func TestJobsRunAsTheirOwner(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{})
	names := []string{"nobody"}
	// An account with a second group, if the machine has one.
	if member := regexp.MustCompile(`(?m):\d+:([^,:\n]+)[^:\n]*$`).FindStringSubmatch(p.ReadFile("/etc/group")); member != nil {
		names = append(names, member[1])
	}
	for _, name := range names {
		u := p.As(name)
		id := u.Script("id; grep CapEff /proc/self/status", "--output", "out")
		equal(t, "owner", u.Await(id, "completed").Owner, name)
		equal(t, "identity", u.ReadFile("out"), p.Spawn("id", name).Wait().Stdout+"CapEff:\t0000000000000000\n")
		equal(t, "the output's owner", p.Spawn("stat", "-c", "%U", u.Path("out")).Wait().Stdout, name+"\n")
	}
}

func TestAUsersPoolServesOnlyThatUser(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 1, Operator: "daemon"})
	equal(t, "the job's user", p.Run("run", "--gpus", "1", "--", "id", "-un").Stdout, "daemon\n")
	other := p.As("nobody")
	other.Try("submit", "--", "true").Exits(1).Says("permission denied", "only if root started it")
	other.Try("down", "--state", p.State).Exits(1).Says("permission denied")

	// Even past the directory, nobody gets to run a program as the pool's user.
	if err := os.Chmod(p.State, 0o755); err != nil {
		t.Fatal(err)
	}
	for _, u := range []*pool.User{other, p.As("root")} {
		u.Try("submit", "--", "true").Exits(1).Says("daemon")
	}
	equal(t, "the queue", idsOf(p.Jobs("q")), nil)
}
