package raftstore

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	// slack is kept for the entries that let a pool get out of a full disk: exits and removals.
	slack = 1 << 20
	// entryOverhead is about what an entry's header and key take.
	entryOverhead = 100
)

// MakeRoom reserves disk space for an entry that adds work, beyond the slack. The blocks belong to
// the log file from then on, so no other writer can take them.
func (s *Store) MakeRoom(size int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.reserve(int64(size)); errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		return fmt.Errorf("the disk that holds %s is full: %w", filepath.Dir(s.path), err)
	} else if err != nil {
		return fmt.Errorf("reserving space for %s: %w", s.path, err)
	}
	s.spent.Store(0)
	return nil
}

// Replenish makes up the slack once entries have eaten into it. After an error, what is left should
// be spent only on ending work.
func (s *Store) Replenish() error {
	if s.spent.Load() < slack/16 {
		return nil
	}
	return s.MakeRoom(0)
}

func (s *Store) reserve(size int64) error {
	fd := int(s.file.Fd())
	var file unix.Stat_t
	if err := unix.Fstat(fd, &file); err != nil {
		return err
	}
	// bbolt copies the page that it changes, which may hold an earlier entry as large as this one.
	want := file.Size + 2*size + slack
	var missing int64
	if want > s.reserved {
		want += slack / 4
		missing = max(want-file.Blocks*512, 0)
	}
	var fs unix.Statfs_t
	if err := unix.Fstatfs(fd, &fs); err == nil && fs.Blocks > 0 {
		free := fs.Bavail
		if os.Geteuid() == 0 {
			free = fs.Bfree
		}
		// Jobs keep their output on this disk too, so a job that is accepted now would lose it. Asking
		// first also matters because a reservation that fails may keep the blocks that it got.
		if int64(free)*fs.Bsize < missing+slack/4 {
			return unix.ENOSPC
		}
	}
	if want <= s.reserved {
		return nil
	}
	err := unix.Fallocate(fd, unix.FALLOC_FL_KEEP_SIZE, 0, want)
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		return err
	}
	s.reserved = want // also where the file system cannot reserve, so as not to ask each time
	return nil
}
