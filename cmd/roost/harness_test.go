package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/timestamppb"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// poolNow is the time in a cannedPool: Monday 09:00 in its zone.
var poolNow = time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)

func inPool(d time.Duration) *timestamppb.Timestamp { return timestamppb.New(poolNow.Add(d)) }

// cannedPool answers each method with the message it was given for it, and records the requests.
type cannedPool struct {
	answers map[string]proto.Message
	mu      sync.Mutex
	calls   []string
	last    map[string]proto.Message
}

// workspace moves the test to an empty directory, and points commands at a socket in it.
func workspace(t *testing.T) (socket string) {
	t.Chdir(t.TempDir())
	t.Setenv("ROOST_ADDR", "unix:roost.sock")
	return "roost.sock"
}

// newCannedPool knows which method an answer is for by its type.
func newCannedPool(t *testing.T, answers ...proto.Message) *cannedPool {
	p := &cannedPool{answers: map[string]proto.Message{}, last: map[string]proto.Message{}}
	for _, answer := range append(answers, &roostv1.GetInfoResponse{Timezone: "Asia/Tokyo", Now: inPool(0), User: "user1"}) {
		p.answers[strings.TrimSuffix(string(proto.MessageName(answer).Name()), "Response")] = answer
	}
	listener, err := net.Listen("unix", workspace(t))
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer(grpc.UnknownServiceHandler(p.handle))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return p
}

// handle keeps a call that it has no answer for waiting.
func (p *cannedPool) handle(_ any, stream grpc.ServerStream) error {
	full, _ := grpc.MethodFromServerStream(stream)
	method := path.Base(full)
	kind, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName("roost.v1." + method + "Request"))
	if err != nil {
		return status.Error(codes.Unimplemented, err.Error())
	}
	req := kind.New().Interface()
	if err := stream.RecvMsg(req); err != nil {
		return err
	}
	p.mu.Lock()
	p.calls, p.last[method] = append(p.calls, method), req
	p.mu.Unlock()
	if p.answers[method] == nil {
		<-stream.Context().Done()
		return stream.Context().Err()
	}
	return stream.SendMsg(p.answers[method])
}

func (p *cannedPool) called() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.Join(p.calls, " ")
}

// lastRequest returns the last request of its type that the pool got.
func lastRequest[T proto.Message](p *cannedPool) (req T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	req, _ = p.last[strings.TrimSuffix(string(proto.MessageName(req).Name()), "Request")].(T)
	return req
}

type outcome struct {
	status         int
	stdout, stderr string
}

func (o outcome) String() string {
	return fmt.Sprintf("exit status %d\nstdout:\n%sstderr:\n%s", o.status, o.stdout, o.stderr)
}

// roost runs a command line whose arguments hold no spaces.
func roost(ctx context.Context, line string) outcome {
	var stdout, stderr strings.Builder
	status := execute(ctx, strings.Fields(line), strings.NewReader(""), &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

func expect(t *testing.T, line string, want outcome) {
	t.Helper()
	if got := roost(t.Context(), line); got != want {
		t.Errorf("roost %s gave %v\nwant %v", line, got, want)
	}
}

// expectMention checks the exit status, and that each of the texts is on stdout or stderr.
func expectMention(t *testing.T, line string, status int, texts ...string) {
	t.Helper()
	got := roost(t.Context(), line)
	for _, want := range texts {
		if got.status != status || !strings.Contains(got.stdout+got.stderr, want) {
			t.Errorf("roost %s gave %v\nwant status %d and %q", line, got, status, want)
		}
	}
}

func writeFile(t *testing.T, name, content string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
}
