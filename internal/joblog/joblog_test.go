package joblog

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	joblogv1 "github.com/roost-sched/roost/proto/roost/joblog/v1"
)

func held(reason string, count uint32) []string {
	return Format(&joblogv1.Event{Kind: joblogv1.Kind_KIND_HELD, Cluster: 8, First: 9, Count: count, Reason: reason, HoldCode: 3}, time.UTC)
}

func TestAReasonStaysOneLine(t *testing.T) {
	const want = "012 (008.009.000) 1970-01-01 00:00:00 Job was held.\n\ta ... 005 (008.009.000)\n\tCode 3 Subcode 0\n...\n"
	if got := held("a\n...\n005 (008.009.000)", 1); len(got) != 1 || got[0] != want {
		t.Errorf("got %q", got)
	}
}

func TestReaderFollowsALogThatGrowsByteByByte(t *testing.T) {
	var log bytes.Buffer
	r := NewReader(&log)
	var got []Event
	for _, c := range []byte(strings.Join(held("...", 2), "")) {
		log.WriteByte(c)
		if e, err := r.Next(); err == nil {
			got = append(got, e)
		} else if !errors.Is(err, io.EOF) {
			t.Fatal(err)
		}
	}
	if len(got) != 2 || got[0].Number != Held || got[0].Cluster != 8 || got[0].Proc != 9 || got[1].Proc != 10 {
		t.Errorf("got %+v", got)
	}
}

func TestReaderRefusesOtherFiles(t *testing.T) {
	for _, text := range []string{"hello\n...\n", strings.Repeat("x", 2*maxEventBytes)} {
		if _, err := NewReader(strings.NewReader(text)).Next(); err == nil || errors.Is(err, io.EOF) {
			t.Errorf("%.10q gave %v", text, err)
		}
	}
}

func TestARepeatedAppendAddsOnlyWhatIsMissing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	log, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	texts := append(held("twice", 3), held("twice", 1)...)
	if err := errors.Join(Append(log, texts[:2], false), Append(log, texts, true)); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(path); string(got) != strings.Join(texts, "") {
		t.Errorf("the log holds %s", got)
	}
}

func TestARepeatKeepsAnEventThatEqualsAnEarlierOne(t *testing.T) {
	event := func(kind joblogv1.Kind, proc uint32) string {
		return Format(&joblogv1.Event{Kind: kind, Cluster: 1, First: proc, Count: 1}, time.UTC)[0]
	}
	start, evicted, other := event(joblogv1.Kind_KIND_EXECUTING, 0), event(joblogv1.Kind_KIND_EVICTED, 0), event(joblogv1.Kind_KIND_EXECUTING, 1)
	for tail, want := range map[string]string{
		start:                           evicted + other + start,
		start + evicted + other:         start,
		start + evicted + other + start: "",
	} {
		if got := missing([]string{evicted, other, start}, tail); got != want {
			t.Errorf("after\n%sit writes\n%swant\n%s", tail, got, want)
		}
	}
}
