package session

import (
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
	"github.com/roost-sched/roost/test/internal/pool"
)

func TestOnlyTheOwnerAndAdminsGetIn(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{Policy: "batch: {grace: 1s}\nadmins: [bin]"})
	owner, other, admin := p.As("nobody"), p.As("daemon"), p.As("bin")
	id := detached(owner, "echo private; sleep 1000")
	for _, args := range [][]string{{"attach", id}, {"exec", id, "true"}, {"forward", id, "0:8888"}, {"logs", id}} {
		other.Try(args...).Exits(1).Says("permission denied").Omits("private\r")
	}
	other.Try("attach").Exits(1).Says("no session")
	// The command refuses to forward before it listens, so the pool's own refusal needs a bare call.
	stream, err := roostv1.NewRoostServiceClient(other.Dial()).OpenChannel(t.Context())
	if err == nil {
		_ = stream.Send(&roostv1.OpenChannelRequest{Message: &roostv1.OpenChannelRequest_Target{Target: &roostv1.ChannelTarget{
			Job: &roostv1.JobRef{Cluster: 1}, Kind: &roostv1.ChannelTarget_Port{Port: 8888},
		}}})
		_, err = stream.Recv()
	}
	if status.Code(err) != codes.PermissionDenied {
		t.Errorf("forwarding to another's job gives %v", err)
	}
	admin.OnTerminal("attach", id).Expect("private")
	admin.Run("exec", id, "--", "id", "-un").Says("nobody")
}

func TestOnlyShellMakesASession(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{Policy: "batch: {grace: 1s}\nrules: [{name: sessions-only, jobs: [batch], deny: true}]"})
	file := p.WriteFile("claim.sub", "executable = /bin/true\n+InteractiveJob = true\n+Class = \"interactive\"\nclass = interactive\nqueue\n")
	p.Try("submit", file).Exits(1).Says("sessions-only")
	_, err := roostv1.NewRoostServiceClient(p.Dial()).Submit(t.Context(), &roostv1.SubmitRequest{Specs: []*roostv1.JobSpec{{
		Launch: &roostv1.Launch{Command: []string{"true"}, Dir: "/", Terminal: &roostv1.WindowSize{}},
	}}})
	if status.Code(err) != codes.InvalidArgument {
		t.Errorf("submitting a batch job with a terminal gives %v", err)
	}
	var queued struct{ Cluster, Count int }
	if p.Run("shell", "--detach", "--json", "--", "true").Decode(&queued); queued.Cluster != 1 || queued.Count != 1 {
		t.Errorf("shell --detach answers %+v", queued)
	}
	p.Run("wait", "1", "--json").Says(`"class":"interactive"`)
}

func TestSessionsHaveLimitsOfTheirOwn(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{Policy: "batch: {grace: 1s}\ninteractive: {max_time: 2h, max_per_user: 2}"})
	p.Try("shell", "--time", "3h").Exits(1).Says("2h", "interactive.max_time")
	p.Try("shell", "--retries", "1").Exits(1).Says("not retried")
	var racers []*pool.Running
	for range 5 {
		racers = append(racers, p.Background("shell", "--detach", "--at", "+1h"))
	}
	admitted := 0
	for _, racer := range racers {
		if result := racer.Wait(); result.Code == 0 {
			admitted++
		} else {
			result.Says("interactive.max_per_user")
		}
	}
	if limit := p.Job("1").TimeLimitS; admitted != 2 || limit != 7200 {
		t.Errorf("%d sessions were admitted, with a limit of %v s", admitted, limit)
	}
	p.Try("edit", "1", "--time", "3h").Exits(1).Says("interactive.max_time")
	p.Run("submit", "--time", "3h", "--", "true")
}

func TestASessionMayStayUnattachedOnlySoLong(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 1, Policy: "batch: {grace: 1s}\ninteractive: {max_unattached: 3s}"})
	term := shell(p.User)
	p.Run("reserve", "--gpus", "1", "--cpus", "1", "--for", "1h", "--shell", "--detach").Says("roost attach 2.0")
	p.Await("2", "running")
	p.Run("shell", "--detach", "--", "sleep", "1000")
	wantReason(t, p.Await("3", "failed"), "max_unattached")
	responds(term, "attached")
	term.Type(detach)
	wantReason(t, p.Await("1", "failed"), "max_unattached")
	if job := p.Job("2"); job.State != "running" {
		t.Errorf("the reservation's session is %s: %s", job.State, job.Reason)
	}
}

func TestThePolicyBoundsTheIdleTimeoutsOfUsers(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{Policy: "limits: {idle_timeout: {max: 30m, fallback: 20m, force: true}}"})
	u := p.As("nobody")
	u.Try("shell", "--idle-timeout", "31m").Exits(1).Says("30m", "limits.idle_timeout.max")
	u.Try("submit", "--idle-timeout", "off", "--", "true").Exits(1).Says("limits.idle_timeout.force")
	id := u.Script("true", "--hold")
	u.Run("show", id, "--json").Says(`"idle_timeout_s":1200`)
	u.Try("edit", id, "--idle-timeout", "off").Exits(1).Says("limits.idle_timeout.force")
	p.Run("submit", "--idle-timeout", "off", "--", "true")
}
