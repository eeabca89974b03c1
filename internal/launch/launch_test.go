package launch

import (
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func TestTheJobsOwnVariablesWin(t *testing.T) {
	inherited := []string{"A=1", "AB=2", "B=3"}
	for _, c := range []struct {
		launch *roostv1.Launch
		want   []string
	}{
		{&roostv1.Launch{Getenv: true}, inherited},
		{&roostv1.Launch{Getenv: true, Env: []string{"A=", "C=x=y"}}, []string{"AB=2", "B=3", "A=", "C=x=y"}},
		{&roostv1.Launch{Env: []string{"C=4"}}, []string{"C=4"}},
	} {
		if got := Resolve(c.launch, inherited, 1, 0, 1).Env; !slices.Equal(got, c.want) {
			t.Errorf("{%v} runs with %q, want %q", c.launch, got, c.want)
		}
	}
}

func TestOnlyOutputPathsAreExpanded(t *testing.T) {
	stored := &roostv1.Launch{
		Command: []string{"echo", "{proc}"}, Dir: "/{proc}", Stdin: "{proc}", Umask: new(uint32(0)),
		Stdout: "{cluster}.{proc}.{attempt}.{other}", Stderr: "{proc}{proc}",
	}
	want := proto.CloneOf(stored)
	if got := Resolve(stored, nil, 12, 3, 2); !proto.Equal(got, want) {
		t.Errorf("unasked, it becomes {%v}", got)
	}
	stored.ExpandPaths = true
	want.Stdout, want.Stderr = "12.3.2.{other}", "33"
	if got := Resolve(stored, nil, 12, 3, 2); !proto.Equal(got, want) || stored.Stderr != "{proc}{proc}" {
		t.Errorf("it becomes {%v}, and what is stored {%v}", got, stored)
	}
}

func TestReplaceReachesEveryText(t *testing.T) {
	with := func(s string) *roostv1.Launch {
		return &roostv1.Launch{
			Command: []string{s, s + s}, Env: []string{"A=" + s}, Dir: s, Stdin: s, Stdout: s, Stderr: s, Log: s,
			Attributes: map[string]string{"Name": s},
		}
	}
	got := with("<cluster>")
	if Replace(got, "<cluster>", "12"); !proto.Equal(got, with("12")) {
		t.Errorf("it becomes {%v}", got)
	}
}
