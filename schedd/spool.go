package schedd

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/roost-sched/roost/internal/asuser"
	"github.com/roost-sched/roost/internal/staging"
	"github.com/roost-sched/roost/internal/transfer"
	transferv1 "github.com/roost-sched/roost/proto/roost/transfer/v1"
)

const (
	// spoolReserve is left free on the disk, which may also hold the pool's own state.
	spoolReserve = 512 << 20
	// sweepEvery is how often spools are looked over, and sweepPause the least time between two looks.
	sweepEvery = 10 * time.Minute
	sweepPause = time.Second
	// submitWithin is how long uploaded inputs wait for their submission.
	submitWithin = time.Hour
)

// spoolArea holds a directory for each spool, named UID-ID and its owner's alone. Its modification
// time is when it was last needed.
type spoolArea struct {
	dir string
	log *slog.Logger
	// due asks for a sweep.
	due chan struct{}

	mu    sync.Mutex
	users map[string]int // by spool, the transfers under way
}

// use keeps a spool from being swept until the function that it returns is called.
func (a *spoolArea) use(dir string) func() {
	count := func(n int) {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.users == nil {
			a.users = map[string]int{}
		}
		if a.users[dir] += n; a.users[dir] == 0 {
			delete(a.users, dir)
		}
	}
	count(1)
	return func() { count(-1) }
}

func touch(dir string) { _ = os.Chtimes(dir, time.Time{}, time.Now()) } // it is there, or needs no keeping

func (a *spoolArea) make(dir string, owner *asuser.Account) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := os.Chmod(a.dir, 0o711); err != nil || owner.UID == uint32(os.Geteuid()) {
		return err
	}
	return os.Chown(dir, int(owner.UID), int(owner.GID))
}

func (a *spoolArea) serve(stream transfer.Stream, order *transferv1.OfferResponse, owner *asuser.Account) error {
	dir, plan := filepath.Join(a.dir, fmt.Sprint(owner.UID, "-", order.Spool)), order.Plan
	if order.Fetch {
		defer func() {
			select {
			case a.due <- struct{}{}:
			default:
			}
		}()
	}
	defer a.use(dir)()
	defer touch(dir)
	// One that was swept comes back empty, so an input is then missing, and an output is not lost.
	if err := a.make(dir, owner); err != nil {
		return transfer.NewFault("the spool could not be made", dir, err)
	}
	sends, spent := order.Fetch || !plan.Outputs && !plan.Upload, plan.Spent
	staging.Within(plan, dir, sends)
	entered := false
	err := owner.Within(dir, func(root *os.Root) error {
		if entered = true; !plan.Upload {
			_ = root.Mkdir(staging.SpoolOutputs, 0o700) // it shows that the submission came
		}
		if !sends {
			return transfer.Receive(a.sparing(stream), root, plan)
		}
		_, err := transfer.Send(stream, root, plan, nil)
		if err == nil && order.Fetch && spent != "" {
			_ = transfer.RemoveAll(root, spent) // what stays goes with the spool
		}
		return err
	})
	if !entered {
		return transfer.NewFault("the spool could not be entered", dir, err)
	}
	return err
}

// sparing fails a transfer before it fills the disk.
func (a *spoolArea) sparing(s transfer.Stream) transfer.Stream {
	return transfer.Stream{Send: s.Send, Recv: func() (*transferv1.Frame, error) {
		frame, err := s.Recv()
		var disk syscall.Statfs_t
		if (frame.GetEntry() != nil || frame.GetData() != nil) && syscall.Statfs(a.dir, &disk) == nil &&
			disk.Bavail*uint64(disk.Bsize) < spoolReserve {
			return nil, transfer.NewFault("the spool has no room", a.dir, syscall.ENOSPC)
		}
		return frame, err
	}}
}

// sweep deletes what is no longer needed, until ctx ends.
func (a *spoolArea) sweep(ctx context.Context, leader transferv1.HomeServiceClient) {
	for {
		if spools, _ := os.ReadDir(a.dir); len(spools) > 0 { // the next round makes up for a failure
			asked := time.Now()
			if queued, err := leader.ListSpools(ctx, &transferv1.ListSpoolsRequest{}); err == nil {
				for _, spool := range spools {
					a.tidy(filepath.Join(a.dir, spool.Name()), queued, asked)
				}
			}
		}
		time.Sleep(sweepPause)
		select {
		case <-a.due:
		case <-time.After(sweepEvery):
		case <-ctx.Done():
			return
		}
	}
}

const trashSuffix = ".trash"

// tidy removes a spool if it is not among those that were queued when the leader was asked, and has no outputs to keep.
func (a *spoolArea) tidy(dir string, queued *transferv1.ListSpoolsResponse, asked time.Time) {
	_, id, ours := strings.Cut(filepath.Base(dir), "-")
	info, err := os.Lstat(dir)
	if !ours || err != nil || !info.IsDir() {
		return // such as lost+found, where the area is a mount
	}
	if slices.Contains(queued.Ids, id) {
		touch(dir)
		return
	}
	owner, idle, wanted := asuser.OwnerOf(info), time.Since(info.ModTime()), false
	_ = owner.Within(dir, func(root *os.Root) error {
		outputs, err := root.OpenFile(staging.SpoolOutputs, os.O_RDONLY|syscall.O_DIRECTORY, 0)
		if err != nil {
			wanted = idle < submitWithin || !errors.Is(err, os.ErrNotExist)
			return nil
		}
		defer outputs.Close()
		jobs, _ := outputs.Readdirnames(1)
		wanted = len(jobs) > 0 && idle.Seconds() < float64(queued.KeepSeconds)
		return nil
	})
	if wanted && !strings.HasSuffix(dir, trashSuffix) {
		return
	}
	a.mu.Lock()
	info, err = os.Lstat(dir)
	free := a.users[dir] == 0 && err == nil && info.ModTime().Before(asked) && os.Rename(dir, dir+trashSuffix) == nil
	a.mu.Unlock()
	if free {
		if err := transfer.Remove(dir + trashSuffix); err != nil {
			a.log.Warn("cannot remove a spool", "dir", dir, "error", err)
		}
	}
}
