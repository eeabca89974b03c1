package grid

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"syscall"

	"github.com/roost-sched/roost/schedd/internal/grid/description"
	"github.com/roost-sched/roost/schedd/internal/grid/sandbox"
)

const (
	// spareBytes of the sandboxes' disk are kept from uploads, for the pool's own files and running jobs.
	spareBytes = 128 << 20
	// checkEvery is how much an upload writes between looks at that.
	checkEvery = 4 << 20
)

var errDiskFull = refuse(http.StatusInsufficientStorage, "the site's disk is full")

func room(box sandbox.Sandbox, wanted int64) error {
	if free, err := box.Free(); err == nil && free-spareBytes < wanted {
		return errDiskFull
	}
	return nil
}

// upload stores one of a job's inputs. Nothing says when the last has come, so the job goes on as soon
// as it has all that it named.
func (s *Service) upload(c *call) error {
	j, name, err := s.file(c)
	if err != nil {
		return err
	}
	r := j.record()
	i, named := slices.BinarySearchFunc(r.Inputs, name, func(in description.Input, name string) int { return strings.Compare(in.Name, name) })
	if !named {
		return refuse(http.StatusForbidden, "%.100q is not among the input files that the job's description names", name)
	}
	// ARC marks even a whole file as a range.
	whole := fmt.Sprintf("bytes 0-%d/%d", c.ContentLength-1, c.ContentLength)
	if part := c.Header.Get("Content-Range"); part != "" && part != whole {
		return refuse(http.StatusNotImplemented, "a file must be uploaded whole, not as %.60q", part)
	}
	body := &metered{body: pace(c.w, c.Body), job: j, limit: c.policy.Grid.SandboxBytes}
	body.tooLarge = refuse(http.StatusRequestEntityTooLarge, "the job's inputs are larger than the limit of %s", sandboxLimit(&c.policy.Grid))

	j.mu.Lock()
	run, open := j.record().Restarts, j.record().takesInputs()
	if open {
		err = s.survey(j)
	}
	body.limit += j.arrived[name] // which this replaces
	j.mu.Unlock()
	switch {
	case err != nil:
		return err
	case !open:
		return repeated(c, j, name)
	case c.ContentLength > body.limit-j.uploaded.Load():
		return body.tooLarge
	}
	if err := room(r.Sandbox, c.ContentLength); err != nil {
		return err
	}
	draft, err := r.Sandbox.Receive(body, r.Inputs[i].Executable)

	j.mu.Lock()
	defer j.mu.Unlock()
	if now := j.record(); err == nil && (!now.takesInputs() || now.Restarts != run) {
		err = errTooLate(j)
	} else if err == nil {
		err = draft.Commit(name)
	}
	if err != nil {
		draft.Discard()
		j.uploaded.Add(-body.read)
		if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
			return errDiskFull
		}
		return err
	}
	j.uploaded.Add(-j.arrived[name])
	j.arrived[name] = body.read
	s.wake(j)
	return c.send(http.StatusOK, plainText, nil)
}

func errTooLate(j *job) error {
	return refuse(http.StatusConflict, "the job is %s, and takes no more input", j.state())
}

// repeated answers an upload that comes after the job has gone on. A client that missed the answer to
// its last one sends that again, and must not be told that its job has failed.
func repeated(c *call, j *job, name string) error {
	file, err := j.record().Sandbox.Open(name)
	if err != nil {
		return errTooLate(j)
	}
	defer file.Close()
	stored, sent := sha256.New(), sha256.New()
	size, err := io.Copy(sent, io.LimitReader(pace(c.w, c.Body), c.policy.Grid.SandboxBytes))
	if err == nil {
		_, err = io.Copy(stored, io.LimitReader(file, size+1))
	}
	if err != nil || !bytes.Equal(stored.Sum(nil), sent.Sum(nil)) {
		return errTooLate(j)
	}
	return c.send(http.StatusOK, plainText, nil)
}

// metered counts an upload against its job's limit as it comes, together with any others.
type metered struct {
	body        io.Reader
	job         *job
	limit, read int64
	tooLarge    error
}

func (m *metered) Read(b []byte) (int, error) {
	n, err := m.body.Read(b)
	before := m.read
	m.read += int64(n)
	switch {
	case m.job.uploaded.Add(int64(n)) > m.limit:
		return 0, m.tooLarge
	case err != nil && !errors.Is(err, io.EOF):
		return 0, refuse(http.StatusBadRequest, "the upload broke off")
	case before/checkEvery != m.read/checkEvery && room(m.job.record().Sandbox, 0) != nil:
		return 0, errDiskFull
	}
	return n, err
}
