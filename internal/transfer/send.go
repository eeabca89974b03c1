package transfer

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"os"

	transferv1 "github.com/roost-sched/roost/proto/roost/transfer/v1"
)

// Kept is the files in which a node kept a job's stdout and stderr. Each may be absent.
type Kept map[transferv1.Cargo]*os.File

// Send sends what the plan names, and returns once the other end has it all in place. missing is
// the first expected name that was not there.
func Send(s Stream, root *os.Root, plan *transferv1.Plan, kept Kept) (missing *Fault, err error) {
	l, err := list(root, plan, kept)
	if err != nil {
		return nil, err
	}
	var sent int64
	for _, e := range l.items {
		if e.Directory || e.LinkTarget != "" {
			err = s.put(&transferv1.Frame{Step: &transferv1.Frame_Entry{Entry: e.Entry}})
		} else {
			err = l.sendFile(s, e, sent)
		}
		if err != nil {
			return nil, err
		}
		sent += e.Size
	}
	if err := s.put(&transferv1.Frame{Step: &transferv1.Frame_Done{Done: true}, Incomplete: l.missing != nil}); err != nil {
		return nil, err
	}
	answer, err := s.next()
	if err == nil && !answer.GetDone() {
		err = passing(outOfOrder)
	}
	return l.missing, err
}

func (l *listing) sendFile(s Stream, e item, sent int64) error {
	file, err := e.tree.open(e.path)
	if err != nil {
		return l.unreadable(e.path, err)
	}
	defer file.Close()
	// It may have been replaced since it was listed.
	info, err := file.Stat()
	if err != nil {
		return l.unreadable(e.path, err)
	}
	l.bytes += info.Size() - e.Size
	e.Size, e.Modified = info.Size(), info.ModTime().UnixNano()
	if err := s.put(&transferv1.Frame{Step: &transferv1.Frame_Entry{Entry: e.Entry}}); err != nil {
		return err
	}
	sum, offset := sha256.New(), int64(0)
	if e.Size >= resumeFrom {
		answer, err := s.next()
		if err != nil {
			return err
		}
		have := answer.GetHave()
		offset, err = io.Copy(sum, io.NewSectionReader(file, 0, max(0, min(have.GetSize(), e.Size))))
		if err != nil || !bytes.Equal(sum.Sum(nil), have.GetDigest()) {
			sum, offset = sha256.New(), 0
		}
	}
	// There is always some data, if only to say where the file resumes.
	for first := true; first || offset < e.Size; first = false {
		data := &transferv1.Data{Offset: offset, Content: make([]byte, min(chunkBytes, e.Size-offset)), Total: l.bytes}
		if _, err := file.ReadAt(data.Content, offset); errors.Is(err, io.EOF) {
			return passing(noun(l.plan) + " changed while it was read")
		} else if err != nil {
			return l.unreadable(e.path, err)
		}
		sum.Write(data.Content)
		offset += int64(len(data.Content))
		data.Sent = sent + offset
		if err := s.put(&transferv1.Frame{Step: &transferv1.Frame_Data{Data: data}}); err != nil {
			return err
		}
	}
	return s.put(&transferv1.Frame{Step: &transferv1.Frame_Digest{Digest: sum.Sum(nil)}})
}
