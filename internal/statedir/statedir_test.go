package statedir

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// holderVariable makes the test binary hold a directory's lock: a process cannot contend with itself.
const holderVariable = "STATEDIR_TEST_HOLD"

func TestMain(m *testing.M) {
	dir := os.Getenv(holderVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	lock, err := TryLock(dir)
	if fmt.Println(err); err == nil {
		_, _ = io.Copy(io.Discard, os.Stdin)
		_ = lock.Close()
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want %q", err, phrase)
	}
}

// shortDir is t.TempDir with a path that fits a socket, whatever the test's name and TMPDIR.
func shortDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/tmp", "roost") //nolint:usetesting // see above
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	return dir
}

func TestTheLockNamesItsHolderAndDiesWithIt(t *testing.T) {
	dir := t.TempDir()
	if used, err := Used(dir); used || err != nil {
		t.Fatalf("an empty directory: Used = %v, %v", used, err)
	}
	holder := exec.CommandContext(t.Context(), os.Args[0])
	holder.Env = append(os.Environ(), holderVariable+"="+dir)
	_, err := holder.StdinPipe()
	check(t, err)
	out, err := holder.StdoutPipe()
	check(t, err)
	check(t, holder.Start())
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "<nil>\n" {
		t.Fatalf("the holder says %q", line)
	}
	_, err = TryLock(dir)
	if inUse, ok := errors.AsType[*InUseError](err); !ok || inUse.Pid != holder.Process.Pid {
		t.Errorf("while process %d holds it: %v", holder.Process.Pid, err)
	}
	check(t, holder.Process.Kill())
	_ = holder.Wait()
	lock, err := TryLock(dir)
	check(t, err)
	check(t, lock.Close())
}

func TestPrepare(t *testing.T) {
	root := shortDir(t)
	longest := filepath.Join(root, strings.Repeat("x", socketPathBytes-len(longestSocket)-len(root)-1))
	check(t, Prepare(longest))
	refused(t, Prepare(longest+"x"), "too long for a Unix socket")
	if exists(longest + "x") {
		t.Error("a refused directory was made")
	}
	check(t, WriteFile(filepath.Join(longest, "file"), nil))
	check(t, os.Chmod(longest, 0o777))
	refused(t, Prepare(longest), "other users can write")
	check(t, WriteFile(filepath.Join(root, "file"), nil))
	refused(t, Prepare(filepath.Join(root, "file")), "cannot make the state directory")
	if os.Geteuid() == 0 {
		check(t, os.Chown(root, 1, 1))
		refused(t, Prepare(root), "belongs to uid 1")
	}
}

func TestUnreachableNamesTheClosedDirectory(t *testing.T) {
	root := shortDir(t)
	inner := filepath.Join(root, "inner")
	check(t, errors.Join(os.Mkdir(inner, 0o755), os.Chmod(inner, 0o755)))
	if got := Unreachable(inner); got != root {
		t.Errorf("got %q, want %s", got, root)
	}
	if check(t, os.Chmod(root, 0o711)); Unreachable(inner) != "" {
		t.Errorf("once it is open: %s", Unreachable(inner))
	}
}

func TestCheckFormat(t *testing.T) {
	dir := t.TempDir()
	check(t, CheckFormat(dir))
	check(t, os.Mkdir(Node(dir), 0o700))
	refused(t, CheckNegotiator(dir, true), Negotiator(dir)+" is missing")
	check(t, CheckNegotiator(dir, false))
	check(t, os.Mkdir(Negotiator(dir), 0o700))
	check(t, CheckFormat(dir))
	for text, phrase := range map[string]string{
		fmt.Sprint(formatPrefix, Format+1): "from a newer Roost",
		formatPrefix + "0":                 "is damaged",
		"1":                                "is damaged",
	} {
		check(t, WriteFile(formatFile(dir), []byte(text)))
		refused(t, CheckFormat(dir), phrase)
	}
	check(t, os.Remove(formatFile(dir)))
	refused(t, CheckFormat(dir), formatFile(dir)+" is missing")
}

func TestUserDirIgnoresARelativeBase(t *testing.T) {
	t.Setenv("HOME", "/home/user1")
	for base, want := range map[string]string{"/state": "/state/roost", "state": "/home/user1/.local/state/roost"} {
		if t.Setenv("XDG_STATE_HOME", base); UserDir() != want {
			t.Errorf("with %s it is %s", base, UserDir())
		}
	}
}
