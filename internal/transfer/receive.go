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
	"strings"
	"syscall"

	"github.com/roost-sched/roost/internal/asuser"
	transferv1 "github.com/roost-sched/roost/proto/roost/transfer/v1"
)

const outOfOrder = "the other end sent a frame out of order"

var errUndeclared = errors.New("the job did not name it")

type receiver struct {
	root    *os.Root
	plan    *transferv1.Plan
	names   map[string]bool
	stage   string
	entries []*transferv1.Entry
}

// Receive takes what the plan names, and nothing else. No file is replaced until all have come
// whole, so a broken transfer mixes no old checkpoint with a new one. What it leaves is resumed.
func Receive(s Stream, root *os.Root, plan *transferv1.Plan) error {
	r := &receiver{root: root, plan: plan, names: map[string]bool{}, stage: stagePrefix + plan.GetJob()}
	for _, name := range slices.Concat(plan.GetRequired(), plan.GetOptional()) {
		r.names[filepath.Clean(name)] = true
	}
	for {
		frame, err := s.next()
		switch {
		case err != nil:
			return err
		case frame.GetDone():
			if err := r.place(); err != nil {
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

func (r *receiver) unwritable(name string, err error) error {
	if err == nil {
		return nil
	}
	return NewFault(noun(r.plan)+" could not be written", name, err)
}

func (r *receiver) declared(e *transferv1.Entry) bool {
	name := e.Name
	if !downward(name) || name != filepath.Clean(name) || strings.HasPrefix(name, stagePrefix) {
		return false
	}
	if e.LinkTarget != "" {
		// It leads to its neighbours, so they must be the job's as well.
		if name = filepath.Dir(name); !downward(e.LinkTarget) {
			return false
		}
	}
	for name != "." && !r.names[name] {
		name = filepath.Dir(name)
	}
	return r.names[name]
}

func (r *receiver) take(s Stream, e *transferv1.Entry) error {
	if !r.declared(e) {
		return r.unwritable(e.Name, errUndeclared)
	}
	if len(r.entries) >= maxEntries {
		return r.unwritable(e.Name, errTooMany)
	}
	if len(r.entries) == 0 {
		if err := r.root.Mkdir(r.stage, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return r.unwritable(e.Name, err)
		}
	}
	r.entries = append(r.entries, e)
	switch {
	case e.Directory:
		return nil
	case e.LinkTarget != "":
		_ = r.root.Remove(r.staged(e)) // if an earlier try's stays, the next call fails
		return r.unwritable(e.Name, r.root.Symlink(e.LinkTarget, r.staged(e)))
	}
	return r.takeFile(s, e)
}

// staged is where an entry waits. Each kind has names of its own, so no file is written through a link.
func (r *receiver) staged(e *transferv1.Entry) string {
	return fmt.Sprintf("%s/%x-%t", r.stage, sha256.Sum256([]byte(e.Name)), e.LinkTarget != "")
}

func (r *receiver) takeFile(s Stream, e *transferv1.Entry) error {
	_ = r.root.Chmod(r.staged(e), 0o600) // an earlier try may have got as far as its mode
	file, err := r.root.OpenFile(r.staged(e), os.O_RDWR|os.O_CREATE|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0o600)
	if err != nil {
		return r.unwritable(e.Name, err)
	}
	defer file.Close()
	if err := asuser.CheckRegular(file); err != nil {
		return r.unwritable(e.Name, err)
	}
	sum, size := sha256.New(), int64(0)
	if e.Size >= resumeFrom {
		if size, err = io.Copy(sum, io.LimitReader(file, e.Size)); err != nil {
			return r.unwritable(e.Name, err)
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
				_ = r.root.Remove(r.staged(e)) // if it stays, the next try finds its prefix wrong
				return passing(noun(r.plan) + " arrived with the wrong checksum")
			}
			if err = file.Truncate(size); err == nil {
				err = r.finish(file, e)
			}
			return r.unwritable(e.Name, err)
		}
		if data.Offset == 0 {
			sum, size = sha256.New(), 0
		}
		if data.Offset != size || size+int64(len(data.Content)) > e.Size {
			return passing(outOfOrder)
		}
		if _, err := file.WriteAt(data.Content, size); err != nil {
			return r.unwritable(e.Name, err)
		}
		sum.Write(data.Content)
		size += int64(len(data.Content))
	}
}

// finish gives a file its mode. An output must be on disk before the node hears of it, since the
// node then deletes the only other copy.
func (r *receiver) finish(file *os.File, e *transferv1.Entry) error {
	err := file.Chmod(permissions(e))
	if err == nil && r.plan.GetOutputs() {
		err = file.Sync()
	}
	if err == nil {
		err = file.Close() // where NFS reports a full disk
	}
	return err
}
