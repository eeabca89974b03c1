package main

import (
	"errors"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/roost-sched/roost/internal/login"
	"github.com/roost-sched/roost/internal/pki/pkitest"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// remotePool serves a cannedPool over TLS too.
func remotePool(t *testing.T) (ca *pkitest.CA, addr string) {
	ca = pkitest.New(t)
	pool := newCannedPool(t, &roostv1.GetStatusResponse{Leader: "node1"})
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("ROOST_TOKEN", "")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer(grpc.UnknownServiceHandler(pool.handle),
		grpc.Creds(credentials.NewTLS(ca.Member(roostv1.Role_ROLE_NEGOTIATOR, time.Now()).Server())))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return ca, listener.Addr().String()
}

func TestLoginAndLogout(t *testing.T) {
	ca, addr := remotePool(t)
	expectMention(t, "login "+pkitest.New(t).Token(time.Hour, addr), 1, "not the one that issued the token")
	if _, err := login.Load(); !errors.Is(err, login.ErrNone) {
		t.Fatalf("after a failed login: %v", err)
	}
	token := ca.Token(time.Hour, "node1.invalid:9618")
	expectMention(t, "login --addr unix:roost.sock "+token, 1, "HOST:PORT")
	expectMention(t, "login --addr "+addr+" "+token, 0, "Logged in to "+addr+" as user1", "$ROOST_ADDR is set")
	path, _ := login.Path()
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
	if stored, err := login.Load(); stored != (login.Login{Addr: addr, Token: token}) {
		t.Errorf("stored %v, %v", stored, err)
	}
	expectMention(t, "status --addr "+addr, 0, "Leader: node1")
	writeFile(t, path, "{")
	expectMention(t, "status --addr "+addr, 1, "is damaged")
	expectMention(t, "logout --json", 0, `"logged_out": true`)
	expectMention(t, "logout", 0, "No login is stored")
	expectMention(t, "status --addr "+addr, 1, "needs a token")
}

func TestLoginReadsAPipeOrATerminal(t *testing.T) {
	ca, addr := remotePool(t)
	token := ca.Token(time.Hour, addr)
	var out strings.Builder
	if status := execute(t.Context(), []string{"login"}, strings.NewReader(token+"\n"), &out, &out); status != 0 {
		t.Errorf("a pipe gave %d: %s", status, &out)
	}

	keyboard, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer keyboard.Close()
	defer terminal.Close()
	before, _ := term.GetState(int(terminal.Fd()))
	done := make(chan int)
	go func() { done <- execute(t.Context(), []string{"login"}, terminal, terminal, terminal) }()
	var screen string
	await := func(want string) {
		for buffer := make([]byte, 4096); !strings.Contains(screen, want); {
			n, err := keyboard.Read(buffer)
			if screen += string(buffer[:n]); err != nil || strings.Contains(screen, "roost: ") && !strings.Contains(screen, want) {
				t.Fatalf("the screen is %q: %v", screen, err)
			}
		}
	}
	await("Token: ")
	_, _ = keyboard.WriteString(token + "\r")
	await("Logged in")
	status := <-done
	if after, _ := term.GetState(int(terminal.Fd())); status != 0 || *after != *before || strings.Contains(screen, "roost-token") {
		t.Errorf("exit status %d, with the screen %q and the mode %v", status, screen, after)
	}
}
