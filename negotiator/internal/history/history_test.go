package history

import (
	"bufio"
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/roost-sched/roost/internal/ids"
	"github.com/roost-sched/roost/negotiator/internal/boltfile"
	"github.com/roost-sched/roost/negotiator/state"
	"github.com/roost-sched/roost/policy"
	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

const always = math.MaxUint64

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openAt(t *testing.T, path string) *Store {
	t.Helper()
	_, err := Verify(path)
	check(t, err)
	s, err := Open(path)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func fresh(t *testing.T) *Store { return openAt(t, filepath.Join(t.TempDir(), "history.db")) }

func reopen(t *testing.T, s *Store) *Store {
	path := s.db.Path()
	check(t, s.Close())
	return openAt(t, path)
}

func ended(index, cluster uint64, first, count uint32) state.Effects {
	return state.Effects{Ended: []*logv1.Block{{Cluster: cluster, First: first, Count: count, EndedIndex: index}}}
}

// finish ends a submission of one job, with the index as its number and its end time.
func finish(s *Store, index uint64, variable string) {
	fx := ended(index, index, 0, 1)
	fx.Closed = []*state.Submission{{
		Submission:  &logv1.Submission{Cluster: index, EndedAt: int64(index), EnvironmentDigest: []byte(variable)},
		Environment: []string{variable},
	}}
	s.Add(index, fx, 0)
}

func procs(t *testing.T, s *Store, ref *roostv1.JobRef, index uint64) (all []uint32) {
	t.Helper()
	for b, err := range s.Jobs(ref, index) {
		check(t, err)
		for i := range b.Count {
			all = append(all, b.First+i)
		}
	}
	return all
}

func wantClusters(t *testing.T, s *Store, want ...uint64) {
	t.Helper()
	if got, err := s.Clusters(); err != nil || !slices.Equal(got, want) {
		t.Fatalf("the clusters are %v (%v), want %v", got, err, want)
	}
}

func wantEnvironment(t *testing.T, s *Store, cluster uint64, want string) {
	t.Helper()
	if sub, err := s.Submission(cluster, true); err != nil || sub == nil || !slices.Equal(sub.Environment, []string{want}) {
		t.Errorf("submission %d is %v (%v), want it with %s", cluster, sub, err, want)
	}
}

func records(t *testing.T, s *Store) (count int) {
	t.Helper()
	check(t, s.view(func(tx *bbolt.Tx) error {
		for _, name := range dataBuckets {
			count += bucket(tx, name).Stats().KeyN
		}
		return nil
	}))
	return count
}

func TestPagesGiveEachJobOnceWhilePendingJobsAreFlushed(t *testing.T) {
	const blocks = 2*page + 100
	s := fresh(t)
	for i, n := range rand.New(rand.NewPCG(1, 2)).Perm(blocks) {
		if s.Add(uint64(i+1), ended(uint64(i+1), 5, uint32(2*n), 2), 0); i == blocks/2 {
			check(t, s.Flush())
		}
	}
	s.Add(blocks+1, ended(blocks+1, 6, 0, 1), 0)
	var flusher sync.WaitGroup
	for _, when := range []string{"before", "during", "after"} {
		got := procs(t, s, &roostv1.JobRef{Cluster: 5}, always)
		if len(got) != 2*blocks || !slices.IsSorted(got) || len(slices.Compact(got)) != 2*blocks {
			t.Errorf("%s the flush there are %d jobs, want %d, distinct and in order", when, len(got), 2*blocks)
		}
		flusher.Wait()
		flusher.Go(func() {
			if err := s.Flush(); err != nil {
				t.Error(err)
			}
		})
	}
	flusher.Wait()
}

func TestAReadLeavesOutWhatEndedAfterItsIndex(t *testing.T) {
	s := fresh(t)
	s.Add(10, ended(10, 1, 4, 3), 0)
	s.Add(11, ended(11, 1, 0, 2), 0)
	for range 2 {
		for _, c := range []struct {
			ref   *roostv1.JobRef
			index uint64
			want  []uint32
		}{
			{&roostv1.JobRef{Cluster: 1}, 11, []uint32{0, 1, 4, 5, 6}},
			{&roostv1.JobRef{Cluster: 1}, 10, []uint32{4, 5, 6}},
			{ids.Ref(1, 5), 10, []uint32{5}},
			{ids.Ref(1, 1), 10, nil},
			{ids.Ref(1, 3), 11, nil},
			{ids.Ref(1, 7), 11, nil},
		} {
			if got := procs(t, s, c.ref, c.index); !slices.Equal(got, c.want) {
				t.Errorf("%s at entry %d is %v, want %v", ids.FormatJob(c.ref), c.index, got, c.want)
			}
		}
		check(t, s.Flush())
	}
}

func TestAReplayCountsNothingTwice(t *testing.T) {
	s := fresh(t)
	finish(s, 1, "A=1")
	check(t, s.Flush())
	finish(s, 2, "A=1")
	s = reopen(t, s)
	wantClusters(t, s, 1)
	finish(s, 1, "A=1")
	finish(s, 2, "A=1")
	wantClusters(t, s, 1, 2)
	// A use of the environment that was counted twice would keep it for ever.
	s.Add(3, state.Effects{}, 3)
	if check(t, s.Flush()); records(t, s) != 0 {
		t.Errorf("%d records outlive the pruning of everything", records(t, s))
	}
}

func TestPruningKeepsAnEnvironmentThatIsStillShared(t *testing.T) {
	s := fresh(t)
	finish(s, 1, "SHARED=1")
	finish(s, 2, "OWN=1")
	finish(s, 3, "SHARED=1")
	s.Add(4, state.Effects{}, 3)
	finish(s, 5, "OWN=1")
	check(t, s.Flush())
	wantClusters(t, s, 3, 5)
	wantEnvironment(t, s, 3, "SHARED=1")
	wantEnvironment(t, s, 5, "OWN=1")
	if got := procs(t, s, &roostv1.JobRef{Cluster: 2}, always); got != nil {
		t.Errorf("a pruned submission still has jobs %v", got)
	}
	if oldest, err := s.Oldest(); oldest != policy.Instant(3) {
		t.Errorf("the oldest ended at %d (%v)", oldest, err)
	}
}

func TestRestoreReplacesAnOlderHistoryOnly(t *testing.T) {
	source := fresh(t)
	finish(source, 1, "A=1")
	finish(source, 3, "B=1")
	snapshot, err := source.Snapshot(4)
	check(t, err)
	finish(source, 5, "C=1")
	var stream bytes.Buffer
	check(t, snapshot.Write(&stream))
	snapshot.Release()
	restore := func(s *Store, data []byte) error { return s.Restore(4, bufio.NewReader(bytes.NewReader(data))) }

	check(t, source.Flush())
	check(t, restore(source, stream.Bytes()))
	wantClusters(t, source, 1, 3, 5)

	older := fresh(t)
	finish(older, 2, "D=1")
	check(t, older.Flush())
	if restore(older, stream.Bytes()[:stream.Len()-1]) == nil {
		t.Error("a snapshot that was cut short is restored")
	}
	if older = reopen(t, older); older.Applied() != 0 {
		t.Errorf("half a restore claims to cover entry %d", older.Applied())
	}
	check(t, restore(older, stream.Bytes()))
	older = reopen(t, older)
	wantClusters(t, older, 1, 3)
	if wantEnvironment(t, older, 3, "B=1"); older.Applied() != 4 {
		t.Errorf("the restored history covers entry %d", older.Applied())
	}
}

// After a restore fails, as on a full disk, another leader may send entries in place of a snapshot.
func TestHalfARestoreIsNotBuiltOn(t *testing.T) {
	source, s := fresh(t), fresh(t)
	finish(source, 1, "A=1")
	snapshot, err := source.Snapshot(4)
	check(t, err)
	var stream bytes.Buffer
	check(t, snapshot.Write(&stream))
	snapshot.Release()
	finish(s, 1, "A=1")
	check(t, s.Flush())
	if s.Restore(4, bufio.NewReader(bytes.NewReader(stream.Bytes()[:stream.Len()-1]))) == nil {
		t.Fatal("a snapshot that was cut short is restored")
	}

	finish(s, 5, "B=1")
	if s.Flush() == nil {
		t.Errorf("a history that has lost its jobs claims to cover entry %d", s.Applied())
	}
	if clusters, err := s.Clusters(); err == nil {
		t.Errorf("it lists %v as if that were all", clusters)
	}
	check(t, s.Restore(4, bufio.NewReader(&stream)))
	finish(s, 5, "B=1")
	check(t, s.Flush())
	wantClusters(t, s, 1, 5)
}

func TestDamageDoesNotSpreadToASnapshot(t *testing.T) {
	s := fresh(t)
	check(t, s.update(func(tx *bbolt.Tx) error { return bucket(tx, bucketJobs).Put(jobKey(1, 0), []byte("rotten")) }))
	snapshot, err := s.Snapshot(1)
	check(t, err)
	defer snapshot.Release()
	if err := snapshot.Write(&bytes.Buffer{}); !errors.Is(err, boltfile.ErrDamaged) {
		t.Errorf("Write: %v", err)
	}
}

func TestAWrongAppliedIndexIsDamage(t *testing.T) {
	s := fresh(t)
	finish(s, 0x1234, "A=1")
	check(t, s.Flush())
	path := s.db.Path()
	check(t, s.Close())
	data, err := os.ReadFile(path)
	check(t, err)
	data[bytes.LastIndex(data, []byte(keyApplied))+len(keyApplied)+boltfile.SumSize+7]++
	check(t, os.WriteFile(path, data, 0o600))
	if _, err := Verify(path); !errors.Is(err, boltfile.ErrDamaged) || !strings.Contains(err.Error(), path) {
		t.Errorf("Verify: %v", err)
	}
}
