package suggest

import (
	"strings"
	"testing"
)

func TestClosest(t *testing.T) {
	candidates := []string{"fair", "easy", "rm", "q", "Monday", "preempt_after", "rule", "rules"}
	for word, want := range map[string]string{
		"fiar": "fair", "FAIR": "fair", "eazy": "easy", "mr": "rm", "mondya": "Monday",
		"preemptAfter": "preempt_after", "premt-after": "preempt_after",
		"rules": "rules", "rulez": "rule",
		"": "", "x": "", "ls": "", "fifo": "", "banana": "", strings.Repeat("a", 1<<20): "",
	} {
		if got, ok := Closest(word, candidates); got != want || ok != (want != "") {
			t.Errorf("Closest(%.20q) = %q, %v; want %q", word, got, ok, want)
		}
	}
}
