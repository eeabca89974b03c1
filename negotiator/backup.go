package negotiator

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/roost-sched/roost/internal/statedir"
	"github.com/roost-sched/roost/negotiator/decide"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// A backup is a line that gives its format, then a snapshot under gzip, whose checksum and length
// show any damage.
const backupHeader = "roost backup format %d\n"

// Backup streams a snapshot that holds all that was acknowledged before the call.
func (a *admins) Backup(_ *roostv1.BackupRequest, stream roostv1.AdminService_BackupServer) error {
	err := a.audit(stream.Context(), "take a backup", func(_ *decide.Decision, caller *roostv1.Caller) error {
		return decide.RequireOperator(caller, "take a backup")
	})
	if err != nil {
		return err
	}
	if err := a.snapshot(); err != nil {
		return err
	}
	snapshot, err := a.openSnapshot()
	if err != nil {
		return err
	}
	defer snapshot.Close()
	out := bufio.NewWriterSize(sender(func(p []byte) error { return stream.Send(&roostv1.BackupResponse{Data: p}) }), 64<<10)
	fmt.Fprintf(out, backupHeader, statedir.Format)
	packed := gzip.NewWriter(out)
	_, err = io.Copy(packed, snapshot)
	return errors.Join(err, packed.Close(), out.Flush())
}

type sender func([]byte) error

// Write sends a copy, since gRPC may keep what it is given.
func (send sender) Write(p []byte) (int, error) { return len(p), send(append([]byte(nil), p...)) }

func (r *replica) openSnapshot() (io.ReadCloser, error) {
	metas, err := r.snapshots.List()
	if err != nil || len(metas) == 0 {
		return nil, errors.Join(errors.New("there is no snapshot"), err)
	}
	_, snapshot, err := r.snapshots.Open(metas[0].ID)
	return snapshot, err
}

// unpack returns the snapshot in a backup. Reading it to its end checks it.
func unpack(backup io.Reader) (io.Reader, error) {
	in := bufio.NewReader(backup)
	line, _ := in.ReadSlice('\n') // whatever else it is fails to parse
	var format int
	if _, err := fmt.Fscanf(strings.NewReader(string(line)), backupHeader, &format); err != nil {
		return nil, errors.New("it is not a Roost backup")
	}
	if format > statedir.Format {
		return nil, fmt.Errorf("it has format %d, from a newer Roost: this one reads up to format %d", format, statedir.Format)
	}
	return gzip.NewReader(in)
}
