package transfer

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/roost-sched/roost/internal/staging"
	transferv1 "github.com/roost-sched/roost/proto/roost/transfer/v1"
)

const outOfOrder = "the other end sent a frame out of order"

var errUndeclared = errors.New("the job did not name it")

type receiver struct {
	plan  *transferv1.Plan
	names map[string]bool
	// destinations begins with the receiver's own directory, and byDir holds the same.
	destinations []*destination
	byDir        map[string]*destination
	// taken holds, for each path at which a file lands, where that came from.
	taken map[string]string

	count, nameBytes int
}

// destination is a directory, with the entries that land in it under their names there.
type destination struct {
	plan    *transferv1.Plan
	dir     string
	root    *os.Root
	stage   string
	entries []*transferv1.Entry
	// parents are the directories that hold them.
	parents map[string]bool
}

// Receive takes what the plan names, and nothing else. No file is replaced until all have come
// whole, so a broken transfer mixes no old checkpoint with a new one. What it leaves is resumed.
func Receive(s Stream, root *os.Root, plan *transferv1.Plan) error {
	r := &receiver{plan: plan, names: map[string]bool{}, byDir: map[string]*destination{}, taken: map[string]string{}}
	r.open("", root)
	defer func() {
		for _, d := range r.destinations[1:] {
			_ = d.root.Close()
		}
	}()
	for _, name := range slices.Concat(plan.GetRequired(), plan.GetOptional()) {
		r.names[filepath.Clean(name)] = true
	}
	for _, path := range plan.GetTaken() {
		r.taken[filepath.Clean(path)] = ""
	}
	for {
		frame, err := s.next()
		switch {
		case err != nil:
			return err
		case frame.GetDone():
			if err := r.place(!frame.Incomplete); err != nil {
				return err
			}
			return s.put(frame)
		case frame.GetEntry() == nil:
			return passing(outOfOrder)
		}
		if err := r.take(s, frame.GetEntry()); err != nil {
			return err
		}
	}
}

func (r *receiver) open(dir string, root *os.Root) *destination {
	d := &destination{plan: r.plan, dir: dir, root: root, stage: staging.GatherPrefix + r.plan.GetJob()}
	r.destinations, r.byDir[dir] = append(r.destinations, d), d
	return d
}

func unwritable(plan *transferv1.Plan, path string, err error) error {
	if err == nil {
		return nil
	}
	return NewFault(noun(plan)+" could not be written", path, err)
}

func (d *destination) unwritable(name string, err error) error {
	return unwritable(d.plan, filepath.Join(d.dir, name), err)
}

func (r *receiver) declared(e *transferv1.Entry) bool {
	name := e.Name
	if !wellFormed(e) {
		return false
	}
	if e.LinkTarget != "" {
		name = filepath.Dir(name) // it leads to its neighbours, so they must be the job's as well
	}
	for name != "." && !r.names[name] {
		name = filepath.Dir(name)
	}
	return r.names[name]
}

func (r *receiver) take(s Stream, e *transferv1.Entry) error {
	dir, name, ok := "", e.Name, r.declared(e)
	if len(r.plan.GetRoutes()) > 0 {
		dir, name, ok = r.route(e)
	}
	if !ok {
		return unwritable(r.plan, e.Name, errUndeclared)
	}
	if r.count, r.nameBytes = r.count+1, r.nameBytes+len(e.Name)+len(e.LinkTarget); r.count > maxEntries || r.nameBytes > maxNameBytes {
		return unwritable(r.plan, e.Name, errTooMany)
	}
	if dir != "" {
		if name, ok = r.distinct(e, dir, name); !ok || dir == os.DevNull {
			return discard(s, e)
		}
	}
	d := r.byDir[dir]
	if d == nil {
		mode := fs.FileMode(0o755)
		if name == "." {
			mode = permissions(e) | ownerAll
		}
		root, err := enter(dir, mode)
		if err != nil {
			return unwritable(r.plan, filepath.Join(dir, name), err)
		}
		d = r.open(dir, root)
	}
	return d.take(s, &transferv1.Entry{
		Name: name, Directory: e.Directory, LinkTarget: e.LinkTarget, Mode: e.Mode, Size: e.Size, Modified: e.Modified, Route: e.Route,
	})
}

// discard reads past an entry that lands nowhere.
func discard(s Stream, e *transferv1.Entry) error {
	if e.Directory || e.LinkTarget != "" {
		return nil
	}
	if e.Size >= resumeFrom {
		if err := s.put(&transferv1.Frame{Step: &transferv1.Frame_Have{Have: &transferv1.Prefix{}}}); err != nil {
			return err
		}
	}
	for {
		if frame, err := s.next(); err != nil || frame.GetData() == nil {
			return err
		}
	}
}

func (d *destination) take(s Stream, e *transferv1.Entry) error {
	if len(d.entries) == 0 {
		if err := d.root.Mkdir(d.stage, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return d.unwritable(e.Name, err)
		}
	}
	d.entries = append(d.entries, e)
	switch {
	case e.Directory:
		return nil
	case e.LinkTarget != "":
		_ = d.root.Remove(d.staged(e)) // if an earlier try's stays, the next call fails
		return d.unwritable(e.Name, d.root.Symlink(e.LinkTarget, d.staged(e)))
	}
	return d.takeFile(s, e)
}

// staged is where an entry waits. Each kind has names of its own, so no file is written through a link.
func (d *destination) staged(e *transferv1.Entry) string {
	return fmt.Sprintf("%s/%x-%d-%t", d.stage, sha256.Sum256([]byte(e.Name)), e.Route, e.LinkTarget != "")
}

func (d *destination) takeFile(s Stream, e *transferv1.Entry) error {
	_ = d.root.Chmod(d.staged(e), 0o600) // an earlier try may have got as far as its mode
	file, err := d.root.OpenFile(d.staged(e), os.O_RDWR|os.O_CREATE|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0o600)
	if err != nil {
		return d.unwritable(e.Name, err)
	}
	defer file.Close()
	if err := checkRegular(file); err != nil {
		return d.unwritable(e.Name, err)
	}
	sum, size := sha256.New(), int64(0)
	if e.Size >= resumeFrom {
		if size, err = io.Copy(sum, io.LimitReader(file, e.Size)); err != nil {
			return d.unwritable(e.Name, err)
		}
		if err := s.put(&transferv1.Frame{Step: &transferv1.Frame_Have{Have: &transferv1.Prefix{Size: size, Digest: sum.Sum(nil)}}}); err != nil {
			return err
		}
	}
	for {
		frame, err := s.next()
		if err != nil {
			return err
		}
		data := frame.GetData()
		if data == nil {
			if size != e.Size || !bytes.Equal(frame.GetDigest(), sum.Sum(nil)) {
				_ = d.root.Remove(d.staged(e)) // if it stays, the next try finds its prefix wrong
				return passing(noun(d.plan) + " arrived with the wrong checksum")
			}
			if err = file.Truncate(size); err == nil {
				err = d.finish(file, e)
			}
			return d.unwritable(e.Name, err)
		}
		if data.Offset == 0 {
			sum, size = sha256.New(), 0
		}
		if data.Offset != size || size+int64(len(data.Content)) > e.Size {
			return passing(outOfOrder)
		}
		if _, err := file.WriteAt(data.Content, size); err != nil {
			return d.unwritable(e.Name, err)
		}
		sum.Write(data.Content)
		size += int64(len(data.Content))
	}
}

// finish gives a file its mode. An output must be on disk before the node hears of it, since the
// node then deletes the only other copy.
func (d *destination) finish(file *os.File, e *transferv1.Entry) error {
	err := file.Chmod(permissions(e))
	if err == nil && durable(d.plan) {
		err = file.Sync()
	}
	if err == nil {
		err = file.Close() // where NFS reports a full disk
	}
	return err
}
