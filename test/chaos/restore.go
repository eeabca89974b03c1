package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
	"github.com/roost-sched/roost/test/chaos/record"
)

// restore loses every negotiator while jobs run and a node is cut off, restores one from a backup, and
// has a hasty admin release the jobs at once. The others then join afresh.
func (in *injector) restore(ctx context.Context) error {
	restored := in.negotiators[1]
	// Some jobs run in the backup, and some begin after it.
	if err := in.load.occupy(ctx, true); err != nil {
		return err
	}
	if err := in.load.occupy(ctx, false); err != nil {
		return err
	}
	var file []byte
	err := poll(ctx, "a backup", func() bool {
		file, _ = backup(ctx, restored.pool)
		return file != nil
	})
	if err == nil {
		err = in.load.releaseAll(ctx, restored)
	}
	if err == nil {
		err = poll(ctx, "the jobs to run", func() bool {
			text, _ := os.ReadFile(filepath.Join(in.load.dir, record.File))
			runs, _ := record.Read(bytes.NewReader(text)) // a line may be half written
			return len(runs) >= 2*occupants
		})
	}
	if err != nil {
		return err
	}

	heal, err := cut(way{from: in.startds[0]}, way{to: in.startds[0]})
	if err != nil {
		return err
	}
	for _, h := range in.negotiators {
		h.busy.Lock()
		defer h.busy.Unlock()
		h.kill()
	}
	if err := restored.mountDisk(); err != nil { // an empty one, over the old
		return err
	}
	cmd := exec.CommandContext(ctx, "nsenter", slices.Concat([]string{"--net=" + restored.namespace(), restored.roost,
		"restore", "-", "--state", restored.state}, restored.flags)...)
	cmd.Stdin = bytes.NewReader(file)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("restoring: %w: %s", err, out)
	}
	if err := restored.start("up"); err != nil {
		return err
	}
	if err := in.load.releaseAll(ctx, restored); err != nil {
		return err
	}
	pause(ctx, lease) // the length of the cut
	if err := heal(); err != nil {
		return err
	}
	for _, h := range in.negotiators {
		if h == restored {
			continue
		}
		err := poll(ctx, "the old jobs of "+h.name+" to end", func() bool { return h.starter(processes()) == 0 })
		if err == nil {
			err = errors.Join(h.mountDisk(), h.join(ctx, restored, roostv1.Role_ROLE_NEGOTIATOR))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *load) releaseAll(ctx context.Context, through *host) error {
	var last error
	err := poll(ctx, "the jobs to be released", func() bool {
		_, last = through.pool.ControlJobs(ctx, &roostv1.ControlJobsRequest{Action: roostv1.JobAction_JOB_ACTION_RELEASE, All: true})
		return last == nil
	})
	return errors.Join(err, last)
}
