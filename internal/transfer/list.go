package transfer

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/roost-sched/roost/internal/asuser"
	transferv1 "github.com/roost-sched/roost/proto/roost/transfer/v1"
)

// listing is what a plan names in a directory, each directory before its contents.
type listing struct {
	root    *os.Root
	plan    *transferv1.Plan
	seen    map[string]bool
	entries []*transferv1.Entry
	bytes   int64
	// missing is the first optional name with nothing to send.
	missing *Fault
}

func list(root *os.Root, plan *transferv1.Plan) (*listing, error) {
	l := &listing{root: root, plan: plan, seen: map[string]bool{}}
	for i, name := range slices.Concat(plan.GetRequired(), plan.GetOptional()) {
		name = filepath.Clean(name)
		required := i < len(plan.GetRequired())
		info, err := root.Stat(name)
		if err == nil && !info.IsDir() && !info.Mode().IsRegular() {
			err = asuser.ErrNotRegular
		}
		switch {
		case err == nil:
			if err := l.add(name, info, required); err != nil {
				return nil, err
			}
		case required || !absent(err):
			return nil, l.unreadable(name, err)
		case l.missing == nil:
			l.missing = l.unreadable(name, err)
		}
	}
	return l, nil
}

// absent tells a name that leads to no file in the directory from one that cannot be read just now,
// which must not be passed over. os.Root's refusal of a link that leaves is no error of the system's.
func absent(err error) bool {
	errno, ok := errors.AsType[syscall.Errno](err)
	return !ok || errno == syscall.ENOENT || errno == syscall.ENOTDIR || errno == syscall.ELOOP || errno == syscall.ENAMETOOLONG
}

func (l *listing) unreadable(name string, err error) *Fault {
	return NewFault(noun(l.plan)+" could not be read", name, err)
}

func (l *listing) add(name string, info fs.FileInfo, required bool) error {
	if l.seen[name] {
		return nil
	}
	if l.seen[name] = true; len(l.entries) >= maxEntries {
		return l.unreadable(name, errTooMany)
	}
	e := &transferv1.Entry{Name: name, Mode: uint32(info.Mode().Perm()), Modified: info.ModTime().UnixNano()}
	switch {
	case info.Mode().IsRegular():
		e.Size = info.Size()
		l.entries, l.bytes = append(l.entries, e), l.bytes+e.Size
	case info.IsDir():
		e.Directory = true
		l.entries = append(l.entries, e)
		return l.addContents(name, required)
	case info.Mode()&fs.ModeSymlink != 0:
		return l.addLink(e, required)
	}
	return nil // a FIFO, socket or device holds nothing to copy
}

func (l *listing) addContents(name string, required bool) error {
	dir, err := l.root.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return l.unreadable(name, err)
	}
	children, err := dir.Readdirnames(-1)
	if _ = dir.Close(); err != nil {
		return l.unreadable(name, err)
	}
	slices.Sort(children)
	for _, child := range children {
		if strings.HasPrefix(child, stagePrefix) {
			continue
		}
		child = filepath.Join(name, child)
		info, err := l.root.Lstat(child)
		if err != nil {
			return l.unreadable(child, err)
		}
		if err := l.add(child, info, required); err != nil {
			return err
		}
	}
	return nil
}

// addLink keeps a link that can only lead to what travels with it. For another it takes the file.
func (l *listing) addLink(e *transferv1.Entry, required bool) error {
	target, err := l.root.Readlink(e.Name)
	if err != nil {
		return l.unreadable(e.Name, err)
	}
	if downward(target) {
		e.LinkTarget = target
		l.entries = append(l.entries, e)
		return nil
	}
	info, err := l.root.Stat(e.Name)
	if err == nil && !info.Mode().IsRegular() {
		err = asuser.ErrNotRegular
	}
	switch {
	case err == nil:
		delete(l.seen, e.Name)
		return l.add(e.Name, info, required)
	case required || !absent(err):
		return l.unreadable(e.Name, err)
	}
	return nil
}

func downward(path string) bool {
	return filepath.IsLocal(path) && !slices.Contains(strings.Split(path, "/"), "..")
}
