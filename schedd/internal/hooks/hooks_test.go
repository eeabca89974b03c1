package hooks

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"

	"github.com/roost-sched/roost/internal/eventjson"
	"github.com/roost-sched/roost/internal/identity"
	"github.com/roost-sched/roost/internal/ids"
	"github.com/roost-sched/roost/negotiator"
	"github.com/roost-sched/roost/negotiator/decide"
	"github.com/roost-sched/roost/policy/config"
	clusterv1 "github.com/roost-sched/roost/proto/roost/cluster/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited for %s", what)
		}
	}
}

// site is a folder of hooks, and once connected a real negotiator whose policy changes make the events.
type site struct {
	t       *testing.T
	dir     string
	ctx     context.Context
	conn    *grpc.ClientConn
	pool    roostv1.RoostServiceClient
	applied int
}

func newSite(t *testing.T) *site {
	s := &site{t: t, dir: t.TempDir(), ctx: identity.Attach(t.Context(), &roostv1.Caller{Name: "root", Operator: true})}
	check(t, os.Chmod(s.dir, 0o755))
	return s
}

func (s *site) connect() {
	n, err := negotiator.Open(negotiator.Config{
		Dir: filepath.Join(s.t.TempDir(), "negotiator"), Name: "box", Boot: decide.Boot{Timezone: "UTC"}, Log: slog.New(slog.DiscardHandler),
	})
	check(s.t, err)
	listener := bufconn.Listen(1 << 16)
	go func() { _ = n.Server().Serve(listener) }()
	conn, err := grpc.NewClient("passthrough:negotiator", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))
	check(s.t, err)
	s.t.Cleanup(func() { _, _ = conn.Close(), n.Close() })
	s.conn, s.pool = conn, roostv1.NewRoostServiceClient(conn)
	eventually(s.t, "a leader", func() bool { _, err := s.pool.GetInfo(s.ctx, &roostv1.GetInfoRequest{}); return err == nil })
}

func (s *site) install(name, content string, mode os.FileMode) {
	path := filepath.Join(s.dir, name)
	check(s.t, os.WriteFile(path, []byte(content), mode))
	check(s.t, os.Chmod(path, mode))
}

func (s *site) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(s.dir, name)) // a hook may not have made it yet
	return string(data)
}

// apply makes the next event, under a policy with these hooks.
func (s *site) apply(hooks string) {
	s.applied++
	text := fmt.Sprintf("# change %d\nhooks: [%s]\n", s.applied, hooks)
	_, err := s.pool.ApplyPolicy(s.ctx, &roostv1.ApplyPolicyRequest{Source: &roostv1.ApplyPolicyRequest_Text{Text: text}})
	check(s.t, err)
}

func (s *site) runner() *Runner {
	return New(s.conn, s.dir, slog.New(slog.DiscardHandler))
}

func (s *site) run() (r *Runner, stop func()) {
	r = s.runner()
	ctx, cancel := context.WithCancel(s.ctx)
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx, func(bool) {}) })
	stop = func() { cancel(); running.Wait() }
	s.t.Cleanup(stop)
	return r, stop
}

// handled waits until an event is noted as handled.
func (s *site) handled(seq uint64) {
	s.t.Helper()
	eventually(s.t, fmt.Sprint("event ", seq), func() bool {
		mark, err := clusterv1.NewClusterServiceClient(s.conn).MarkHooks(s.ctx, &clusterv1.MarkHooksRequest{})
		check(s.t, err)
		return mark.Seq == seq
	})
}

func TestEachHookGetsItsOwnEventsOnceAcrossRestarts(t *testing.T) {
	s := newSite(t)
	s.connect()
	for _, name := range []string{"old", "new", "picky"} {
		s.install(name, "#!/bin/sh\nset -- $ROOST_EVENT_TEXT\nprintf '%s ' $3 >> "+name+".got\n", 0o755)
	}
	s.apply("")
	s.apply("{command: old}")
	_, stop := s.run()
	s.apply("{command: old}, {command: picky, events: job-ended}")
	s.handled(3)
	stop()
	s.apply("{command: old}")
	s.apply("{command: old}, {command: new}")
	s.apply("{command: new}")
	s.run()
	s.handled(6)
	for name, want := range map[string]string{"old": "2 3 4 5 ", "new": "5 6 ", "picky": ""} {
		if got := s.read(name + ".got"); got != want {
			t.Errorf("%s heard of versions %q, want %q", name, got, want)
		}
	}
}

func TestAFailingHookIsReportedAndHoldsUpNoOther(t *testing.T) {
	s := newSite(t)
	s.connect()
	s.install("sound", "#!/bin/sh\necho >> sound.got\n", 0o755)
	r, _ := s.run()
	s.apply("{command: late}, {command: sound}")
	s.handled(1)
	if faults := r.Faults(); len(faults) != 1 || !strings.Contains(faults[0], "late is not installed") || s.read("sound.got") == "" {
		t.Errorf("the faults are %q, and the sound hook wrote %q", faults, s.read("sound.got"))
	}
	s.install("late", "#!/bin/sh\n", 0o755)
	s.apply("{command: late}")
	if s.handled(2); len(r.Faults()) > 0 {
		t.Errorf("once it is installed the faults are %q", r.Faults())
	}
}

func TestACommandGetsTheEventAsData(t *testing.T) {
	const text = "job 1.2 ended: $(touch ran) `touch ran` '\""
	s := newSite(t)
	s.install("hook", "#!/bin/sh\ncat > json\nprintf '%s|' \"$ROOST_EVENT\" \"$ROOST_EVENT_OWNER\" \"$ROOST_EVENT_JOB\" \"$ROOST_EVENT_TEXT\" > env\nexit 3\n", 0o700)
	err := s.runner().send(s.ctx, config.Hook{Command: "hook"}, &roostv1.Event{Seq: 4, Kind: "job-ended", Owner: "user1", Job: ids.Ref(1, 2), Text: text})
	if err == nil || err.Error() != "exit status 3" {
		t.Errorf("send: %v", err)
	}
	var got eventjson.Event
	if check(t, json.Unmarshal([]byte(s.read("json")), &got)); got.Seq != 4 || got.Text != text || got.Reservation != nil {
		t.Errorf("stdin is %s", s.read("json"))
	}
	if env := s.read("env"); env != "job-ended|user1|1.2|"+text+"|" {
		t.Errorf("the variables are %s", env)
	}
}

func TestOnlyASafelyInstalledHookRuns(t *testing.T) {
	for _, c := range []struct {
		file, dir os.FileMode
		want      string
	}{
		{0o755, 0o755, ""},
		{0o644, 0o755, "not executable"},
		{0o775, 0o755, "can be changed by"},
		{0o755, 0o757, "can be changed by"},
	} {
		s := newSite(t)
		s.install("hook", "#!/bin/sh\necho > ran\n", c.file)
		check(t, os.Chmod(s.dir, c.dir))
		missing := strings.Join(s.runner().Missing("hooks: [{command: hook}]"), "")
		err := s.runner().send(s.ctx, config.Hook{Command: "hook"}, &roostv1.Event{})
		if ran := s.read("ran") != ""; ran != (c.want == "") || ran != (missing == "") || !strings.Contains(missing, c.want) {
			t.Errorf("%v in %v: ran is %v, with error %v and warning %q", c.file, c.dir, ran, err, missing)
		}
	}
}

func TestAWebhookIsTriedAgainOnlyWhereThatMayHelp(t *testing.T) {
	for _, c := range []struct {
		answers []int
		want    string
	}{
		{[]int{http.StatusServiceUnavailable, http.StatusNoContent}, "<nil>"},
		{[]int{http.StatusNotFound}, "the server answered with status 404"},
		{[]int{http.StatusFound}, "the server answered with status 302"},
	} {
		var calls atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			var got eventjson.Event
			if err := json.NewDecoder(req.Body).Decode(&got); err != nil || got.Seq != 4 || req.URL.Path != "/secret" {
				t.Errorf("%s got %+v (%v)", req.URL, got, err)
			}
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.answers[min(int(calls.Add(1)), len(c.answers))-1])
		}))
		s := newSite(t)
		s.install("chat", server.URL+"/secret\n", 0o600)
		err := s.runner().send(s.ctx, config.Hook{Webhook: "chat"}, &roostv1.Event{Seq: 4})
		if server.Close(); fmt.Sprint(err) != c.want || int(calls.Load()) != len(c.answers) {
			t.Errorf("answered %v: %v, after %d calls", c.answers, err, calls.Load())
		}
	}
}

func TestNoPartOfAURLIsInAnError(t *testing.T) {
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	untrusted.StartTLS()
	t.Cleanup(untrusted.Close)
	resetting := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = conn.(*net.TCPConn).SetLinger(0), conn.Close()
		}
	}))
	t.Cleanup(resetting.Close)
	for want, address := range map[string]string{
		"certificate": untrusted.URL, "its server": resetting.URL, "does not hold": "%" + resetting.URL,
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.install("chat", address+"/secret", 0o600)
			got := fmt.Sprint(s.runner().send(s.ctx, config.Hook{Webhook: "chat"}, &roostv1.Event{}))
			if !strings.Contains(got, want) || strings.Contains(got, "secret") || strings.Contains(got, "127.0.0.1") {
				t.Errorf("the error is %q", got)
			}
		})
	}
}
