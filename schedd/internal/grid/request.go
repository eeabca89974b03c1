package grid

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roost-sched/roost/internal/admission"
	"github.com/roost-sched/roost/internal/classad"
	"github.com/roost-sched/roost/internal/launch"
	"github.com/roost-sched/roost/internal/units"
	"github.com/roost-sched/roost/policy/config"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
	"github.com/roost-sched/roost/schedd/internal/grid/description"
)

// middlePriority is that of a job that gives none, on ARC's scale.
const middlePriority = 50

// request returns the submission for a stored job, by the policy that is in force now.
func (s *Service) request(r *record, g *config.Grid) (*roostv1.SubmitRequest, error) {
	text, err := s.store.description(r.ID)
	if err != nil {
		return nil, fmt.Errorf("the site has lost its description: %w", err)
	}
	results, err := description.Parse(text)
	if err == nil {
		err = results[0].Err
	}
	if err != nil {
		return nil, fmt.Errorf("its stored description cannot be read: %w", err)
	}
	return translate(results[0].Job, r, g)
}

// translate makes a submission of a description, or says what the site does not allow.
func translate(d *description.Job, r *record, g *config.Grid) (*roostv1.SubmitRequest, error) {
	i := slices.IndexFunc(g.Queues, func(q config.GridQueue) bool { return q.Name == r.Queue })
	if i < 0 {
		var names []string
		for _, q := range g.Queues {
			names = append(names, q.Name)
		}
		return nil, fmt.Errorf("there is no queue %.60q; this site has %s", r.Queue, strings.Join(names, ", "))
	}
	terms, err := termsOf(d, g.Queues[i])
	if err != nil {
		return nil, err
	}
	if d.DiskBytes > g.SandboxBytes {
		return nil, fmt.Errorf("the job asks for more disk space than the %s that this site gives one", sandboxLimit(g))
	}
	provided, err := runtimeVariables(d, g)
	if err != nil {
		return nil, err
	}
	terms.Workspace = r.Workspace
	req := &roostv1.SubmitRequest{
		IdempotencyKey: fmt.Sprintf("grid-%s-%d", r.ID, r.Restarts),
		Specs:          []*roostv1.JobSpec{{Terms: terms, Launch: launchOf(d, r, provided)}},
	}
	if g.AlwaysStage {
		req.Specs[0].Launch.StagingMode = roostv1.StagingMode_STAGING_MODE_ALWAYS
	}
	return req, admission.Submission(req)
}

func termsOf(d *description.Job, q config.GridQueue) (*roostv1.Terms, error) {
	gpus, err := gpusOf(d, q)
	switch {
	case err != nil:
		return nil, err
	case q.MaxGPUs != nil && gpus > *q.MaxGPUs:
		return nil, fmt.Errorf("the job asks for %s, and the queue %s allows %d", units.Count(gpus, "GPU"), q.Name, *q.MaxGPUs)
	case q.MaxTime > 0 && d.TimeLimit > q.MaxTime:
		return nil, fmt.Errorf("the job asks for %s, and the queue %s allows %s", units.FormatDuration(d.TimeLimit), q.Name, units.FormatDuration(q.MaxTime))
	}
	t := &roostv1.Terms{
		Name: d.Name, Cpus: uint32(d.Slots), Gpus: uint32(gpus), Opportunistic: q.Opportunistic,
		MemoryMib: uint64(d.MemoryBytes+1<<20-1) >> 20, DiskKib: uint64(d.DiskBytes+1<<10-1) >> 10,
		OwnPriority: int32(cmp.Or(d.Priority, middlePriority) - middlePriority), SuccessExitCode: int32(d.SuccessCode),
	}
	if limit := cmp.Or(d.TimeLimit, q.MaxTime); limit > 0 {
		t.TimeLimit = durationpb.New(limit)
	}
	if !d.NotBefore.IsZero() {
		t.NotBefore = timestamppb.New(d.NotBefore)
	}
	return t, nil
}

// gpusOf takes the number from ENV/GPU's option, or else from the queue.
func gpusOf(d *description.Job, q config.GridQueue) (int, error) {
	wanted := d.CUDA
	for _, runtime := range d.Runtimes {
		if runtime.Name != config.GPURuntime {
			continue
		}
		if wanted = true; len(runtime.Options) > 0 {
			option := strings.Join(runtime.Options, " ")
			n, err := strconv.ParseUint(option, 10, 16)
			if err != nil {
				return 0, fmt.Errorf("the option of %s is the number of GPUs, not %.40q", config.GPURuntime, option)
			}
			return int(n), nil
		}
	}
	if wanted {
		return max(q.GPUs, 1), nil
	}
	return q.GPUs, nil
}

// splitVersion parts a runtime environment's name where ARC does: at the first dash before a digit.
func splitVersion(full string) (name, version string) {
	for i := 1; i+1 < len(full); i++ {
		if full[i] == '-' && '0' <= full[i+1] && full[i+1] <= '9' {
			return full[:i], full[i+1:]
		}
	}
	return full, ""
}

// runtimeVariables returns what the job's runtime environments set. A name without a version takes
// the first that the policy lists.
func runtimeVariables(d *description.Job, g *config.Grid) (env []string, err error) {
	for _, wanted := range d.Runtimes {
		i := slices.IndexFunc(g.Runtimes, func(offered config.GridRuntime) bool {
			name, _ := splitVersion(offered.Name)
			return wanted.Name == offered.Name || wanted.Name == name
		})
		if i >= 0 {
			env = append(env, g.Runtimes[i].Env...)
		} else if wanted.Name != config.GPURuntime && !wanted.Optional {
			return nil, fmt.Errorf("this site has no runtime environment %.100q", wanted.Name)
		}
	}
	return env, nil
}

func launchOf(d *description.Job, r *record, provided []string) *roostv1.Launch {
	dir := string(r.Sandbox)
	text := func(s string) string { return classad.Literal(classad.String(s)).String() }
	l := &roostv1.Launch{
		Command: slices.Clone(d.Command), Dir: dir, Umask: new(uint32(0o077)),
		Env: lastOfEach(slices.Concat(
			[]string{"HOME=" + dir, "USER=" + r.Account, "LOGNAME=" + r.Account, "PATH=" + launch.DefaultPath},
			provided, d.Env, []string{"GRID_GLOBAL_JOBID=" + r.ID})),
		// Output that the node kept would escape the sandbox's limit.
		Stdin: d.Stdin, Stdout: cmp.Or(d.Stdout, description.Null), Stderr: cmp.Or(d.Stderr, description.Null),
		Attributes: map[string]string{
			"GridJobId": text(r.ID), "GridQueue": text(r.Queue), "AuthTokenIssuer": text(r.Issuer), "AuthTokenSubject": text(r.Subject),
		},
		StagingMode: roostv1.StagingMode_STAGING_MODE_IF_NEEDED,
		Staging:     &roostv1.Staging{OutputsNamed: true, ExecutableInPlace: true, PreserveRelativePaths: true},
	}
	l.HomeInScratch = slices.Contains(l.Env, "HOME="+dir)
	for _, in := range d.Inputs {
		l.Staging.Inputs = append(l.Staging.Inputs, in.Name)
		if in.Name == d.Command[0] {
			l.Command[0] = "./" + in.Name
		}
	}
	for _, name := range d.Outputs {
		if name != d.LogDir && path.Dir(name) != d.LogDir { // the service writes those
			l.Staging.Outputs = append(l.Staging.Outputs, name)
		}
	}
	return l
}

// lastOfEach keeps, of the entries for one variable, the last.
func lastOfEach(env []string) (kept []string) {
	seen := map[string]bool{}
	for _, entry := range slices.Backward(env) {
		if name, _, _ := strings.Cut(entry, "="); !seen[name] {
			kept, seen[name] = append(kept, entry), true
		}
	}
	slices.Reverse(kept)
	return kept
}
