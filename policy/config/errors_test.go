package config

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/roost-sched/roost/internal/limits"
)

func faultsOf(t *testing.T, text string) Errors {
	t.Helper()
	var faults Errors
	if p, err := Parse([]byte(text), nil); !errors.As(err, &faults) || p != nil {
		t.Errorf("got %v, %v for:\n%.500s", p, err, text)
	}
	return faults
}

func TestRefused(t *testing.T) {
	for _, c := range strings.Split(read(t, "testdata/refused.txt"), "===\n")[1:] {
		parts := strings.Split(strings.TrimSpace(c), "\n! ")
		text, want := parts[0]+"\n", parts[1:]
		got := faultsOf(t, text)
		ok := len(got) == len(want)
		for i := 0; ok && i < len(want); i++ {
			line, part, _ := strings.Cut(want[i], " ")
			ok = strings.HasPrefix(got[i].Error(), "line "+line+": ") && strings.Contains(got[i].Message, part)
		}
		if !ok {
			t.Errorf("%s\ngot:\n%v", c, got)
		}
	}
}

func TestRefusedAsAWhole(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for text, want := range map[string]string{
		"queue: fair\r\n# caf\xe9\r\n": "line 2: the byte 0xE9 is not UTF-8",
		"q\x00u\x00":                   "line 1: a zero byte",
		"\n\n\x1b[0m":                  "line 3: the control character U+001B",
		asUTF16("a\nb", binary.LittleEndian) + "\x00\xd8":     "line 2: the UTF-16 text is damaged",
		strings.Repeat("#", limits.PolicyBytes+1):             "larger than 1 MiB",
		asUTF16(strings.Repeat("鶏", 400e3), binary.BigEndian): "larger than 1 MiB",
		bomb: "aliases expand",
		"rules: " + strings.Repeat("[", 100) + strings.Repeat("]", 100): "nested too deeply",
		"rules:\n" + strings.Repeat("- deny: true\n", maxRules+1):       "256 rules at most",
		"hooks:\n" + strings.Repeat("- x\n", 1000):                      "there are more errors",
	} {
		if got := faultsOf(t, text); !strings.Contains(got.Error(), want) || len(got) > maxErrors+1 {
			t.Errorf("%.40q: got %.300v, want %q", text, got, want)
		}
	}
}
