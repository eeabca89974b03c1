package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/status"

	"github.com/roost-sched/roost/internal/statedir"
	"github.com/roost-sched/roost/internal/streams"
	"github.com/roost-sched/roost/internal/units"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func newBackupCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Save the pool's state to a file, while it runs",
		Long: `Save the queue, history, reservations, policy and members to a file, while the pool runs.
The file holds users' environments and the key of the pool's CA, so keep it private.
Jobs' output is on the nodes, and is not in it.`,
		Example: "  roost backup pool.backup",
		Args:    arguments(1, 1, "a file's name"),
		RunE: func(cmd *cobra.Command, args []string) error {
			size, err := g.backup(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if g.json {
				return g.printJSON(map[string]any{"file": args[0], "bytes": size})
			}
			g.sayf("Saved %s to %s.", units.Count(size, "byte"), args[0])
			return nil
		},
	}
}

// backup replaces the file only once the new one is whole and on disk.
func (g *globals) backup(ctx context.Context, path string) (size int, err error) {
	if _, err := g.poolInfo(ctx); err != nil { // which waits for a leader
		return 0, err
	}
	if info, err := os.Lstat(path); path == "-" || err == nil && !info.Mode().IsRegular() {
		return 0, fmt.Errorf("%s is not a plain file", path)
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".roost-backup")
	if err != nil {
		return 0, fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	stream, err := g.pool.Backup(ctx, &roostv1.BackupRequest{})
	if err == nil {
		err = streams.Copy(func(m *roostv1.BackupResponse) error {
			size += len(m.GetData())
			_, err := draft.Write(m.GetData())
			return err
		}, stream.Recv)
	}
	if err != nil {
		return 0, errors.New(status.Convert(err).Message())
	}
	if err := draft.Sync(); err != nil {
		return 0, err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return 0, err
	}
	return size, statedir.SyncDir(filepath.Dir(path))
}
