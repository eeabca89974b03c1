package negotiator

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/roost-sched/roost/negotiator/internal/boltfile"
	"github.com/roost-sched/roost/negotiator/internal/history"
	"github.com/roost-sched/roost/negotiator/internal/raftstore"
	"github.com/roost-sched/roost/negotiator/internal/snapstore"
)

// What to do about a damaged file.
const (
	remedyRestore = "restore the state directory from a backup, or in a cluster remove this negotiator and let it join afresh"
	remedyRebuild = "move it away, and the next start rebuilds it whole from the snapshot and the log"
)

// NameError says that a directory is that of a negotiator with another name.
type NameError struct{ Given, Stored string }

func (e *NameError) Error() string {
	return fmt.Sprintf("it names this node %q, but the pool knows it as %q", e.Given, e.Stored)
}

// inspect refuses a directory from which a start would lose anything, or never lead. It writes
// nothing, so a refusal leaves the files as they were for whoever mends them.
func inspect(dir, name string, joined bool) (snapshots snapstore.Contents, err error) {
	logPath := filepath.Join(dir, logFile)
	log, err := raftstore.Verify(logPath)
	if err != nil {
		return snapshots, advise(err, remedyRestore)
	}
	applied, err := history.Verify(filepath.Join(dir, historyFile))
	if err != nil {
		return snapshots, advise(err, remedyRebuild)
	}
	if snapshots, err = snapstore.Verify(dir); err != nil {
		return snapshots, err
	}
	members := log.Members
	if members == nil {
		members = snapshots.Newest.Configuration.Servers
	}
	// A follower starts with no entries, and may be sent a snapshot that is ahead of its log.
	follower := joined || len(members) > 1 || len(snapshots.Newest.Configuration.Servers) > 1
	if follower {
		log.Last = max(log.Last, snapshots.Newest.Index)
	}
	// Files that are each sound may together have lost entries.
	if log.First == 0 && !follower {
		err = boltfile.Damaged(logPath, "it has no entries")
	} else if log.Gap && log.First > snapshots.Newest.Index+1 {
		err = boltfile.Damaged(logPath, fmt.Sprintf("entries before %d are missing", log.First))
	} else if reached := max(snapshots.Newest.Index, applied); log.Last < reached {
		err = boltfile.Damaged(logPath, fmt.Sprintf("it ends at entry %d, but the pool had reached %d", log.Last, reached))
	} else if log.First > snapshots.Newest.Index+1 {
		if err = errors.Join(snapshots.Damage...); err == nil {
			err = boltfile.Damaged(snapstore.Folder(dir), fmt.Sprintf("no snapshot covers the entries before %d", log.First))
		}
	}
	if err != nil {
		return snapshots, advise(err, remedyRestore)
	}
	if !follower && len(members) > 0 && !slices.ContainsFunc(members, func(m raft.Server) bool { return string(m.ID) == name }) {
		return snapshots, &NameError{name, string(members[0].ID)}
	}
	return snapshots, nil
}

func advise(err error, remedy string) error {
	if errors.Is(err, boltfile.ErrDamaged) {
		return fmt.Errorf("%w: %s", err, remedy)
	}
	return err
}
