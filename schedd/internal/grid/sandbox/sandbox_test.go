package sandbox

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/roost-sched/roost/internal/asuser"
)

// made returns a sandbox in which a script has run as its owner: nobody, or without root the test's own user.
func made(t *testing.T, script string) Sandbox {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "sandboxes") //nolint:usetesting // the test's own is closed to others
	check(t, errors.Join(err, os.Chmod(dir, 0o711)))
	check(t, os.WriteFile(filepath.Join(dir, "outside"), []byte("secret"), 0o644))
	s, owner := Sandbox(filepath.Join(dir, "job")), &asuser.Account{UID: uint32(os.Geteuid())}
	t.Cleanup(func() {
		check(t, errors.Join(s.Remove(), s.Remove()))
		if left, _ := os.ReadDir(dir); len(left) != 1 {
			t.Errorf("after the removal there is %v, want only what was outside", left)
		}
		check(t, os.RemoveAll(dir))
	})
	job := exec.Command("sh", "-ec", script)
	if job.Dir = string(s); owner.UID == 0 {
		owner = &asuser.Account{UID: 65534, GID: 65534}
		job.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: owner.UID, Gid: owner.GID}}
	}
	check(t, s.Create(owner))
	if out, err := job.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func names(t *testing.T, s Sandbox) string {
	t.Helper()
	entries, err := s.List(".")
	check(t, err)
	var all []string
	for _, entry := range entries {
		all = append(all, entry.Name())
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func TestNothingLeadsOut(t *testing.T) {
	s := made(t, `mkdir d; echo own >d/file; echo closed >closed; chmod 0 closed; mkfifo pipe
		ln -s d/file near; ln -s . loop; ln -s ../outside up; ln -s .. parent; ln -s "$PWD/../outside" absolute`)
	for _, name := range []string{"up", "parent/outside", "absolute", "../outside", "pipe", "d", "closed"} {
		if _, err := s.Open(name); err == nil {
			t.Errorf("%s was opened", name)
		}
	}
	for _, name := range []string{"parent", "pipe"} {
		if _, err := s.List(name); err == nil {
			t.Errorf("%s was listed", name)
		}
	}
	file, err := s.Open("near")
	check(t, err)
	defer file.Close()
	if text, _ := io.ReadAll(file); string(text) != "own\n" || names(t, s) != "closed d near" {
		t.Errorf("read %q, and listed %s", text, names(t, s))
	}

	for name, lands := range map[string]bool{"parent/outside": false, "up": true} {
		draft, err := s.Receive(strings.NewReader("new"), false)
		check(t, err)
		if err := draft.Commit(name); (err == nil) != lands {
			t.Errorf("committing %s: %v", name, err)
		}
	}
	if text, _ := os.ReadFile(filepath.Join(string(s), "../outside")); string(text) != "secret" {
		t.Errorf("the file outside now holds %q", text)
	}
}

func TestAnUploadIsWholeOrAbsent(t *testing.T) {
	s := made(t, "true")
	if _, err := s.Receive(iotest.TimeoutReader(strings.NewReader("part")), false); !errors.Is(err, iotest.ErrTimeout) || names(t, s) != "" {
		t.Errorf("a broken upload gave %v, and left %q", err, names(t, s))
	}
	draft, err := s.Receive(strings.NewReader("whole"), true)
	check(t, errors.Join(err, draft.Commit("a/b/run")))
	_, err = s.Receive(strings.NewReader("left by a crash"), false)
	check(t, errors.Join(err, s.DiscardDrafts()))
	info, err := s.Stat("a/b/run")
	check(t, err)
	if owner, _ := s.owner(); info.Mode() != 0o700 || info.Size() != 5 || info.Sys().(*syscall.Stat_t).Uid != owner.UID || names(t, s) != "a" {
		t.Errorf("got %+v among %s", info, names(t, s))
	}
}

func TestSize(t *testing.T) {
	const limit = 1 << 20
	for script, want := range map[string]bool{
		"truncate -s 900K a; ln -s a link; ln -s .. up; mkfifo pipe": false,
		"mkdir d; truncate -s 2M d/sparse; chmod 500 d .":            true,
		"seq 300 | xargs touch":                                      true,
	} {
		s := made(t, "echo small >log; "+script)
		if got := s.Exceeds(limit); got != want {
			t.Errorf("%s: got %v", script, got)
		}
		if check(t, s.Trim(limit)); s.Exceeds(limit) {
			t.Errorf("%s: it is still too large", script)
		}
		if _, err := s.Stat("log"); errors.Is(err, fs.ErrNotExist) && !strings.Contains(script, "touch") {
			t.Errorf("%s: a small file was deleted", script)
		}
	}
	if !made(t, "mkdir -p "+strings.Repeat("d/", deepest+1)).Exceeds(1 << 40) {
		t.Error("a tree too deep to measure passed")
	}
}
