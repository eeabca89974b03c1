package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// Least is what any entry counts for, so that a limit on size also bounds the number of files.
const Least = 4 << 10

// deepest bounds the descriptors that a walk holds.
const deepest = 256

// errFull ends a walk early.
var errFull = errors.New("full")

// cost counts a sparse file in full, since that is what a download sends.
func cost(info fs.FileInfo) int64 {
	return max(info.Size(), info.Sys().(*syscall.Stat_t).Blocks*512, Least)
}

// visitor is shown each entry, a directory before what it holds, and says whether to go in.
type visitor func(dir *os.Root, info fs.FileInfo, depth int) (enter bool, err error)

// walk follows no link. The job may be running, so what has gone or is closed is passed over.
func walk(root *os.Root, depth int, visit visitor) error {
	const batch = 256
	dir, err := openDir(root, ".")
	if err != nil {
		return nil
	}
	defer dir.Close()
	for {
		names, _ := dir.Readdirnames(batch)
		if len(names) == 0 {
			return nil
		}
		for _, name := range names {
			info, err := root.Lstat(name)
			if err != nil {
				continue
			}
			enter, err := visit(root, info, depth)
			if err == nil && enter && info.IsDir() {
				// The dot makes the kernel refuse, and not wait for, a FIFO that has taken its place.
				if sub, failure := root.OpenRoot(name + "/."); failure == nil {
					err = walk(sub, depth+1, visit)
					_ = sub.Close()
				}
			}
			if err != nil {
				return err
			}
		}
	}
}

// Exceeds reports whether the sandbox holds more than limit bytes, or is nested too deep to tell. It
// opens no file, and looks with the daemon's rights, so that closing a directory hides nothing.
func (s Sandbox) Exceeds(limit int64) bool {
	root, err := os.OpenRoot(string(s))
	if err != nil {
		return false
	}
	defer root.Close()
	return walk(root, 0, func(_ *os.Root, info fs.FileInfo, depth int) (bool, error) {
		if limit -= cost(info); limit < 0 || depth == deepest {
			return false, errFull
		}
		return true, nil
	}) != nil
}

// Trim deletes each entry that does not fit in what is left of limit, which spares most small files.
func (s Sandbox) Trim(limit int64) error {
	return s.unlocked(func(root *os.Root) error {
		return walk(root, 0, func(dir *os.Root, info fs.FileInfo, depth int) (bool, error) {
			if size := cost(info); size <= limit && depth < deepest {
				limit -= size
				return true, nil
			}
			return false, dir.RemoveAll(info.Name())
		})
	})
}

// unlocked is within, after opening every directory that the job has closed to its own user.
func (s Sandbox) unlocked(f func(*os.Root) error) error {
	owner, err := s.owner()
	if err != nil {
		return err
	}
	_ = owner.Do(func() error { return os.Chmod(string(s), 0o700) }) // if it was needed, what follows fails
	return owner.Within(string(s), func(root *os.Root) error {
		_ = walk(root, 0, func(dir *os.Root, info fs.FileInfo, depth int) (bool, error) {
			if info.IsDir() && info.Mode()&0o700 != 0o700 {
				_ = dir.Chmod(info.Name(), 0o700) // likewise
			}
			return depth < deepest, nil
		})
		return f(root)
	})
}

// Remove removes the sandbox. It need not exist.
func (s Sandbox) Remove() error {
	err := s.Trim(0)
	if err == nil {
		err = os.Remove(string(s))
	}
	if errors.Is(err, fs.ErrNotExist) {
		if _, still := os.Lstat(string(s)); errors.Is(still, fs.ErrNotExist) {
			return nil
		}
	}
	return err
}

// Free returns how many bytes an ordinary user could still write beside the sandbox.
func (s Sandbox) Free() (int64, error) {
	var mount syscall.Statfs_t
	err := syscall.Statfs(string(s), &mount)
	return int64(mount.Bavail) * mount.Bsize, err
}
