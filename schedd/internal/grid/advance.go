package grid

import (
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/roost-sched/roost/internal/ads"
	"github.com/roost-sched/roost/internal/ids"
	"github.com/roost-sched/roost/internal/units"
	"github.com/roost-sched/roost/policy/config"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
	"github.com/roost-sched/roost/schedd/internal/grid/sandbox"
)

const (
	// never is when a job is next attended to if only a request or an event can change anything.
	never = config.Never
	// A running job's sandbox is measured every measureEvery, or less often if that would take more
	// than one part in measureShare of the time.
	measureEvery = 2 * time.Second
	measureShare = 100
)

// advance takes a job as far as it can go, and returns when to look again. The caller holds j.mu.
func (s *Service) advance(ctx context.Context, j *job) (after time.Duration, err error) {
	for {
		p, r := s.policy.Load(), j.record()
		switch {
		case r.Outcome != nil:
			after, err = s.expire(j, &p.Grid)
		case r.Cluster != 0:
			after, err = s.watch(ctx, j, &p.Grid)
		case !r.OfferedAt.IsZero():
			err = s.recover(ctx, j, p)
		case r.Stop != nil:
			err = s.end(j, *r.Stop)
		default:
			after, err = s.prepare(ctx, j, p)
		}
		if err != nil || j.record() == r {
			return after, err
		}
	}
}

func failure(format string, args ...any) outcome {
	return outcome{State: failed, Error: fmt.Sprintf(format, args...)}
}

// prepare waits for a job's inputs, and then submits it.
func (s *Service) prepare(ctx context.Context, j *job, p *config.Policy) (time.Duration, error) {
	r := j.record()
	if err := s.survey(j); err != nil {
		return 0, s.end(j, failure("its directory cannot be used: %v", err))
	}
	if len(j.arrived) == len(r.Inputs) {
		return 0, s.submit(ctx, j, p)
	}
	if left := time.Until(r.BegunAt.Add(p.Grid.UploadTime)); left > 0 {
		return left, nil
	}
	var missing []string
	for _, in := range r.Inputs {
		if _, ok := j.arrived[in.Name]; !ok && len(missing) < 5 {
			missing = append(missing, in.Name)
		}
	}
	return 0, s.end(j, failure("its inputs had not all been uploaded after %s: it lacks %s",
		units.FormatDuration(p.Grid.UploadTime), strings.Join(missing, ", ")))
}

// survey finds out which inputs are there, unless that is known. An input has its name only once it is whole.
func (s *Service) survey(j *job) error {
	if j.arrived != nil {
		return nil
	}
	r, arrived, total := j.record(), map[string]int64{}, int64(0)
	if r.Sandbox.Unfinished() {
		_, owner, err := s.account(r.Account, s.policy.Load())
		if err == nil {
			err = r.Sandbox.Create(owner)
		}
		if err != nil {
			return err
		}
	}
	_ = r.Sandbox.DiscardDrafts() // or else they go with the sandbox
	for _, in := range r.Inputs {
		if info, err := r.Sandbox.Stat(in.Name); err == nil && !info.IsDir() {
			arrived[in.Name] = info.Size()
			total += info.Size()
		}
	}
	j.arrived = arrived
	j.uploaded.Add(total)
	return nil
}

// submit offers a job to the pool, under a key that makes a second offer harmless.
func (s *Service) submit(ctx context.Context, j *job, p *config.Policy) error {
	r := j.record()
	caller, _, err := s.account(r.Account, p)
	if status.Code(err) == codes.Unavailable {
		return err
	} else if err != nil {
		return s.end(j, failure("%v", err))
	}
	req, err := s.request(r, &p.Grid)
	if err != nil {
		return s.end(j, failure("%v", err))
	}
	for _, name := range []string{req.Specs[0].Launch.Stdout, req.Specs[0].Launch.Stderr} {
		if dir := path.Dir(name); dir != "." && !path.IsAbs(dir) {
			_ = r.Sandbox.MakeDir(dir) // if that fails, so does the launch, and says why
		}
	}
	// An earlier offer may yet come through, so a job that was killed since must be made, to be removed.
	req.Specs[0].Hold = r.Stop != nil
	if r.OfferedAt.IsZero() {
		if err := s.change(j, func(r *record) { r.OfferedAt = time.Now() }); err != nil {
			return err
		}
	}
	call, cancel := as(ctx, caller)
	defer cancel()
	reply, err := s.Pool.Submit(call, req)
	switch status.Code(err) {
	case codes.OK:
		return s.adopt(j, reply.Cluster, reply.Warnings)
	case codes.InvalidArgument, codes.FailedPrecondition, codes.PermissionDenied:
		return s.end(j, failure("the site refused it: %s", status.Convert(err).Message()))
	default:
		return err
	}
}

func (s *Service) adopt(j *job, cluster uint64, warnings []string) error {
	return s.change(j, func(r *record) {
		r.Cluster = cluster
		r.note("queued as job %s", ids.Job(cluster, 0))
		if len(warnings) > 0 { // their words are for people at the site, and name others' reservations
			r.note("the site may evict it, and run it again later")
		}
	})
}

// recover deals with an offer that was never answered. The pool keeps a key for only so long, so it
// is first asked whether it has the job.
func (s *Service) recover(ctx context.Context, j *job, p *config.Policy) error {
	r := j.record()
	cluster, err := s.search(ctx, r)
	switch {
	case err != nil:
		return err
	case cluster != 0:
		return s.adopt(j, cluster, nil)
	case time.Since(r.OfferedAt) > max(p.KeepHistory, time.Minute):
		return s.end(j, failure("the site was down for so long that it cannot tell whether the job ran"))
	default:
		return s.submit(ctx, j, p)
	}
}

// watch follows a job that the pool has.
func (s *Service) watch(ctx context.Context, j *job, g *config.Grid) (time.Duration, error) {
	r, seen := j.record(), j.inPool()
	if seen == nil || j.left.Load() == r.Cluster {
		var err error
		asked := time.Now()
		if seen, err = s.lookUp(ctx, r); err != nil {
			return 0, err
		} else if seen == nil {
			return 0, s.end(j, failure("the site no longer knows what became of it"))
		} else if seen.State >= roostv1.JobState_JOB_STATE_COMPLETED {
			return 0, s.conclude(j, seen, g)
		}
		j.see(seen, asked)
	}
	var stop outcome
	switch code := seen.Career.GetHoldCode(); {
	case r.Stop != nil:
		return never, s.remove(ctx, r)
	case seen.State == roostv1.JobState_JOB_STATE_HELD && (code == ads.HoldInputs || code == ads.HoldOutputs):
		// No grid client can release a job that is held for want of a file.
		stop = failure("%s", strings.TrimPrefix(seen.Reason, "held: "))
	case seen.State == roostv1.JobState_JOB_STATE_RUNNING:
		if began := time.Now(); !r.Sandbox.Exceeds(g.SandboxBytes) {
			return max(measureEvery, measureShare*time.Since(began)), nil
		}
		stop = oversize(g)
	default:
		return never, nil
	}
	return 0, s.change(j, func(r *record) { r.Stop = &stop })
}

func oversize(g *config.Grid) outcome {
	return failure("its directory grew beyond the limit of %s, and the files that did not fit were deleted", sandboxLimit(g))
}

func sandboxLimit(g *config.Grid) string { return units.FormatMiB(uint64(g.SandboxBytes >> 20)) }

// conclude records how the pool says that a job ended.
func (s *Service) conclude(j *job, ended *roostv1.Job, g *config.Grid) error {
	r := j.record()
	o := outcome{State: failed, Error: ended.Reason}
	switch {
	case r.Sandbox.Exceeds(g.SandboxBytes):
		o = oversize(g)
		if err := r.Sandbox.Trim(g.SandboxBytes); err != nil {
			s.Log.Warn("cannot trim a grid job's sandbox", "grid_job", j.id, "error", err)
		}
	case ended.State == roostv1.JobState_JOB_STATE_COMPLETED:
		o = outcome{State: finished, ExitCode: ended.ExitCode}
	case ended.State == roostv1.JobState_JOB_STATE_REMOVED && r.Stop != nil:
		o = *r.Stop
	case ended.State == roostv1.JobState_JOB_STATE_REMOVED:
		o = outcome{State: killed, Error: "the site removed it"}
	case ended.Signal == 0 && ended.GetExitCode() != 0:
		o.ExitCode = ended.ExitCode
	}
	if ended.StartedAt != nil {
		o.WallTime = ended.EndedAt.AsTime().Sub(ended.StartedAt.AsTime())
	}
	o.CPUTime = time.Duration(ended.Career.GetUserCpuTime() + ended.Career.GetSystemCpuTime())
	return s.end(j, o)
}

// end gives a job its outcome. Its time in the sandbox counts from now, however long the service was down.
func (s *Service) end(j *job, o outcome) error {
	o.At = time.Now()
	err := s.change(j, func(r *record) {
		r.Outcome = &o
		r.note("%s", strings.TrimSuffix(string(o.State)+": "+o.Error, ": "))
		if r.LogDir != "" && !r.Cleaned {
			leaveLog(r.Sandbox, path.Join(r.LogDir, "errors"), r.logText())
		}
	})
	if err == nil { // a restart looks afresh
		for _, size := range j.arrived {
			j.uploaded.Add(-size)
		}
		j.arrived = nil
	}
	return err
}

// leaveLog does what it can, since the job may have put anything there, and diagnose/errors has the same.
func leaveLog(box sandbox.Sandbox, name, text string) {
	if draft, err := box.Receive(strings.NewReader(text), false); err == nil && draft.Commit(name) != nil {
		draft.Discard()
	}
}

func (r *record) erasedAt(g *config.Grid) time.Time {
	if r.Keep > 0 {
		return r.Outcome.At.Add(min(r.Keep, g.Keep))
	}
	return r.Outcome.At.Add(g.Keep)
}

// expire erases an ended job once its time is up. The record goes last, so no sandbox is left without one.
func (s *Service) expire(j *job, g *config.Grid) (time.Duration, error) {
	r := j.record()
	if left := time.Until(r.erasedAt(g)); left > 0 && !r.Cleaned {
		return left, nil
	}
	if err := r.Sandbox.Remove(); err != nil {
		return 0, err
	}
	if err := s.store.remove(j.id); err != nil {
		return 0, err
	}
	j.erased = true
	s.forget(j)
	return never, nil
}
