package transfer

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/internal/staging"
	transferv1 "github.com/roost-sched/roost/proto/roost/transfer/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// files holds the content of each file of a tree.
type files map[string]string

func (f files) writeTo(t *testing.T, dir string) {
	t.Helper()
	for name, content := range f {
		write(t, dir, name, content, 0o644)
	}
}

func (f files) areAllOf(t *testing.T, dir string) {
	t.Helper()
	got := files{}
	must(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Name() == staging.OwnDir {
			return fs.SkipDir
		} else if err == nil && !d.IsDir() {
			got[path[len(dir)+1:]] = read("", path)
		}
		return err
	}))
	if !maps.Equal(got, f) {
		t.Errorf("got %q, want %q", got, f)
	}
}

// stagedIn returns a job that is submitted from home/run.
func stagedIn(t *testing.T, home string, s *roostv1.Staging) staging.Attempt {
	t.Helper()
	must(t, os.MkdirAll(home+"/run", 0o755))
	s.ExecutableInPlace = true
	return staging.Attempt{Job: "1.0", Number: 1, AtHome: true, Launch: &roostv1.Launch{
		Command: []string{"true"}, Dir: home + "/run", Stdout: "out", StagingMode: roostv1.StagingMode_STAGING_MODE_ALWAYS, Staging: s,
	}}
}

func TestWhereInputsLand(t *testing.T) {
	for name, c := range map[string]struct {
		inputs   []string
		preserve bool
		want     files
	}{
		"by last name":          {[]string{"a/f", "a/deep", "../up"}, false, files{"f": "af", "deep/g": "ag", "up": "up"}},
		"the later of two":      {[]string{"a/f", "b/f"}, false, files{"f": "bf"}},
		"contents, merged":      {[]string{"a/", "b/"}, false, files{"f": "bf", "deep/g": "ag", "deep/h": "bh"}},
		"preserved":             {[]string{"a/f", "b/deep/", "../up"}, true, files{"a/f": "af", "b/deep/h": "bh", "up": "up"}},
		"through a link":        {[]string{"link", "link/../f"}, false, files{"link/g": "ag", "f": "af"}},
		"named twice, and ends": {[]string{"a/f", "./a//f", "a/deep/.."}, false, files{"f": "af", "deep/g": "ag"}},
	} {
		t.Run(name, func(t *testing.T) {
			home, scratch := t.TempDir(), t.TempDir()
			files{"up": "up", "run/a/f": "af", "run/a/deep/g": "ag", "run/b/f": "bf", "run/b/deep/h": "bh", "run/b/.roost-checkpoint-9.0/x": ""}.writeTo(t, home)
			must(t, os.Symlink(home+"/run/a/deep", home+"/run/link"))
			_, err := carry(t, home, scratch, stagedIn(t, home, &roostv1.Staging{Inputs: c.inputs, PreserveRelativePaths: c.preserve}).Inputs(), nil)
			must(t, err)
			c.want.areAllOf(t, scratch)
		})
	}
}

func TestAnInputThatIsNoFileIsRefusedByName(t *testing.T) {
	home := t.TempDir()
	must(t, syscall.Mkfifo(home+"/fifo", 0o600))
	for _, path := range []string{home + "/fifo", "/dev/zero", "/proc/self/environ", "/proc/self/fd/", "/proc/self/cwd/"} {
		scratch := t.TempDir()
		if _, err := carry(t, home, scratch, stagedIn(t, home, &roostv1.Staging{Inputs: []string{path}}).Inputs(), nil); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: %v", path, err)
		}
		files{}.areAllOf(t, scratch)
	}
}

func TestWhereOutputsLand(t *testing.T) {
	type remaps = map[string]string
	big := strings.Repeat("x", resumeFrom)
	for name, c := range map[string]struct {
		*roostv1.Staging
		want files
	}{
		"new files":          {&roostv1.Staging{Remaps: remaps{"big": "/dev/null"}}, files{"run/top": "top", "run/out.1": "job's"}},
		"none":               {&roostv1.Staging{OutputsNamed: true}, files{}},
		"by last name":       {&roostv1.Staging{Outputs: []string{"a/f", "a/deep"}}, files{"run/f": "af", "run/deep/g": "ag"}},
		"two with one name":  {&roostv1.Staging{Outputs: []string{"a/f", "b/", "a/f"}}, files{"run/f": "af", "run/f.1": "bf"}},
		"a part and a whole": {&roostv1.Staging{Outputs: []string{"b", "b/f"}}, files{"run/b/f": "bf", "run/f": "bf"}},
		"preserved":          {&roostv1.Staging{Outputs: []string{"a/deep/g", "b/"}, PreserveRelativePaths: true}, files{"run/a/deep/g": "ag", "run/b/f": "bf"}},
		"all that changed":   {&roostv1.Staging{Outputs: []string{"./"}, Remaps: remaps{"big": "/dev/null", "a": "/dev/null"}}, files{"run/top": "top", "run/out.1": "job's", "run/b/f": "bf"}},
		"remapped": {
			&roostv1.Staging{Outputs: []string{"top", "a/f", "a/deep", "b/"}, Remaps: remaps{"top": "../new/dir/", "a/f": "x/y", "deep": "../far", "f": ".."}},
			files{"new/dir/top": "top", "run/x/y": "af", "far/g": "ag", "f": "bf"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			home, scratch := t.TempDir(), t.TempDir()
			files{"input": "input", "run/out": "stdout"}.writeTo(t, home)
			c.Inputs = []string{"../input"}
			job := stagedIn(t, home, c.Staging)
			_, err := carry(t, home, scratch, job.Inputs(), nil)
			must(t, err)
			files{"top": "top", "big": big, "out": "job's", "a/f": "af", "a/deep/g": "ag", "b/f": "bf"}.writeTo(t, scratch)
			missing, err := carry(t, scratch, home, job.Outputs(staging.Succeeded), nil)
			if err != nil || missing != nil {
				t.Fatal(err, missing)
			}
			c.want["input"], c.want["run/out"] = "input", "stdout"
			c.want.areAllOf(t, home)
		})
	}
}

func TestAnOutputMayBeAnywhereOnTheNode(t *testing.T) {
	home, scratch, elsewhere := t.TempDir(), t.TempDir(), t.TempDir()
	write(t, elsewhere, "f", "f", 0o644)
	_, err := carry(t, scratch, home, stagedIn(t, home, &roostv1.Staging{Outputs: []string{elsewhere + "/f"}}).Outputs(staging.Failed), nil)
	must(t, err)
	files{"run/f": "f"}.areAllOf(t, home)
}

func TestACheckpointIsReplacedOnlyByAWholeOne(t *testing.T) {
	home := t.TempDir()
	job := stagedIn(t, home, &roostv1.Staging{OnEvict: true, Checkpoints: []string{"dir", "step"}})
	for _, step := range []struct{ made, want files }{
		{files{"dir/1": "1", "step": "1", "junk": ""}, files{"dir/1": "1", "step": "1"}},
		{files{"dir/2": "2", "step": "2"}, files{"dir/2": "2", "step": "2"}},
		{files{"step": "3"}, files{"dir/2": "2", "step": "3"}},
	} {
		scratch, next := t.TempDir(), t.TempDir()
		step.made.writeTo(t, scratch)
		_, err := carry(t, scratch, home, job.Outputs(staging.Saved), nil)
		must(t, err)
		job.Number++
		_, err = carry(t, home, next, job.Inputs(), nil)
		must(t, err)
		step.want.areAllOf(t, next)
	}
	// Another pool's job of the same number must not find it.
	job.Number = 1
	_, err := carry(t, home, t.TempDir(), job.Inputs(), nil)
	must(t, err)
	files{}.areAllOf(t, home)
}

func TestNoEntryLeavesItsRoute(t *testing.T) {
	const changed, named = 0, 1
	for _, e := range []*transferv1.Entry{
		{Route: 2, Name: "f"}, {Route: named, Name: "../f"}, {Route: named, Name: "/f"}, {Route: named, Name: ""},
		{Route: named, Name: ".", LinkTarget: "other"}, {Route: named, Name: "l", LinkTarget: "../other"},
		{Route: changed, Name: "dir/f"}, {Route: changed, Name: "l", LinkTarget: "other"}, {Route: changed, Name: ".roost-transfer-2.0"},
	} {
		home, digest := t.TempDir(), sha256.Sum256(nil)
		frames := make(chan *transferv1.Frame, 3)
		frames <- &transferv1.Frame{Step: &transferv1.Frame_Entry{Entry: e}}
		frames <- &transferv1.Frame{Step: &transferv1.Frame_Digest{Digest: digest[:]}}
		frames <- &transferv1.Frame{Step: &transferv1.Frame_Done{Done: true}}
		err := Receive(end(make(chan *transferv1.Frame, 1), frames), open(t, home), &transferv1.Plan{Job: "1.0", Outputs: true, Routes: []*transferv1.Route{
			{From: ".", To: home, Cargo: transferv1.Cargo_CARGO_CHANGED_FILES}, {From: "d", To: home + "/d"},
		}})
		if err == nil || !strings.Contains(err.Error(), errUndeclared.Error()) {
			t.Errorf("%v: got %v", e, err)
		}
		files{}.areAllOf(t, home)
	}
}

func TestAFileThatShrinksWhileItIsReadIsWorthAnotherTry(t *testing.T) {
	from := t.TempDir()
	write(t, from, "f", "content", 0o644)
	_, err := Send(Stream{Send: func(*transferv1.Frame) error { return os.Truncate(from+"/f", 1) }}, open(t, from), outputs("f"), nil)
	if f, _ := errors.AsType[*Fault](err); f == nil || !f.Passing || !strings.Contains(f.Cause, "changed while it was read") {
		t.Errorf("got %v", err)
	}
}

func TestASecondTryWaitsForTheFirst(t *testing.T) {
	var turns Turns
	nothing := func() error { return nil }
	must(t, turns.Take("1.0", func() error {
		if turns.Take("1.0", nothing) == nil {
			t.Error("two tries of one job overlapped")
		}
		return turns.Take("1.1", nothing)
	}))
	must(t, turns.Take("1.0", nothing))
}

func TestAFileThatIsReplacedAfterTheListingArrivesWhole(t *testing.T) {
	from, to := t.TempDir(), t.TempDir()
	files{"a": strings.Repeat("x", resumeFrom), "b": "old"}.writeTo(t, from)
	forth, back := make(chan *transferv1.Frame, 100), make(chan *transferv1.Frame, 100)
	sender, destination := end(forth, back), open(t, to)
	go func() { _ = Receive(end(back, forth), destination, outputs("a", "b")); close(back) }()
	answer := sender.Recv
	sender.Recv = func() (*transferv1.Frame, error) { write(t, from, "b", "new and longer", 0o644); return answer() }
	_, err := Send(sender, open(t, from), outputs("a", "b"), nil)
	must(t, err)
	if got := read(to, "b"); got != "new and longer" {
		t.Errorf("the copy holds %q", got)
	}
}
