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

	"github.com/roost-sched/roost/internal/asuser"
	transferv1 "github.com/roost-sched/roost/proto/roost/transfer/v1"
)

// ownerAll is what a directory needs while it is filled.
const ownerAll = 0o700

// place moves what has gathered to its names.
func (r *receiver) place() error {
	// Directories come first, since that is where most failures show, before any file is replaced.
	dirs := map[string]bool{}
	for _, e := range r.entries {
		if parent := filepath.Dir(e.Name); !dirs[parent] {
			if err := r.root.MkdirAll(parent, 0o755); err != nil {
				return r.unwritable(e.Name, err)
			}
			for ; !dirs[parent]; parent = filepath.Dir(parent) {
				dirs[parent] = true
			}
		}
		if e.Directory && e.Name != "." {
			if err := r.makeDirectory(e); err != nil {
				return r.unwritable(e.Name, err)
			}
		}
	}
	for _, e := range r.entries {
		if !e.Directory {
			if err := r.move(e); err != nil {
				return r.unwritable(e.Name, err)
			}
		}
	}
	_ = r.root.RemoveAll(r.stage) // what is left in it is only in the way
	for dir := range dirs {
		if err := r.syncDirectory(dir); err != nil {
			return r.unwritable(dir, err)
		}
	}
	for _, e := range slices.Backward(r.entries) {
		if e.Directory && e.Name != "." && permissions(e)&ownerAll != ownerAll {
			if err := r.root.Chmod(e.Name, permissions(e)); err != nil {
				return r.unwritable(e.Name, err)
			}
		}
	}
	return nil
}

// makeDirectory leaves the mode of one that exists, unless an earlier transfer may have closed it.
func (r *receiver) makeDirectory(e *transferv1.Entry) error {
	err := r.root.Mkdir(e.Name, ownerAll)
	if errors.Is(err, fs.ErrExist) {
		if err = r.root.MkdirAll(e.Name, ownerAll); permissions(e)&ownerAll == ownerAll {
			return err
		}
	}
	if err != nil {
		return err
	}
	return r.root.Chmod(e.Name, permissions(e)|ownerAll)
}

func (r *receiver) move(e *transferv1.Entry) error {
	err := r.root.Rename(r.staged(e), e.Name)
	if errors.Is(err, syscall.EXDEV) {
		err = r.moveAcrossMounts(e)
	}
	if err == nil && e.LinkTarget == "" {
		err = r.root.Chtimes(e.Name, time.Time{}, time.Unix(0, e.Modified))
	}
	return err
}

func (r *receiver) moveAcrossMounts(e *transferv1.Entry) error {
	draft := filepath.Join(filepath.Dir(e.Name), r.stage)
	_ = r.root.Remove(draft) // if an earlier try's stays, making it fails
	if err := r.copyStaged(e, draft); err != nil {
		_ = r.root.Remove(draft)
		return err
	}
	return r.root.Rename(draft, e.Name)
}

func (r *receiver) copyStaged(e *transferv1.Entry, draft string) error {
	if e.LinkTarget != "" {
		return r.root.Symlink(e.LinkTarget, draft)
	}
	to, err := r.root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer to.Close()
	from, err := r.root.OpenFile(r.staged(e), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer from.Close()
	if err := asuser.CheckRegular(from); err != nil {
		return err
	}
	if _, err := io.Copy(to, from); err != nil {
		return err
	}
	return r.finish(to, e)
}

func (r *receiver) syncDirectory(name string) error {
	if !r.plan.GetOutputs() {
		return nil
	}
	dir, err := r.root.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) { // some network file systems sync no directory
		return err
	}
	return nil
}
