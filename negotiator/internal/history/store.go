// Package history keeps the jobs that have ended, in a bbolt file.
//
// Jobs arrive in the step in which they leave the queue, and can be read at once. They are written
// later, in batches, each with the index of the last entry that it covers: the Raft log holds them
// until then, and a replayed entry is passed over. The file can be rebuilt from a snapshot and the log.
package history

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/roost-sched/roost/negotiator/internal/boltfile"
	"github.com/roost-sched/roost/negotiator/state"
	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
)

// The buckets. Numbers in keys and values are big-endian.
const (
	bucketJobs         = "jobs"         // cluster, last proc: sealed Block
	bucketSubmissions  = "submissions"  // cluster: sealed Submission, once its last job has ended
	bucketEnvironments = "environments" // digest: sealed Environment
	bucketUses         = "uses"         // digest: how many submissions have it
	bucketEnds         = "ends"         // end time, cluster: the environment's digest
	bucketMeta         = "meta"         // keyApplied: the last entry that the file covers
	keyApplied         = "applied"
)

var dataBuckets = []string{bucketJobs, bucketSubmissions, bucketEnvironments, bucketUses, bucketEnds}

// Store is safe for concurrent use.
type Store struct {
	db      *bbolt.DB
	applied atomic.Uint64
	// Dirty receives when there is something to Flush.
	Dirty chan struct{}

	flushing sync.Mutex

	mu      sync.Mutex
	pending []*batch // oldest first; only the last may still grow
}

type batch struct {
	index       uint64
	sealed      bool
	jobs        map[uint64][]*logv1.Block
	submissions map[uint64]*state.Submission
	pruneBefore int64
}

// Open opens the history, after reading all of it for damage, or makes an empty one.
func Open(path string) (*Store, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		if err := boltfile.Verify(path, check); err != nil {
			return nil, err
		}
	}
	db, err := bbolt.Open(path, 0o600, boltfile.Options())
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	s := &Store{db: db, Dirty: make(chan struct{}, 1)}
	whole := false
	err = db.View(func(tx *bbolt.Tx) error {
		if meta := tx.Bucket([]byte(bucketMeta)); meta != nil {
			s.applied.Store(number(meta.Get([]byte(keyApplied))))
			whole = s.Applied() > 0
		}
		return nil
	})
	if err == nil && !whole {
		err = s.clear()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("preparing %s: %w", path, err), db.Close())
	}
	return s, nil
}

func check(bucket string, key, value []byte) error {
	switch bucket {
	case bucketJobs, bucketSubmissions, bucketEnvironments:
		return boltfile.Check(value)
	case bucketUses, bucketEnds, bucketMeta:
		return nil
	}
	return fmt.Errorf("unknown bucket %q with key %x", bucket, key)
}

// Close closes the file without flushing.
func (s *Store) Close() error { return s.db.Close() }

// Applied is the last entry that the file covers.
func (s *Store) Applied() uint64 { return s.applied.Load() }

// Add takes what one entry ended and pruned. It does not touch the disk.
func (s *Store) Add(index uint64, fx state.Effects, pruneBefore int64) {
	if index <= s.Applied() || len(fx.Ended) == 0 && pruneBefore == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.open(index)
	for _, job := range fx.Ended {
		b.jobs[job.Cluster] = append(b.jobs[job.Cluster], job)
	}
	for _, sub := range fx.Closed {
		b.submissions[sub.Cluster] = sub
	}
	// Pruning comes last in a batch, so nothing may join the batch after it.
	b.pruneBefore, b.sealed = pruneBefore, pruneBefore != 0
	select {
	case s.Dirty <- struct{}{}:
	default:
	}
}

func (s *Store) open(index uint64) *batch {
	if len(s.pending) == 0 || s.pending[len(s.pending)-1].sealed {
		s.pending = append(s.pending, &batch{jobs: map[uint64][]*logv1.Block{}, submissions: map[uint64]*state.Submission{}})
	}
	b := s.pending[len(s.pending)-1]
	b.index = index
	return b
}

// Flush writes what is pending. If that fails, it stays pending and readable.
func (s *Store) Flush() error {
	s.flushing.Lock()
	defer s.flushing.Unlock()
	s.mu.Lock()
	batches := s.pending
	for _, b := range batches {
		b.sealed = true
	}
	s.mu.Unlock()
	if len(batches) == 0 {
		return nil
	}
	index := batches[len(batches)-1].index
	err := s.update(func(tx *bbolt.Tx) error {
		for _, b := range batches {
			if err := b.write(tx); err != nil {
				return err
			}
		}
		return bucket(tx, bucketMeta).Put([]byte(keyApplied), key(index))
	})
	if err != nil {
		return err
	}
	s.applied.Store(index)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending = append([]*batch(nil), s.pending[len(batches):]...)
	return nil
}

func (s *Store) update(f func(*bbolt.Tx) error) error {
	if err := boltfile.Guard(s.db.Path(), func() error { return s.db.Update(f) }); err != nil {
		return fmt.Errorf("cannot write to %s: %w", s.db.Path(), err)
	}
	return nil
}

func (s *Store) view(f func(*bbolt.Tx) error) error {
	return boltfile.Guard(s.db.Path(), func() error {
		err := s.db.View(f)
		if err == nil || errors.Is(err, bolterrors.ErrDatabaseNotOpen) {
			return err
		}
		return boltfile.Damaged(s.db.Path(), err)
	})
}

func bucket(tx *bbolt.Tx, name string) *bbolt.Bucket { return tx.Bucket([]byte(name)) }

func key(n uint64) []byte { return binary.BigEndian.AppendUint64(make([]byte, 0, 16), n) }

func jobKey(cluster uint64, proc uint32) []byte {
	return binary.BigEndian.AppendUint32(key(cluster), proc)
}

// number reads the start of a key or value, and takes a missing one as 0.
func number(b []byte) uint64 {
	if b == nil {
		return 0
	}
	return binary.BigEndian.Uint64(b)
}
