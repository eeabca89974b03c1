package schedd

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"github.com/roost-sched/roost/internal/asuser"
	"github.com/roost-sched/roost/internal/joblog"
	joblogv1 "github.com/roost-sched/roost/proto/roost/joblog/v1"
)

const (
	followAgainAfter = 100 * time.Millisecond
	writeAgainAfter  = 2 * time.Second
	// passingFor is how long a fault that may pass holds up an owner's logs before the events are given up.
	passingFor = 10 * time.Minute
	logsAtOnce = 8
)

// passing are the faults of a full disk or a file server.
var passing = []error{syscall.ENOSPC, syscall.EDQUOT, syscall.EIO, syscall.ESTALE, syscall.EMFILE, syscall.ENFILE}

// scribe writes the event logs of the jobs that were submitted on this member's own socket.
type scribe struct {
	leader joblogv1.JobLogServiceClient
	log    *slog.Logger
	// turns holds a channel for each owner, so that a batch never overtakes one from an earlier stream.
	turns sync.Map
}

// writeJobLogs takes the leader's events until ctx ends.
func writeJobLogs(ctx context.Context, conn grpc.ClientConnInterface, log *slog.Logger) {
	s := &scribe{leader: joblogv1.NewJobLogServiceClient(conn), log: log}
	for ctx.Err() == nil {
		s.follow(ctx)
		pause(ctx, followAgainAfter)
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

func (s *scribe) follow(ctx context.Context) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	stream, err := s.leader.Follow(ctx, &joblogv1.FollowRequest{})
	for seen := map[string]bool{}; err == nil; {
		var batch *joblogv1.FollowResponse
		if batch, err = stream.Recv(); len(batch.GetEvents()) == 0 {
			continue
		}
		// Only an owner's first batch on a stream can have been written before.
		owner := batch.Events[0].Owner
		repeat := !seen[owner]
		seen[owner] = true
		go func() { // nothing waits for it, since a hung mount may keep it
			if s.take(ctx, owner, batch.Events, repeat) != nil {
				hangUp()
			}
		}()
	}
}

// take writes one owner's events and tells the leader.
func (s *scribe) take(ctx context.Context, owner string, events []*joblogv1.Event, repeat bool) error {
	found, _ := s.turns.LoadOrStore(owner, make(chan struct{}, 1))
	turn := found.(chan struct{})
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	byPath := map[string][]*joblogv1.Event{}
	for _, e := range events {
		byPath[e.Path] = append(byPath[e.Path], e)
	}
	done := &joblogv1.WrittenRequest{Owner: owner, Through: events[len(events)-1].Seq}
	var writers errgroup.Group
	var once sync.Once
	writers.SetLimit(logsAtOnce)
	giveUp := time.Now().Add(passingFor)
	for path, own := range byPath {
		writers.Go(func() error {
			err := appendEvents(own, repeat)
			for ctx.Err() == nil && time.Now().Before(giveUp) && slices.ContainsFunc(passing, func(kind error) bool { return errors.Is(err, kind) }) {
				pause(ctx, writeAgainAfter)
				err = appendEvents(own, true)
			}
			if err != nil && ctx.Err() == nil {
				once.Do(func() {
					s.log.Warn("cannot write a job event log", "owner", owner, "path", path, "error", err)
					done.Fault = &joblogv1.Fault{Cluster: own[0].Cluster, Proc: own[0].First, Cause: withoutPath(err).Error()}
				})
			}
			return ctx.Err()
		})
	}
	if err := writers.Wait(); err != nil {
		return err
	}
	_, err := s.leader.Written(ctx, done)
	return err
}

func withoutPath(err error) error {
	if onPath, ok := errors.AsType[*fs.PathError](err); ok {
		return onPath.Err
	}
	return err
}

// appendEvents writes events that share an owner and a log.
func appendEvents(events []*joblogv1.Event, repeat bool) error {
	owner, err := asuser.Lookup(events[0].Owner)
	if err != nil {
		return err
	}
	var texts []string
	for _, e := range events {
		texts = append(texts, joblog.Format(e, time.Local)...)
	}
	// The writing is the owner's too, or it would count against no quota and use up root's reserve.
	return owner.Do(func() error {
		file, err := asuser.OpenToAppend(events[0].Path, 0o666&^fs.FileMode(events[0].Umask))
		if errors.Is(err, asuser.ErrNull) {
			return nil
		} else if err != nil {
			return err
		}
		return errors.Join(joblog.Append(file, texts, repeat), file.Close())
	})
}
