// Package journal keeps the starter's attempts in an append-only file, so that the next starter
// can report their results and clean up after them.
//
// A write survives the starter's death at once, and the machine's only after Sync.
package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	starterv1 "github.com/roost-sched/roost/proto/roost/starter/v1"
)

// compactAfter is the growth that earns a rewrite: some thousands of jobs share its sync.
const compactAfter = 1 << 20

// Journal is safe for concurrent use. Records must not change once they are given to it.
type Journal struct {
	path string

	mu      sync.Mutex
	records map[uint64]*starterv1.Record
	changed bool // since Open
	// file is nil while the one on disk may be behind records or end badly, and needs rewriting.
	file      *os.File
	size      int
	compactAt int
}

// Open reads the journal, if there is one. It writes nothing, so it works on a full disk.
func Open(path string) (*Journal, error) {
	j := &Journal{path: path, records: map[uint64]*starterv1.Record{}}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return j, nil
	} else if err != nil {
		return nil, err
	}
	entries, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	for _, e := range entries {
		j.apply(e)
	}
	return j, nil
}

// Records returns the latest record of each attempt that is not forgotten.
func (j *Journal) Records() []*starterv1.Record {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Collect(maps.Values(j.records))
}

// Put records an attempt. After an error the record is still held, and any later write saves it.
func (j *Journal) Put(r *starterv1.Record) error { return j.append(&starterv1.Entry{Record: r}) }

// Forget drops those of the attempts that have a result.
func (j *Journal) Forget(attempts []uint64) error {
	return j.append(&starterv1.Entry{Forget: attempts})
}

// Sync makes everything recorded so far durable. Appends do not wait for it.
func (j *Journal) Sync() error {
	j.mu.Lock()
	file, changed := j.file, j.changed
	j.mu.Unlock()
	if file != nil && file.Sync() == nil || !changed && syncPath(j.path) == nil {
		return nil
	}
	// After a failed sync the kernel may have dropped the pages, so trying again proves nothing.
	j.mu.Lock()
	defer j.mu.Unlock()
	j.abandon()
	return j.rewrite()
}

// Close releases the file, without syncing it.
func (j *Journal) Close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.abandon()
}

func (j *Journal) apply(e *starterv1.Entry) {
	if r := e.GetRecord(); r != nil {
		j.records[r.GetAttempt().GetId()] = r
	}
	for _, id := range e.GetForget() {
		if j.records[id].GetResult() != nil {
			delete(j.records, id)
		}
	}
}

func (j *Journal) append(e *starterv1.Entry) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.apply(e)
	j.changed = true
	if j.file == nil {
		return j.rewrite()
	}
	frame, err := appendFrame(nil, e)
	if err == nil {
		_, err = j.file.Write(frame)
	}
	if err != nil {
		j.abandon()
		return err
	}
	if j.size += len(frame); j.size >= j.compactAt && j.rewrite() != nil {
		j.compactAt = j.size + compactAfter // the entry is written; only the tidying has to wait
	}
	return nil
}

func (j *Journal) abandon() {
	if j.file != nil {
		_ = j.file.Close() // whatever it failed to write is still in records
		j.file = nil
	}
}

// rewrite replaces the file. The new one is synced before it takes the name, since the old one may
// hold results that were already durable.
func (j *Journal) rewrite() (err error) {
	data := []byte(header)
	for _, r := range j.records {
		if data, err = appendFrame(data, &starterv1.Entry{Record: r}); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(j.path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil {
		err = file.Sync()
	}
	if err == nil {
		err = os.Rename(file.Name(), j.path)
	}
	if err != nil {
		_ = file.Close()
		_ = os.Remove(file.Name())
		return err
	}
	j.abandon()
	j.file, j.size, j.compactAt = file, len(data), 2*len(data)+compactAfter
	if err := syncPath(filepath.Dir(j.path)); err != nil {
		j.abandon()
		return err
	}
	return nil
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}
