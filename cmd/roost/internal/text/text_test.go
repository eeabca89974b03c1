package text

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func TestLineShowsWhatATerminalWouldActOn(t *testing.T) {
	for in, want := range map[string]string{
		"plain 日本語 \ufffd": "plain 日本語 \ufffd",
		"\x1b[2Jgone":      `\x1b[2Jgone`,
		"a\nb\rc\td\x7f":   `a\nb\rc\td\x7f`,
		"\u009b31m":        `\u009b31m`,
		"txt\u202eexe":     `txt\u202eexe`,
		"bad\xff\x9b":      `bad\xff\x9b`,
	} {
		if got := Line(in); got != want {
			t.Errorf("Line(%q) = %q, want %q", in, got, want)
		}
	}
	if got, want := Block("a:\r\n\tb\x1b\rc\n"), "a:\n\tb\\x1b\\rc\n"; got != want {
		t.Errorf("Block gave %q, want %q", got, want)
	}
}

func TestCommandQuotesForTheShell(t *testing.T) {
	got := Command([]string{"./run", "--lr=0.1", "", "two words", "it's", "$HOME", "a\n'b\\"})
	if want := `./run --lr=0.1 '' 'two words' 'it'\''s' '$HOME' $'a\n\'b\\'`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func FuzzTextStaysText(f *testing.F) {
	f.Add("a\"b\\c\n\x00\x1b\u009b\u2066😀\xff")
	f.Fuzz(func(t *testing.T, s string) {
		if line := Line(s); !utf8.ValidString(line) || strings.ContainsFunc(line, unsafe) || Width(Cut(line, 5)) > 5 {
			t.Errorf("Line(%q) = %q", s, line)
		}
		standard, _ := json.Marshal(s)
		for _, encoded := range [][]byte{AppendJSONString(nil, s), JSON(standard)} {
			var back string
			if err := json.Unmarshal(encoded, &back); err != nil || back != string([]rune(s)) || strings.ContainsFunc(string(encoded), unsafe) {
				t.Errorf("%q became %s: %v", s, encoded, err)
			}
		}
	})
}

func TestTable(t *testing.T) {
	table := NewTable(Column{Title: "ID"}, Column{Title: "NAME"}, Column{Title: "UNUSED"},
		Column{Title: "GPUS", Right: true}, Column{Title: "WHY", Elastic: true})
	table.Add("1.0", "日本語", "", "4", "waits for a reservation to end")
	table.Add("10", "a\nb", "", "16", "")
	for width, want := range map[int]string{
		0:  "ID   NAME    GPUS  WHY\n1.0  日本語     4  waits for a reservation to end\n10   a\\nb      16\n",
		32: "ID   NAME    GPUS  WHY\n1.0  日本語     4  waits for a …\n10   a\\nb      16\n",
		5:  "ID   NAME    GPUS  WHY\n1.0  日本語     4  waits for…\n10   a\\nb      16\n",
	} {
		var got strings.Builder
		if table.Print(&got, width); got.String() != want {
			t.Errorf("at width %d got\n%swant\n%s", width, &got, want)
		}
	}
}

func TestCutKeepsCharactersWhole(t *testing.T) {
	for in, want := range map[string]string{"日本語です": "日…", "e\u0301e\u0301e\u0301e\u0301": "e\u0301e\u0301e\u0301e\u0301", "abcde": "abc…"} {
		if got := Cut(in, 4); got != want {
			t.Errorf("Cut(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestEnum(t *testing.T) {
	if got := Enum(roostv1.ReservationState_RESERVATION_STATE_AT_RISK) + " " + Enum(roostv1.JobState(99)); got != "at-risk unknown" {
		t.Errorf("got %q", got)
	}
}
