// Package raftstore is Raft's log on bbolt, made safe against damage and a full disk.
package raftstore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"github.com/roost-sched/roost/negotiator/internal/boltfile"
)

// Store is a raft.LogStore and a raft.StableStore.
type Store struct {
	*raftboltdb.BoltStore
	path  string
	fault atomic.Pointer[error]

	mu       sync.Mutex
	file     *os.File // for reserving space
	reserved int64
}

// Create makes an empty log.
func Create(path string) (*Store, error) {
	bolt, err := raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: boltfile.Options(), MsgpackUseNewTimeFormat: true})
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil, errors.Join(err, bolt.Close())
	}
	return &Store{BoltStore: bolt, path: path, file: file}, nil
}

// Open opens a log that must exist, after reading all of it for damage.
func Open(path string) (*Store, error) {
	if err := verify(path); err != nil {
		return nil, err
	}
	return Create(path)
}

func verify(path string) error {
	var first, last uint64
	err := boltfile.Verify(path, func(bucket string, key, _ []byte) error {
		if bucket != "logs" {
			return nil
		}
		index := binary.BigEndian.Uint64(key)
		if first == 0 {
			first = index
		} else if index != last+1 {
			return fmt.Errorf("entry %d follows entry %d", index, last)
		}
		last = index
		return nil
	})
	if err != nil {
		return err
	}
	if first == 0 {
		return boltfile.Damaged(path, "it has no entries")
	}
	options := boltfile.Options()
	options.ReadOnly = true
	bolt, err := raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: options})
	if err != nil {
		return err
	}
	defer bolt.Close()
	for index := first; index <= last; index++ {
		var entry raft.Log
		err := bolt.GetLog(index, &entry)
		switch {
		case err != nil:
		case entry.Index != index || entry.Term == 0:
			err = errors.New("its header is wrong")
		case entry.Type == raft.LogCommand || entry.Type != raft.LogConfiguration && len(entry.Data) > 0:
			err = boltfile.Check(entry.Data)
		}
		if err != nil {
			return boltfile.Damaged(path, fmt.Sprintf("entry %d: %v", index, err))
		}
	}
	return nil
}

// Close closes the log.
func (s *Store) Close() error { return errors.Join(s.BoltStore.Close(), s.file.Close()) }

// Fault returns why the last write failed, or nil if it did not.
func (s *Store) Fault() error {
	if err := s.fault.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *Store) note(err error) error {
	if err == nil {
		s.fault.Store(nil)
		return nil
	}
	err = fmt.Errorf("cannot write to %s: %w", s.path, err)
	s.fault.Store(&err)
	return err
}

// StoreLogs appends entries. If it fails, none of them is stored, and Raft steps down.
func (s *Store) StoreLogs(logs []*raft.Log) error { return s.note(s.BoltStore.StoreLogs(logs)) }

// Set does not return until it has succeeded, since Raft panics if it cannot record a term or a vote.
func (s *Store) Set(key, value []byte) error {
	for {
		err := s.BoltStore.Set(key, value)
		if err == nil {
			return nil
		}
		_ = s.note(err)
		time.Sleep(time.Second)
	}
}

// SetUint64 is Set for a number.
func (s *Store) SetUint64(key []byte, value uint64) error {
	return s.Set(key, binary.BigEndian.AppendUint64(nil, value))
}
