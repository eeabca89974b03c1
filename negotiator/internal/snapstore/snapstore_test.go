package snapstore

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) (*Store, Contents) {
	t.Helper()
	verified, err := Verify(dir)
	check(t, err)
	s, err := Open(dir, verified, hclog.NewNullLogger())
	check(t, err)
	return s, verified
}

func begin(t *testing.T, s *Store, index uint64, state string) raft.SnapshotSink {
	t.Helper()
	_, transport := raft.NewInmemTransport("box")
	sink, err := s.Create(1, index, 3, raft.Configuration{Servers: []raft.Server{{ID: "box", Address: "box"}}}, 1, transport)
	check(t, err)
	_, err = io.WriteString(sink, state)
	check(t, err)
	return sink
}

// offered returns the state that Raft would start from.
func offered(t *testing.T, s *Store) string {
	t.Helper()
	list, err := s.List()
	if err != nil || len(list) != 1 {
		t.Fatalf("List = %v, %v", list, err)
	}
	meta, source, err := s.Open(list[0].ID)
	check(t, err)
	state, err := io.ReadAll(source)
	if check(t, errors.Join(err, source.Close())); meta.Size != int64(len(state)) {
		t.Errorf("the meta gives %d bytes, and there are %d", meta.Size, len(state))
	}
	return string(state)
}

func TestADamagedSnapshotGivesWayToTheOneBefore(t *testing.T) {
	for what, c := range map[string]struct{ file, from, to string }{
		"index":  {metaFile, `"Index":20`, `"Index":21`},
		"term":   {metaFile, `"Term":3`, `"Term":2`},
		"member": {metaFile, `"Suffrage":0`, `"Suffrage":1`},
		"syntax": {metaFile, `{`, `[`},
		"state":  {stateFile, "new", "now"},
	} {
		t.Run(what, func(t *testing.T) {
			dir := t.TempDir()
			s, _ := open(t, dir)
			check(t, begin(t, s, 9, "old").Close())
			sink := begin(t, s, 20, "new")
			if check(t, sink.Close()); offered(t, s) != "new" {
				t.Fatal("the newest snapshot is not offered")
			}
			path := filepath.Join(Folder(dir), sink.ID(), c.file)
			data, err := os.ReadFile(path)
			check(t, err)
			check(t, os.WriteFile(path, bytes.Replace(data, []byte(c.from), []byte(c.to), 1), 0o600))

			s, verified := open(t, dir)
			if len(verified.Damage) != 1 || !strings.Contains(verified.Damage[0].Error(), path) {
				t.Errorf("the damage is %v, want that of %s", verified.Damage, path)
			}
			if got := offered(t, s); got != "old" || verified.Newest.Index != 9 {
				t.Errorf("Raft is offered %q, and the newest is at %d", got, verified.Newest.Index)
			}
		})
	}
}

func TestASnapshotCutShortByACrashIsDeleted(t *testing.T) {
	dir := t.TempDir()
	s, _ := open(t, dir)
	begin(t, s, 9, "half")
	_, verified := open(t, dir)
	if left, err := os.ReadDir(Folder(dir)); err != nil || len(left) > 0 || len(verified.Damage) > 0 {
		t.Errorf("left: %v, %v; damage: %v", left, err, verified.Damage)
	}
}
