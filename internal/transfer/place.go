package transfer

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	transferv1 "github.com/roost-sched/roost/proto/roost/transfer/v1"
)

// ownerAll is what a directory needs while it is filled.
const ownerAll = 0o700

// place moves what has gathered to its names. complete means that the sender missed nothing.
func (r *receiver) place(complete bool) error {
	// Directories come first, since that is where most failures show, before any file is replaced.
	for _, step := range []func(*destination) error{(*destination).makeDirectories, (*destination).moveFiles, (*destination).settle} {
		for _, d := range r.destinations {
			if err := step(d); err != nil {
				return err
			}
		}
	}
	if complete && r.plan.GetRenewed() != "" {
		r.prune()
	}
	if complete && r.plan.GetSpent() != "" {
		_ = removeCheckpoint(r.plan.GetSpent()) // the outputs are in place either way
	}
	if !r.plan.GetNoteInputs() {
		return nil
	}
	var names []string
	own := r.destinations[0]
	for _, e := range own.entries {
		// A checkpoint is the job's own work, and must come back even if this attempt leaves it alone.
		if !e.Directory && (len(r.plan.Routes) == 0 || r.plan.Routes[e.Route].Cargo != transferv1.Cargo_CARGO_CHECKPOINT) {
			names = append(names, e.Name)
		}
	}
	return own.unwritable(notePath, writeNote(own.root, names))
}

func (d *destination) makeDirectories() error {
	d.parents = map[string]bool{}
	for _, e := range d.entries {
		if parent := filepath.Dir(e.Name); !d.parents[parent] {
			if err := d.root.MkdirAll(parent, 0o755); err != nil {
				return d.unwritable(e.Name, err)
			}
			for ; !d.parents[parent]; parent = filepath.Dir(parent) {
				d.parents[parent] = true
			}
		}
		if e.Directory && e.Name != "." {
			if err := d.makeDirectory(e); err != nil {
				return d.unwritable(e.Name, err)
			}
		}
	}
	return nil
}

func (d *destination) moveFiles() error {
	for _, e := range d.entries {
		if !e.Directory {
			if err := d.move(e); err != nil {
				return d.unwritable(e.Name, err)
			}
		}
	}
	return nil
}

func (d *destination) settle() error {
	_ = d.root.RemoveAll(d.stage) // what is left in it is only in the way
	if durable(d.plan) {
		for dir := range d.parents {
			if err := syncDirectory(d.root, dir); err != nil {
				return d.unwritable(dir, err)
			}
		}
	}
	for _, e := range slices.Backward(d.entries) {
		if e.Directory && e.Name != "." && permissions(e)&ownerAll != ownerAll {
			if err := d.root.Chmod(e.Name, permissions(e)); err != nil {
				return d.unwritable(e.Name, err)
			}
		}
	}
	return nil
}

// makeDirectory leaves the mode of one that exists, unless an earlier transfer may have closed it.
func (d *destination) makeDirectory(e *transferv1.Entry) error {
	err := d.root.Mkdir(e.Name, ownerAll)
	if errors.Is(err, fs.ErrExist) {
		if err = d.root.MkdirAll(e.Name, ownerAll); permissions(e)&ownerAll == ownerAll {
			return err
		}
	}
	if err != nil {
		return err
	}
	return d.root.Chmod(e.Name, permissions(e)|ownerAll)
}

func (d *destination) move(e *transferv1.Entry) error {
	if old, err := d.root.Lstat(e.Name); err == nil && old.Mode()&fs.ModeDevice != 0 {
		return errNotRegular
	}
	err := d.root.Rename(d.staged(e), e.Name)
	if errors.Is(err, syscall.EXDEV) {
		err = d.moveAcrossMounts(e)
	}
	if err == nil && e.LinkTarget == "" {
		err = d.root.Chtimes(e.Name, time.Time{}, time.Unix(0, e.Modified))
	}
	return err
}

func (d *destination) moveAcrossMounts(e *transferv1.Entry) error {
	draft := filepath.Join(filepath.Dir(e.Name), d.stage)
	_ = d.root.Remove(draft) // if an earlier try's stays, making it fails
	if err := d.copyStaged(e, draft); err != nil {
		_ = d.root.Remove(draft)
		return err
	}
	return d.root.Rename(draft, e.Name)
}

func (d *destination) copyStaged(e *transferv1.Entry, draft string) error {
	if e.LinkTarget != "" {
		return d.root.Symlink(e.LinkTarget, draft)
	}
	to, err := d.root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer to.Close()
	from, err := d.root.OpenFile(d.staged(e), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer from.Close()
	if err := checkRegular(from); err != nil {
		return err
	}
	if _, err := io.Copy(to, from); err != nil {
		return err
	}
	return d.finish(to, e)
}

func syncDirectory(root *os.Root, name string) error {
	dir, err := root.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) { // some network file systems sync no directory
		return err
	}
	return nil
}
