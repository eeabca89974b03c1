package journal

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
	starterv1 "github.com/roost-sched/roost/proto/roost/starter/v1"
)

func finished(id uint64) *starterv1.Record {
	return &starterv1.Record{Attempt: &nodev1.Attempt{Id: id}, Result: &nodev1.Result{Detail: strings.Repeat("x", 40)}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string) *Journal {
	t.Helper()
	j, err := Open(path)
	must(t, err)
	t.Cleanup(j.Close)
	return j
}

func wantOnDisk(t *testing.T, path string, want ...uint64) {
	t.Helper()
	var ids []uint64
	for _, r := range open(t, path).Records() {
		ids = append(ids, r.GetAttempt().GetId())
	}
	if slices.Sort(ids); !slices.Equal(ids, want) {
		t.Fatalf("the file holds %v, want %v", ids, want)
	}
}

func TestCompactionKeepsWhatIsNotForgotten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	j := open(t, path)
	must(t, j.Put(&starterv1.Record{Attempt: &nodev1.Attempt{Id: 1}}))
	must(t, j.Put(finished(2)))
	for id := uint64(3); id < 40_000; id++ {
		must(t, j.Put(finished(id)))
		must(t, j.Forget([]uint64{1, id})) // 1 is live, so it stays
	}
	wantOnDisk(t, path, 1, 2)
	if info, err := os.Stat(path); err != nil || info.Size() > compactAfter+1000 {
		t.Errorf("the file was not compacted: %v, %v", info, err)
	}
}

func TestDamage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	j := open(t, path)
	must(t, j.Put(finished(1)))
	lastFrame := j.size
	must(t, j.Put(finished(2)))
	data, err := os.ReadFile(path)
	must(t, err)

	for end := lastFrame; end < len(data); end++ {
		must(t, os.WriteFile(path, append(slices.Clone(data[:end]), make([]byte, end%3*100)...), 0o600))
		wantOnDisk(t, path, 1)
	}
	must(t, open(t, path).Put(finished(3)))
	wantOnDisk(t, path, 1, 3)

	for at := range lastFrame {
		bad := slices.Clone(data)
		bad[at] ^= 0x40
		must(t, os.WriteFile(path, bad, 0o600))
		if _, err := Open(path); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), path) {
			t.Fatalf("damage at byte %d gave %v", at, err)
		}
	}

	must(t, os.WriteFile(path, []byte(magic+"2\n"), 0o600))
	if _, err := Open(path); err == nil || !strings.Contains(err.Error(), "newer Roost") {
		t.Errorf("a newer format gave %v", err)
	}
}

func TestRecordSurvivesAFailedWrite(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	j := open(t, path)
	must(t, j.Put(finished(1)))
	must(t, j.file.Close())
	must(t, os.Mkdir(path+".new", 0o700))
	if j.Put(finished(2)) == nil || j.Sync() == nil {
		t.Fatal("a failed write was not reported")
	}
	must(t, os.Remove(path+".new"))
	must(t, j.Sync())
	wantOnDisk(t, path, 1, 2)
}
