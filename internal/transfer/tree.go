package transfer

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

var errNotRegular = errors.New("it is not a regular file")

// tree is where a sender reads.
type tree interface {
	Stat(path string) (fs.FileInfo, error)
	Lstat(path string) (fs.FileInfo, error)
	Readlink(path string) (string, error)
	children(dir string) ([]string, error)
	// open refuses what is not a regular file, without blocking on it.
	open(path string) (*os.File, error)
}

// rooted is a directory that no name or link can leave.
type rooted struct{ *os.Root }

func (t rooted) children(name string) ([]string, error) {
	dir, err := t.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(-1)
}

func (t rooted) open(name string) (*os.File, error) {
	return regular(t.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0))
}

func regular(file *os.File, err error) (*os.File, error) {
	if err != nil {
		return nil, err
	}
	if err := checkRegular(file); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// machine is all that the calling thread can reach by absolute paths.
type machine struct{}

func (machine) Stat(path string) (fs.FileInfo, error)  { return os.Stat(path) }
func (machine) Lstat(path string) (fs.FileInfo, error) { return os.Lstat(path) }
func (machine) Readlink(path string) (string, error)   { return os.Readlink(path) }
func (machine) open(path string) (*os.File, error)     { return openPath(path, os.O_RDONLY) }

func (machine) children(dir string) ([]string, error) {
	root, err := openDirectory(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return rooted{root}.children(".")
}

// held is a regular file that the caller opened, with rights that the owner lacks. It may be nil.
type held struct {
	tree
	file *os.File
}

func (t held) Stat(string) (fs.FileInfo, error) {
	if t.file == nil {
		return nil, fs.ErrNotExist
	}
	return t.file.Stat()
}

func (t held) open(string) (*os.File, error) { return t.file, nil }
