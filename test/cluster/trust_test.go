package cluster

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"github.com/roost-sched/roost/internal/limits"
	"github.com/roost-sched/roost/internal/pki"
	"github.com/roost-sched/roost/internal/ticket"
	clusterv1 "github.com/roost-sched/roost/proto/roost/cluster/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
	"github.com/roost-sched/roost/test/internal/pool"
)

func issue(u *pool.User, flags ...string) string {
	return strings.TrimSpace(u.Run(append([]string{"token", "issue", "--quiet"}, flags...)...).Stdout)
}

// remote returns the user as on a laptop, with only a token.
func remote(u *pool.User, token string) *pool.User {
	return u.WithEnv("ROOST_ADDR=", "ROOST_TOKEN="+token)
}

func parse(t *testing.T, kind ticket.Kind, text string) *roostv1.Ticket {
	t.Helper()
	parsed, err := kind.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func credentialsOf(t *testing.T, member *pool.Pool) *pki.Credentials {
	t.Helper()
	c := &pki.Credentials{}
	if err := c.Set([]byte(member.ReadFile(filepath.Join(member.State, "member", "credentials.pem")))); err != nil {
		t.Fatal(err)
	}
	return c
}

func dial(t *testing.T, addr string, config *tls.Config) *grpc.ClientConn {
	t.Helper()
	conn, err := grpc.NewClient("passthrough:///"+addr, grpc.WithTransportCredentials(credentials.NewTLS(config)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func anyone(pki.Identity) error { return nil }

func TestInvitationsThatAreRefused(t *testing.T) {
	t.Parallel()
	p := pool.New(t, pool.Options{}).Found()
	late := p.Machine("late")

	var brief struct {
		Invitation string
		Expires    time.Time
	}
	p.JSON(&brief, "invite", "--role", "startd", "--for", "1s")
	pool.Eventually(t, "the invitation to expire", func() bool { return time.Since(brief.Expires) > time.Second })
	late.TryJoin(brief.Invitation).Exits(1).Says("expired")

	once := p.Invite("startd", "--uses", "1")
	p.Machine("early").TryJoin(once).Exits(0)
	late.TryJoin(once).Exits(1).Says("used up")

	good := p.Invite("startd")
	late.TryJoin(good[:len(good)/2]).Exits(1).Says("cut short")
	late.TryJoin(issue(p.User)).Exits(1).Says("no invitation")
	late.TryJoin(good, "--name", "early").Exits(1).Says("already has a member named early")

	impostor := parse(t, ticket.Invitation, good)
	impostor.Addresses = []string{pool.New(t, pool.Options{}).Found().Listen}
	late.TryJoin(ticket.Invitation.Format(impostor)).Exits(1).Says("does not match the pin")

	promoted := parse(t, ticket.Invitation, good)
	promoted.Role = roostv1.Role_ROLE_NEGOTIATOR
	climber := p.Machine("climber")
	climber.TryJoin(ticket.Invitation.Format(promoted), "--listen", climber.Listen)
	if members := p.Members(); len(members) != 1 {
		t.Errorf("an edited invitation made these members: %+v", members)
	}

	printed := p.Run("invite", "--role", "startd").Stdout
	_, command, _ := strings.Cut(printed, "  roost ")
	late.Run(append(strings.Fields(command), "--state", late.State, "--name", late.Host)...)
}

func TestACertificateServesOnlyItsRole(t *testing.T) {
	t.Parallel()
	p := pool.New(t, pool.Options{}).Found()
	worker := credentialsOf(t, p.Add("startd", "worker"))
	conn := dial(t, p.Listen, worker.Client(pki.MembersName, anyone))
	_, err := roostv1.NewRoostServiceClient(conn).GetStatus(t.Context(), &roostv1.GetStatusRequest{})
	if status.Code(err) != codes.PermissionDenied {
		t.Errorf("a startd that acts as a schedd gets %v", err)
	}
	_, err = roostv1.NewRoostServiceClient(dial(t, p.Listen, worker.Client(pki.UsersName, anyone))).GetStatus(t.Context(), &roostv1.GetStatusRequest{})
	if status.Code(err) != codes.Unauthenticated {
		t.Errorf("a startd that acts as a user gets %v", err)
	}

	raft, err := tls.Dial("tcp", p.Listen, worker.Client(pki.RaftName, anyone))
	if err != nil {
		t.Fatal(err)
	}
	defer raft.Close()
	_ = raft.SetDeadline(time.Now().Add(pool.Patience))
	if heard, err := io.ReadAll(raft); len(heard) > 0 || os.IsTimeout(err) {
		t.Errorf("a startd that acts as a negotiator hears %q, %v", heard, err)
	}

	p.Run("node", "remove", "worker")
	_, err = clusterv1.NewClusterServiceClient(conn).Renew(t.Context(), &clusterv1.RenewRequest{})
	if status.Code(err) != codes.Unauthenticated {
		t.Errorf("a removed startd gets %v", err)
	}
}

func TestCertificatesRenewThemselves(t *testing.T) {
	t.Parallel()
	p := pool.New(t, pool.Options{Env: []string{"ROOST_CERTIFICATE_LIFETIME=12s"}}).Found("--no-jobs")
	worker := p.Add("startd", "worker")
	_, expiry := credentialsOf(t, worker).Validity()
	if time.Until(expiry) > time.Minute {
		t.Fatalf("the first certificate lasts until %v", expiry)
	}
	pool.Eventually(t, "the first certificates to expire", func() bool { return time.Since(expiry) > time.Second })
	worker.Down()
	worker.Up()
	remote(p.User, issue(p.User)).Run("run", "--", "true")
}

func TestStrangersHarmNobody(t *testing.T) {
	t.Parallel()
	p := pool.New(t, pool.Options{}).Found("--no-jobs")
	token := issue(p.User)
	pin := parse(t, ticket.Token, token).Pin
	junk := bytes.Repeat([]byte{0xff, 0, 0x16, 3}, 1<<18)
	for range 100 {
		silent, err := net.Dial("tcp", p.Listen)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = silent.Close() })
	}
	for _, service := range []string{"", pki.UsersName, pki.JoinName, pki.MembersName, pki.RaftName} {
		conn, err := net.Dial("tcp", p.Listen)
		if err != nil {
			t.Fatal(err)
		}
		if service != "" {
			conn = tls.Client(conn, pki.Pinned(pin, service, roostv1.Role_ROLE_NEGOTIATOR))
		}
		_ = conn.SetDeadline(time.Now().Add(pool.Patience))
		_, _ = conn.Write(junk) // it may be cut off
		if _, err := io.Copy(io.Discard, conn); os.IsTimeout(err) {
			t.Errorf("junk for %q is not turned away", service)
		}
		_ = conn.Close()
	}
	joining := clusterv1.NewJoinServiceClient(dial(t, p.Listen, pki.Pinned(pin, pki.JoinName, roostv1.Role_ROLE_NEGOTIATOR)))
	if _, err := joining.Join(t.Context(), &clusterv1.JoinRequest{PublicKey: junk}); status.Code(err) != codes.ResourceExhausted {
		t.Errorf("a request of 1 MiB to join gets %v", err)
	}

	p.Add("startd", "worker")
	remote(p.User, token).Run("run", "--", "echo", "served").Says("served")
}

func TestSlowAndGreedyUsersHarmNobody(t *testing.T) {
	t.Parallel()
	p := pool.New(t, pool.Options{}).Found()
	door := p.Add("schedd", "door")
	p.Run("rm", p.Submit("--hold", "--count", "100000", "--", "true"))
	p.Submit("--hold", "--count", "100000", "--", "true")

	// These share the schedd's one connection to the leader, and stop reading far short of their ends.
	api := roostv1.NewRoostServiceClient(door.Dial())
	for _, scope := range []roostv1.JobScope{roostv1.JobScope_JOB_SCOPE_QUEUE, roostv1.JobScope_JOB_SCOPE_HISTORY} {
		for range 4 {
			listing, err := api.ListJobs(t.Context(), &roostv1.ListJobsRequest{Scope: scope})
			if err == nil {
				_, err = listing.Recv()
			}
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	_, err := api.Submit(t.Context(), &roostv1.SubmitRequest{IdempotencyKey: strings.Repeat("x", limits.RequestBytes)})
	if status.Code(err) != codes.ResourceExhausted {
		t.Errorf("a request past the limit gets %v", err)
	}

	door.Run("run", "--", "echo", "served").Says("served")
	door.Run("backup", "kept") // which writes the history out
}

func TestATokenWorksUntilItExpiresOrIsRevoked(t *testing.T) {
	t.Parallel()
	all := three(t, pool.Options{})
	p := all["node1"]
	token := issue(p.User, "--label", "laptop")
	away := remote(p.User, token)
	away.Run("run", "--", "sh", "-c", `echo "<${ROOST_TOKEN-unset}>"`).Says("<unset>")
	away.Try("token", "issue").Exits(1).Says("cannot issue another")

	brief := remote(p.User, issue(p.User, "--for", "1s"))
	pool.Eventually(t, "the token to expire", func() bool { return brief.Try("q").Code != 0 })
	brief.Try("q").Exits(1).Says("expired")

	forged := parse(t, ticket.Token, token)
	forged.Secret = strings.ToUpper(forged.Secret)
	remote(p.User, ticket.Token.Format(forged)).Try("q").Exits(1).Says("token")

	p.Kill()
	away.Run("q")
	var tokens []struct{ ID, Label string }
	if away.JSON(&tokens, "token", "list"); len(tokens) != 1 || tokens[0].Label != "laptop" {
		t.Fatalf("the tokens are %+v", tokens)
	}
	term := away.OnTerminal("shell")
	term.Type("echo o''pen\r")
	term.Expect("open\r\n")
	all["node2"].Run("token", "revoke", tokens[0].ID)
	term.Expect("revoked")
	term.Wait()
	away.Try("q").Exits(1).Says("revoked")
}

func TestLoginLastsUntilLogout(t *testing.T) {
	t.Parallel()
	p := pool.New(t, pool.Options{}).Found()
	p.WithStdin(issue(p.User)+"\r\n").Run("login").Says("Logged in", p.Name)
	p.Run("run", "--addr", p.Listen, "--", "echo", "from the laptop").Says("from the laptop")
	p.Run("logout")
	p.Try("q", "--addr", p.Listen).Exits(1).Says("needs a token")
}

func TestOnlyAdminsChangeTheClusterAndThatIsRecorded(t *testing.T) {
	t.Parallel()
	p := pool.New(t, pool.Options{}).Found()
	p.Add("startd", "worker")
	nobody := p.As("nobody")
	for _, who := range []*pool.User{nobody, remote(nobody, issue(nobody))} {
		for _, command := range []string{
			"invite --role startd", "node drain worker", "node resume worker", "node remove worker", "negotiator handover",
			"backup stolen", "audit", "token issue --user root",
		} {
			who.Try(strings.Fields(command)...).Exits(1).Says("permission denied")
		}
		who.Run("run", "--", "id", "-un").Says("nobody")
	}

	p.Run("node", "drain", "worker")
	p.Run("backup", "kept")
	p.Run("hold", nobody.Submit("--after", nobody.Submit("--hold", "--", "true"), "--", "true"))
	p.Kill()
	p.Up()
	var records []json.RawMessage
	if p.JSON(&records, "audit"); len(records) != 5 {
		t.Errorf("the audit log has %s", records)
	}
	p.Run("audit").Says("invite a startd", "let worker join", "drain node worker", "backup", "hold")
}

func TestANodeRunsNoSystemUsersJobUnlessToldTo(t *testing.T) {
	t.Parallel()
	p := pool.New(t, pool.Options{}).Found("--no-jobs")
	daemon := p.As("daemon")
	p.Add("startd", "worker", "--allow-system-users=false")
	daemon.Try("run", "--", "touch", "ran").Says("--allow-system-users")
	if _, err := os.Stat(daemon.Path("ran")); err == nil {
		t.Error("the job ran")
	}
}

func TestAJobGoesToANodeThatServesItsOwner(t *testing.T) {
	t.Parallel()
	first := pool.New(t, pool.Options{}).Found("--allow-system-users=false")
	second := first.Add("negotiator", "node2", "--allow-system-users=false")
	// Each serves a system user only for what is submitted on its own socket.
	for _, p := range []*pool.Pool{second, first, second} {
		daemon := p.As("daemon")
		id := daemon.Submit("--count", "20", "--", "true")
		daemon.Run("wait", id)
		for _, job := range daemon.Jobs("show", id) {
			if job.Attempts != 1 || job.Placements[0].Node != p.Host {
				t.Errorf("submitted on %s, the job is %+v", p.Host, job)
			}
		}
	}
}
