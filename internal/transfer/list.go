package transfer

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/roost-sched/roost/internal/staging"
	transferv1 "github.com/roost-sched/roost/proto/roost/transfer/v1"
)

// listing is what a plan names, each directory before its contents.
type listing struct {
	root  *os.Root
	plan  *transferv1.Plan
	items []item
	bytes int64
	// seen says of each name that is listed whether it is a directory.
	seen map[string]bool
	// inputs is what the node noted of them, once that is needed.
	inputs note
	// missing is the first expected name with nothing to send.
	missing *Fault
}

// item is an entry, and where it is read.
type item struct {
	*transferv1.Entry
	tree tree
	path string
}

// source is a route as the sender follows it.
type source struct {
	*transferv1.Route
	index uint32
	tree  tree
}

func list(root *os.Root, plan *transferv1.Plan, kept Kept) (*listing, error) {
	l := &listing{root: root, plan: plan, seen: map[string]bool{}}
	for i, name := range slices.Concat(plan.GetRequired(), plan.GetOptional()) {
		route := &transferv1.Route{From: filepath.Clean(name), Need: transferv1.Need_NEED_EXPECTED}
		if i < len(plan.GetRequired()) {
			route.Need = transferv1.Need_NEED_REQUIRED
		}
		if err := l.follow(source{route, 0, rooted{root}}, route.From); err != nil {
			return nil, err
		}
	}
	for i, route := range plan.GetRoutes() {
		from := source{route, uint32(i), rooted{root}}
		switch {
		case route.Cargo == transferv1.Cargo_CARGO_RESCUE && l.missing == nil:
			continue
		case plan.GetFirst() && (isStream(route) || route.Cargo == transferv1.Cargo_CARGO_CHECKPOINT):
			if err := beginAfresh(route); err != nil {
				return nil, err
			}
			continue
		case plan.GetOutputs() && route.From == "":
			from.tree = held{file: kept[route.Cargo]}
		case filepath.IsAbs(route.From):
			from.tree = machine{}
		}
		if plan.GetOutputs() {
			clear(l.seen) // each route has its own destination
		}
		before := len(l.items)
		if err := l.follow(from, "."); err != nil {
			return nil, err
		}
		if route.Cargo == transferv1.Cargo_CARGO_RESCUE && len(l.items) > before {
			l.missing.Detail += "; the job's other new files go to " + staging.RescuePrefix + plan.GetJob()
		}
	}
	return l, nil
}

// follow lists what is at a route's start, under name.
func (l *listing) follow(from source, name string) error {
	info, err := from.tree.Stat(from.From)
	if err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		err = errNotRegular
	}
	switch {
	case err == nil && (from.Cargo == transferv1.Cargo_CARGO_CHANGED_FILES || from.Cargo == transferv1.Cargo_CARGO_RESCUE):
		return l.addChangedFiles(from)
	case err == nil:
		return l.add(from, from.From, name, info)
	case from.Need == transferv1.Need_NEED_REQUIRED || !absent(err):
		return l.unreadable(from.From, err)
	case from.Need == transferv1.Need_NEED_EXPECTED && l.missing == nil:
		l.missing = l.unreadable(from.From, err)
	}
	return nil
}

// absent tells a name that leads to no file in the directory from one that cannot be read just now,
// which must not be passed over. os.Root's refusal of a link that leaves is no error of the system's.
func absent(err error) bool {
	errno, ok := errors.AsType[syscall.Errno](err)
	return !ok || errno == syscall.ENOENT || errno == syscall.ENOTDIR || errno == syscall.ELOOP || errno == syscall.ENAMETOOLONG
}

func (l *listing) unreadable(path string, err error) *Fault {
	return NewFault(noun(l.plan)+" could not be read", path, err)
}

func (l *listing) add(from source, path, name string, info fs.FileInfo) error {
	// Of two inputs with one name the first is taken, but directories are merged.
	lands := filepath.Join(from.To, name)
	if directory, seen := l.seen[lands]; seen && (!directory || !info.IsDir()) {
		return nil
	}
	if len(l.items) >= maxEntries {
		return l.unreadable(path, errTooMany)
	}
	e := &transferv1.Entry{Name: name, Route: from.index, Mode: uint32(info.Mode().Perm()), Modified: info.ModTime().UnixNano()}
	switch {
	case from.Cargo == transferv1.Cargo_CARGO_CHANGED && l.unchanged(path, info):
		return nil
	case info.Mode().IsRegular():
		if e.Size = info.Size(); from.Mode != 0 {
			e.Mode = from.Mode
		}
	case info.IsDir():
		e.Directory = true
	case info.Mode()&fs.ModeSymlink != 0:
		// A link that can only lead to what travels with it is kept. For another the file is taken.
		target, err := from.tree.Readlink(path)
		if err != nil {
			return l.unreadable(path, err)
		} else if !staging.Downward(target) {
			return l.addTarget(from, path, name)
		}
		e.LinkTarget = target
	default:
		return nil // a FIFO, socket or device holds nothing to copy
	}
	l.seen[lands], l.items, l.bytes = e.Directory, append(l.items, item{e, from.tree, path}), l.bytes+e.Size
	if e.Directory {
		return l.addContents(from, path, name)
	}
	return nil
}

// contents leaves out Roost's own directories.
func (l *listing) contents(from source, dir string) ([]string, error) {
	children, err := from.tree.children(dir)
	if err != nil {
		return nil, l.unreadable(dir, err)
	}
	slices.Sort(children)
	return slices.DeleteFunc(children, staging.Reserved), nil
}

func (l *listing) addContents(from source, dir, name string) error {
	children, err := l.contents(from, dir)
	if err != nil {
		return err
	}
	for _, child := range children {
		path := below(dir, child)
		info, err := from.tree.Lstat(path)
		if err != nil {
			return l.unreadable(path, err)
		}
		if err := l.add(from, path, filepath.Join(name, child), info); err != nil {
			return err
		}
	}
	return nil
}

func (l *listing) addTarget(from source, path, name string) error {
	info, err := from.tree.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		err = errNotRegular
	}
	switch {
	case err == nil:
		return l.add(from, path, name, info)
	case from.Need == transferv1.Need_NEED_REQUIRED || !absent(err):
		return l.unreadable(path, err)
	}
	return nil
}

func (l *listing) addChangedFiles(from source) error {
	children, err := l.contents(from, from.From)
	if err != nil {
		return err
	}
	for _, child := range children {
		path := below(from.From, child)
		info, err := from.tree.Stat(path)
		if err != nil && !absent(err) {
			return l.unreadable(path, err)
		}
		if err != nil || !info.Mode().IsRegular() || l.unchanged(path, info) {
			continue
		}
		if link, err := from.tree.Lstat(path); err == nil && l.unchanged(path, link) {
			continue
		}
		if from.Cargo == transferv1.Cargo_CARGO_RESCUE && slices.ContainsFunc(l.plan.Routes, func(r *transferv1.Route) bool { return r.From == path }) {
			continue
		}
		if err := l.add(from, path, child, info); err != nil {
			return err
		}
	}
	return nil
}

func (l *listing) unchanged(path string, info fs.FileInfo) bool {
	if l.inputs == nil {
		l.inputs = readNote(l.root)
	}
	return !info.IsDir() && l.inputs[fingerprintOf(path, info)]
}

// below is filepath.Join without the cleaning, since ".." after a symbolic link is the kernel's to resolve.
func below(dir, name string) string {
	switch {
	case dir == ".":
		return name
	case name == ".":
		return dir
	}
	return strings.TrimSuffix(dir, "/") + "/" + name
}
