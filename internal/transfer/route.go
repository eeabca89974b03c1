package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/roost-sched/roost/internal/staging"
	transferv1 "github.com/roost-sched/roost/proto/roost/transfer/v1"
)

func isStream(route *transferv1.Route) bool {
	return route.Cargo == transferv1.Cargo_CARGO_STDOUT || route.Cargo == transferv1.Cargo_CARGO_STDERR
}

// beginAfresh keeps what another job left from passing for an earlier attempt's. It also finds an
// output file unwritable before the job has run.
func beginAfresh(route *transferv1.Route) error {
	if !isStream(route) {
		if err := removeCheckpoint(route.From); err != nil {
			return NewFault("an old checkpoint could not be removed", route.From, err)
		}
		return nil
	}
	file, err := os.OpenFile(route.From, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Chmod(fs.FileMode(route.Mode))
	} else if errors.Is(err, fs.ErrExist) {
		file, err = openPath(route.From, os.O_WRONLY|os.O_TRUNC)
	}
	if _ = file.Close(); err != nil {
		return NewFault("the output file could not be written", route.From, err)
	}
	return nil
}

func removeCheckpoint(path string) error {
	dir, name := filepath.Split(path)
	root, err := openDirectory(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer root.Close()
	if _, err := root.Lstat(name); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return RemoveAll(root, name)
}

// route says where an entry lands: in the directory dir, or the receiver's own if that is empty,
// under name. The plan alone chooses dir, so what the sender chose cannot leave it.
func (r *receiver) route(e *transferv1.Entry) (dir, name string, ok bool) {
	if int(e.Route) >= len(r.plan.Routes) || !wellFormed(e) {
		return "", "", false
	}
	route, link := r.plan.Routes[e.Route], e.LinkTarget != ""
	switch route.Cargo {
	case transferv1.Cargo_CARGO_CHANGED_FILES, transferv1.Cargo_CARGO_RESCUE:
		ok = !e.Directory && !link && e.Name != "." && !strings.Contains(e.Name, "/")
	case transferv1.Cargo_CARGO_STDOUT, transferv1.Cargo_CARGO_STDERR:
		ok = !e.Directory && !link && e.Name == "."
	default:
		ok = !link || e.Name != "." // a link leads to its neighbours, so they must be the job's as well
	}
	if !filepath.IsAbs(route.To) {
		return "", filepath.Join(route.To, e.Name), ok
	}
	dir, name = r.remap(route, e)
	if isStream(route) {
		if target, err := filepath.EvalSymlinks(dir); err == nil {
			dir = target // where the job would have written it
		}
	}
	if name != "." || e.Directory || dir == os.DevNull {
		return dir, name, ok
	}
	if parent, last := filepath.Split(dir); last != "" && last != "." && last != ".." && !isDirectory(dir) {
		return parent, last, ok
	}
	return dir, filepath.Base(filepath.Join(route.From, e.Name)), ok
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// remap returns the path that the plan gives for an entry or for the nearest directory above it,
// and the entry's name from there.
func (r *receiver) remap(route *transferv1.Route, e *transferv1.Entry) (path, rest string) {
	if route.Name != "" {
		known := filepath.Join(route.Name, e.Name)
		for key := known; key != "." && key != "/"; key = filepath.Dir(key) {
			if path, ok := r.plan.Remaps[key]; ok && (key != known || e.LinkTarget == "") {
				return path, filepath.Clean("." + known[len(key):])
			}
		}
	}
	return route.To, e.Name
}

// distinct gives a file a number after its name if a different one lands there too, and reports
// false if this very file does.
func (r *receiver) distinct(e *transferv1.Entry, dir, name string) (string, bool) {
	route := r.plan.Routes[e.Route]
	if e.Directory || isStream(route) {
		return name, true
	}
	source := filepath.Join(route.From, e.Name)
	for n, free := 1, name; ; n++ {
		other, taken := r.taken[filepath.Join(dir, free)]
		if !taken || other == source {
			r.taken[filepath.Join(dir, free)] = source
			return free, !taken
		}
		free = fmt.Sprint(name, ".", n)
	}
}

// enter opens a directory that the plan names, which it makes if need be.
func enter(dir string, mode fs.FileMode) (*os.Root, error) {
	root, err := openDirectory(dir)
	if !errors.Is(err, fs.ErrNotExist) {
		return root, err
	}
	parent, name := filepath.Split(strings.TrimRight(dir, "/"))
	if parent == "" {
		return nil, err
	}
	above, err := enter(parent, 0o755)
	if err != nil {
		return nil, err
	}
	defer above.Close()
	if err := above.Mkdir(name, ownerAll); err == nil {
		if err := cmp.Or(above.Chmod(name, mode), syncDirectory(above, ".")); err != nil {
			return nil, err
		}
	} else if !errors.Is(err, fs.ErrExist) && name != ".." {
		return nil, err
	}
	return openDirectory(dir)
}

// prune deletes from a checkpoint what the one that has just come lacks.
func (r *receiver) prune() {
	root, err := openDirectory(r.plan.Renewed)
	if err != nil {
		return // nothing has ever been saved
	}
	defer root.Close()
	keep := map[string]bool{".": true}
	for _, d := range r.destinations {
		for _, e := range d.entries {
			name, _ := filepath.Rel(r.plan.Renewed, filepath.Join(d.dir, e.Name))
			for ; filepath.IsLocal(name) && !keep[name]; name = filepath.Dir(name) {
				keep[name] = true
			}
		}
	}
	var walk func(dir string)
	walk = func(dir string) {
		children, _ := rooted{root}.children(dir) // what stays is only put back with the rest
		for _, child := range children {
			if child = below(dir, child); !keep[child] {
				_ = RemoveAll(root, child)
			} else if info, err := root.Lstat(child); err == nil && info.IsDir() {
				walk(child)
			}
		}
	}
	walk(".")
}

func wellFormed(e *transferv1.Entry) bool {
	first, _, _ := strings.Cut(e.Name, "/")
	return staging.Downward(e.Name) && e.Name == filepath.Clean(e.Name) && !staging.Reserved(first) &&
		(e.LinkTarget == "" || staging.Downward(e.LinkTarget))
}
