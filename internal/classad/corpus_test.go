package classad

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"testing"
)

// The corpus holds real expressions with what HTCondor makes of them. It lies beside the repository.
const corpusFile = "../../../shared/corpus/classad-exprs.jsonl"

func TestCorpus(t *testing.T) {
	data, err := os.ReadFile(corpusFile)
	if errors.Is(err, fs.ErrNotExist) {
		t.Skipf("the corpus of real expressions is not at %s", corpusFile)
	} else if err != nil {
		t.Fatal(err)
	}
	cases := 0
	for line := range bytes.Lines(data) {
		var c struct {
			Expr, My, Target, Type string
			Value                  any
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		got := Env{My: mustRecord(t, c.My), Target: mustRecord(t, c.Target)}.Eval(mustParse(t, c.Expr))
		gotJSON, _ := json.Marshal(got.Native())
		wantJSON, _ := json.Marshal(c.Value)
		if got.Type() != c.Type || !bytes.Equal(gotJSON, wantJSON) {
			t.Errorf("%s is the %s %s, want the %s %s", c.Expr, got.Type(), gotJSON, c.Type, wantJSON)
		}
		cases++
	}
	if cases == 0 {
		t.Error("the corpus is empty")
	}
	t.Logf("%d cases", cases)
}

func mustParse(t *testing.T, text string) Expr {
	t.Helper()
	e, err := Parse(text)
	if err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	return e
}

func mustRecord(t *testing.T, text string) *Record {
	t.Helper()
	r, err := ParseRecord(text)
	if err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	return r
}
