package match

import (
	"fmt"
	"strings"
	"testing"
	"unique"

	"github.com/roost-sched/roost/policy"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func TestDemandsThatReadTheClockTakeTurns(t *testing.T) {
	var m Matcher
	m.Put(0, &roostv1.Machine{Name: "a"})
	// Each is cheap at first. From the second tick on it takes some 60,000 steps, and is true.
	const demands = 200
	var all []policy.Demand
	for i := range demands {
		all = append(all, unique.Make(fmt.Sprintf(`[Requirements = time() > 5%s; Text = "%d%s"]`, strings.Repeat(" && size(Text) > 0", 100), i, strings.Repeat("x", 10_000))))
	}
	met := func(tick int) (n int) {
		now := policy.Instant(1+tick) * policy.Instant(clockEvery)
		for _, d := range all {
			match := m.Match(d, now)
			if match.Until() <= now {
				t.Fatalf("in tick %d a verdict is out of date already", tick)
			}
			if !match.On(&policy.Node{}).Refused {
				n++
			}
		}
		return n
	}
	if got := []int{met(0), met(1), met(2), met(3)}; got[0] != 0 || got[1] == 0 || got[2] <= got[1] || got[2] == demands || got[3] != demands {
		t.Errorf("of %d demands, these many are met in each tick: %v", demands, got)
	}
}

func TestAnUnmetClauseIsFollowedThroughTheJobsAttributes(t *testing.T) {
	var m Matcher
	m.Put(0, &roostv1.Machine{Name: "a", MemoryMib: 64})
	got := m.Match(unique.Make(`[Requirements = Roomy; Roomy = Memory > Need || Roomy; Need = 100]`), 0).Unmet([]*policy.Node{{}}, 0)
	if want := "meets its requirement Roomy (Memory is 64)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
