package jobjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

var ended = &roostv1.Job{
	Cluster: 12, Proc: 3, Owner: "user1", Class: roostv1.JobClass_JOB_CLASS_BATCH, State: roostv1.JobState_JOB_STATE_COMPLETED,
	Terms:    &roostv1.Terms{Cpus: 2, Gpus: 1, MemoryMib: 512, TimeLimit: durationpb.New(1500 * time.Millisecond), Reservation: 7},
	Launch:   &roostv1.Launch{Command: []string{"echo", "\"\x1b"}, Dir: "/data", Env: []string{"B=1", "A=x=y", "B=2"}, Stdout: "out"},
	Attempts: 1, ExitCode: new(int32(0)), Placements: []*roostv1.Placement{{Node: "node1", GpuUuids: []string{"GPU-0"}}},
	EndedAt: timestamppb.New(time.Date(2027, 1, 4, 9, 0, 0, 250e6, time.UTC)),
}

func repeat(job *roostv1.Job, n int, then error) iter.Seq2[*roostv1.Job, error] {
	return func(yield func(*roostv1.Job, error) bool) {
		for range n {
			if !yield(job, nil) {
				return
			}
		}
		if then != nil {
			yield(nil, then)
		}
	}
}

// check compares fields as JSON text, in which "" is a field that is absent.
func check(t *testing.T, job *roostv1.Job, detail bool, want map[string]string) {
	t.Helper()
	var out bytes.Buffer
	var got []map[string]json.RawMessage
	if err := errors.Join(Write(&out, repeat(job, 2, nil), detail), json.Unmarshal(out.Bytes(), &got)); err != nil || len(got) != 2 {
		t.Fatalf("%v in %s", err, &out)
	}
	for field, value := range want {
		if string(got[1][field]) != value {
			t.Errorf("%s is %s, want %s", field, got[1][field], value)
		}
	}
}

func TestOwnJob(t *testing.T) {
	check(t, ended, false, map[string]string{
		"id": `"12.3"`, "class": `"batch"`, "state": `"completed"`, "command": `["echo","\"\u001b"]`, "dir": `"/data"`,
		"cpus": "2", "memory_mib": "512", "time_limit_s": "1.5", "reservation": `"r7"`, "exit_code": "0",
		"placements": `[{"node":"node1","gpu_uuids":["GPU-0"],"simulated":false}]`,
		"ended_at":   `"2027-01-04T09:00:00.25Z"`, "env": "", "stdout": "",
	})
	check(t, ended, true, map[string]string{
		"env": `{"A":"x=y","B":"2"}`, "stdin": `"/dev/null"`, "stdout": `"out"`, "stderr": "null", "attributes": "{}",
	})
}

func TestWhatIsUnknownOrPrivateIsNull(t *testing.T) {
	want := map[string]string{"placements": "[]", "after": "[]", "attempts": "0", "gpus": "0", "nodes": "1"}
	for _, field := range []string{
		"command", "dir", "env", "stdin", "stdout", "stderr", "log", "attributes", "memory_mib", "time_limit_s",
		"exit_code", "signal", "started_at", "ended_at", "expected_start", "reservation", "disk_kib",
	} {
		want[field] = "null"
	}
	check(t, &roostv1.Job{Cluster: 1, State: roostv1.JobState_JOB_STATE_IDLE}, true, want)
}

func TestOnlyAWholeListingIsValid(t *testing.T) {
	var out bytes.Buffer
	if err := Write(&out, repeat(nil, 0, nil), false); err != nil || out.String() != "[]\n" {
		t.Errorf("no jobs gave %q, %v", &out, err)
	}
	out.Reset()
	if err := Write(&out, repeat(ended, 1, io.ErrUnexpectedEOF), false); err == nil || json.Valid(out.Bytes()) {
		t.Errorf("a broken listing gave %q, %v", &out, err)
	}
}

func BenchmarkWrite100000(b *testing.B) {
	for b.Loop() {
		if err := Write(io.Discard, repeat(ended, 100_000, nil), false); err != nil {
			b.Fatal(err)
		}
	}
}
