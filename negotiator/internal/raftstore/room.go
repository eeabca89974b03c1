package raftstore

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// slack is kept for the entries that let a pool get out of a full disk: exits and removals.
const slack = 1 << 20

// MakeRoom reserves disk space for an entry that adds work, beyond the slack. The blocks belong to
// the log file from then on, so no other writer can take them.
func (s *Store) MakeRoom(size int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.reserve(int64(size)); err != nil {
		return fmt.Errorf("the disk that holds %s is full: %w", filepath.Dir(s.path), err)
	}
	return nil
}

func (s *Store) reserve(size int64) error {
	fd := int(s.file.Fd())
	var fs unix.Statfs_t
	if err := unix.Fstatfs(fd, &fs); err == nil && fs.Blocks > 0 {
		free := fs.Bavail
		if os.Geteuid() == 0 {
			free = fs.Bfree
		}
		// Jobs keep their output on this disk too, so a job that is accepted now would lose it.
		if int64(free)*fs.Bsize < size+slack/4 {
			return unix.ENOSPC
		}
	}
	info, err := s.file.Stat()
	if err != nil {
		return err
	}
	// bbolt copies the page that it changes, which may hold an earlier entry as large as this one.
	want := info.Size() + 2*size + slack
	if want <= s.reserved {
		return nil
	}
	err = unix.Fallocate(fd, unix.FALLOC_FL_KEEP_SIZE, 0, want+slack/4)
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		return err
	}
	s.reserved = want + slack/4 // also where the file system cannot reserve, so as not to ask each time
	return nil
}
