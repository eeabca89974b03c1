package transfer

import (
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	transferv1 "github.com/roost-sched/roost/proto/roost/transfer/v1"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, dir, name, content string, mode fs.FileMode) {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), mode))
	must(t, os.Chmod(path, mode))
}

func read(dir, name string) string {
	data, _ := os.ReadFile(filepath.Join(dir, name))
	return string(data)
}

func open(t *testing.T, dir string) *os.Root {
	t.Helper()
	root, err := os.OpenRoot(dir)
	must(t, err)
	t.Cleanup(func() { _ = root.Close() })
	return root
}

func end(out chan<- *transferv1.Frame, in <-chan *transferv1.Frame) Stream {
	return Stream{
		Send: func(f *transferv1.Frame) error { out <- f; return nil },
		Recv: func() (*transferv1.Frame, error) {
			if f, ok := <-in; ok {
				return f, nil
			}
			return nil, io.EOF
		},
	}
}

// carry runs both ends, and returns the sender's view. wire sees each data on its way, and breaks
// the connection by returning false.
func carry(t *testing.T, from, to string, plan *transferv1.Plan, wire func(*transferv1.Data) bool) (*Fault, error) {
	t.Helper()
	forth, back := make(chan *transferv1.Frame, 1000), make(chan *transferv1.Frame, 1000)
	sender, receiver, destination := end(forth, back), end(back, forth), open(t, to)
	next := receiver.Recv
	receiver.Recv = func() (*transferv1.Frame, error) {
		f, err := next()
		if f.GetData() != nil && wire != nil && !wire(f.GetData()) {
			return nil, io.ErrClosedPipe
		}
		return f, err
	}
	go func() {
		defer close(back)
		receiver.Report(Receive(receiver, destination, plan))
	}()
	missing, err := Send(sender, open(t, from), plan, nil)
	close(forth)
	for f := range back {
		t.Logf("unread: %v", f)
	}
	return missing, err
}

func outputs(names ...string) *transferv1.Plan {
	return &transferv1.Plan{Job: "1.0", Outputs: true, Optional: names}
}

func TestATreeArrivesWithItsModesAndNothingElse(t *testing.T) {
	from, to := t.TempDir(), t.TempDir()
	write(t, from, "a/tree/run", "script", 0o751)
	write(t, from, "a/tree/sub/\xff", "", 0o400)
	write(t, from, "a/other", "linked", 0o644)
	write(t, to, "a/tree/run", "an older and longer one", 0o600)
	must(t, os.Chmod(from+"/a/tree/sub", 0o710))
	must(t, os.Symlink("sub", from+"/a/tree/latest"))
	must(t, os.Symlink("../other", from+"/a/tree/up"))
	must(t, syscall.Mkfifo(from+"/a/tree/fifo", 0o600))
	missing, err := carry(t, from, to, outputs("a/tree", "a/tree/run", "absent"), nil)
	must(t, err)
	if missing == nil || !strings.Contains(missing.Detail, "absent") || strings.Contains(missing.Cause, "absent") {
		t.Errorf("missing is %+v", missing)
	}
	for name, want := range map[string]fs.FileMode{"run": 0o751, "sub": fs.ModeDir | 0o710, "sub/\xff": 0o400, "up": 0o644, "latest": fs.ModeSymlink | 0o777} {
		if info, err := os.Lstat(to + "/a/tree/" + name); err != nil || info.Mode() != want {
			t.Errorf("%q: %v, %v; want mode %v", name, info, err, want)
		}
	}
	if got := read(to, "a/tree/run") + " " + read(to, "a/tree/up"); got != "script linked" {
		t.Errorf("the files hold %q", got)
	}
	for _, name := range []string{"a/other", "a/tree/fifo", ".roost-transfer-1.0"} {
		if _, err := os.Lstat(filepath.Join(to, name)); err == nil {
			t.Errorf("%s is there", name)
		}
	}
}

func TestABrokenTransferResumesIfItsPrefixIsStillRight(t *testing.T) {
	const size, cut = 3 * resumeFrom, 2 * resumeFrom
	for first, want := range map[string]int{"x": size - cut, "y": size} {
		from, to := t.TempDir(), t.TempDir()
		write(t, from, "a", "", 0o644)
		write(t, to, "a", "old", 0o644)
		write(t, from, "big", strings.Repeat("x", size), 0o644)
		if _, err := carry(t, from, to, outputs("a", "big"), func(d *transferv1.Data) bool { return d.Offset < cut }); err == nil {
			t.Fatal("a broken transfer succeeded")
		}
		if read(to, "a") != "old" || read(to, "big") != "" {
			t.Error("a broken transfer replaced a file")
		}
		content, moved := first+strings.Repeat("x", size-1), 0
		write(t, from, "big", content, 0o644)
		_, err := carry(t, from, to, outputs("a", "big"), func(d *transferv1.Data) bool { moved += len(d.Content); return true })
		must(t, err)
		if moved != want || read(to, "big") != content {
			t.Errorf("beginning with %s, %d bytes moved, want %d; the copy is right: %t", first, moved, want, read(to, "big") == content)
		}
	}
}

func TestCorruptionIsCaughtAndWorthAnotherTry(t *testing.T) {
	from, to := t.TempDir(), t.TempDir()
	write(t, from, "f", "content", 0o644)
	_, err := carry(t, from, to, outputs("f"), func(d *transferv1.Data) bool { d.Content[0]++; return true })
	if f, _ := errors.AsType[*Fault](err); f == nil || !f.Passing || !strings.Contains(f.Cause, "checksum") || read(to, "f") != "" {
		t.Fatalf("got %v, and the file holds %q", err, read(to, "f"))
	}
	if _, err = carry(t, from, to, outputs("f"), nil); err != nil || read(to, "f") != "content" {
		t.Errorf("got %v, and the file holds %q", err, read(to, "f"))
	}
}

func TestTheReceiverTakesOnlyDeclaredNames(t *testing.T) {
	for _, e := range []*transferv1.Entry{
		{Name: "../out"}, {Name: "out/../../x"}, {Name: "out/../x"}, {Name: "outer"}, {Name: ""}, {Name: "/out"},
		{Name: "out", LinkTarget: "other"}, {Name: "out/l", LinkTarget: "../other"}, {Name: "out/l", LinkTarget: "/other"},
	} {
		outside, digest := t.TempDir(), sha256.Sum256(nil)
		must(t, os.Mkdir(outside+"/to", 0o755))
		frames := make(chan *transferv1.Frame, 3)
		frames <- &transferv1.Frame{Step: &transferv1.Frame_Entry{Entry: e}}
		frames <- &transferv1.Frame{Step: &transferv1.Frame_Digest{Digest: digest[:]}}
		frames <- &transferv1.Frame{Step: &transferv1.Frame_Done{Done: true}}
		err := Receive(end(make(chan *transferv1.Frame, 1), frames), open(t, outside+"/to"), outputs("out"))
		made, _ := filepath.Glob(outside + "/*/*")
		if err == nil || !strings.Contains(err.Error(), errUndeclared.Error()) || len(made) > 0 {
			t.Errorf("%v: got %v, and %q", e, err, made)
		}
	}
}

func TestNoLinkLeadsOutOfEitherDirectory(t *testing.T) {
	from, to, outside := t.TempDir(), t.TempDir(), t.TempDir()
	write(t, outside, "private", "private", 0o644)
	write(t, from, "tree/f", "new", 0o644)
	must(t, os.Symlink(outside+"/private", from+"/named"))
	must(t, os.Symlink("../../"+filepath.Base(outside)+"/private", from+"/tree/inner"))
	for _, name := range []string{"named", "tree"} {
		if _, err := carry(t, from, to, &transferv1.Plan{Job: "1.0", Required: []string{name}}, nil); err == nil || !strings.Contains(err.Error(), "escapes") {
			t.Errorf("the input %s: %v", name, err)
		}
	}

	must(t, os.Symlink(outside, to+"/tree"))
	if _, err := carry(t, from, to, outputs("tree"), nil); err == nil || read(outside, "f") != "" {
		t.Errorf("writing through a link to a directory: %v", err)
	}

	must(t, os.Remove(to+"/tree"))
	must(t, os.Mkdir(to+"/tree", 0o755))
	must(t, os.Symlink(outside+"/private", to+"/tree/f"))
	missing, err := carry(t, from, to, outputs("named", "tree"), nil)
	must(t, err)
	if missing == nil || read(to, "named")+read(to, "tree/inner") != "" {
		t.Error("a link was followed out of the source")
	}
	if read(outside, "private") != "private" || read(to, "tree/f") != "new" {
		t.Error("a link in the destination was followed, not replaced")
	}
}
