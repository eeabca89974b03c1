// Package staging works out which files move for an attempt, and where to. It touches none.
package staging

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	transferv1 "github.com/roost-sched/roost/proto/roost/transfer/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// Roost's own directories among a job's files. The prefixes are followed by the job's id.
const (
	// GatherPrefix names where files wait until all have come.
	GatherPrefix = ".roost-transfer-"
	// CheckpointPrefix names where the submitting machine keeps what a staged job has saved.
	CheckpointPrefix = ".roost-checkpoint-"
	// RescuePrefix names where a job's new files go when it lacks one that it named.
	RescuePrefix = "roost-rescued-"
	// OwnDir is in the scratch directory.
	OwnDir = ".roost-job"
)

// Earlier says where in the scratch directory the stdout and stderr of earlier attempts arrive.
var Earlier = map[transferv1.Cargo]string{
	transferv1.Cargo_CARGO_STDOUT: OwnDir + "/stdout",
	transferv1.Cargo_CARGO_STDERR: OwnDir + "/stderr",
}

// Reserved reports whether a file's name is one that never travels.
func Reserved(name string) bool {
	return name == OwnDir || strings.HasPrefix(name, GatherPrefix) || strings.HasPrefix(name, CheckpointPrefix)
}

// Empty reports whether a plan moves nothing.
func Empty(plan *transferv1.Plan) bool {
	return len(plan.GetRequired())+len(plan.GetOptional())+len(plan.GetRoutes()) == 0
}

// Staged reports whether an attempt's launch asks for HTCondor's rules.
func Staged(l *roostv1.Launch) bool {
	return l.GetStagingMode() == roostv1.StagingMode_STAGING_MODE_ALWAYS
}

// Attempt is one rank of a job's attempt.
type Attempt struct {
	// Job is such as "12.3".
	Job    string
	Number uint32
	Rank   int
	Terms  *roostv1.Terms
	// Launch is resolved for the rank.
	Launch *roostv1.Launch
	// AtHome means that it runs on the submitting machine, and so writes its stdout and stderr in place.
	AtHome bool
	// Spooled means that a spool stands in for the submitting machine.
	Spooled bool
}

// Ending is how an attempt ended, as far as its files care.
type Ending int

// The endings.
const (
	// Lost leaves files that cannot be trusted.
	Lost Ending = iota
	Evicted
	// Saved is an exit with the job's checkpoint status.
	Saved
	Failed
	Succeeded
)

func (a Attempt) plan() *transferv1.Plan {
	if a.Rank > 0 {
		return &transferv1.Plan{Job: fmt.Sprint(a.Job, "-", a.Rank)}
	}
	return &transferv1.Plan{Job: a.Job}
}

// Path makes a path on the submitting machine absolute. It is not cleaned, since ".." after a
// symbolic link is the kernel's to resolve.
func Path(l *roostv1.Launch, path string) string {
	switch {
	case filepath.IsAbs(path):
		return path
	case path == ".":
		return l.Dir
	}
	return strings.TrimSuffix(l.Dir, "/") + "/" + path
}

// Downward reports whether a path is relative and has no "..", which after a symbolic link could lead anywhere.
func Downward(path string) bool {
	return filepath.IsLocal(path) && !slices.Contains(strings.Split(path, "/"), "..")
}

// Landing returns the name that a path has at the other end, where "." stands for what a directory holds.
func Landing(s *roostv1.Staging, path string) string {
	switch last := filepath.Base(path); {
	case s.GetPreserveRelativePaths() && Downward(path):
		return filepath.Clean(path)
	case strings.HasSuffix(path, "/") || last == "..":
		return "."
	default:
		return last
	}
}

func isFile(path string) bool { return path != "" && path != os.DevNull }

func (a Attempt) checkpoint() string {
	if a.Launch.GetStaging().GetOnEvict() || a.Terms != nil && a.Terms.CheckpointExitCode != nil {
		if a.Spooled {
			return SpoolSaved + "/" + a.Job
		}
		return Path(a.Launch, CheckpointPrefix+a.Job)
	}
	return ""
}

// streams returns the routes home for the stdout and stderr that the node keeps.
func (a Attempt) streams() (routes []*transferv1.Route) {
	l, mode := a.Launch, uint32(0o644)
	if l.Umask != nil {
		mode = 0o600 | 0o666&^l.GetUmask()
	}
	if !a.AtHome && isFile(l.Stdout) {
		routes = append(routes, &transferv1.Route{To: Path(l, l.Stdout), Cargo: transferv1.Cargo_CARGO_STDOUT, Mode: mode})
	}
	if !a.AtHome && isFile(l.Stderr) && !a.Joined() {
		routes = append(routes, &transferv1.Route{To: Path(l, l.Stderr), Cargo: transferv1.Cargo_CARGO_STDERR, Mode: mode})
	}
	return routes
}

// Joined reports whether the node is to keep stderr together with stdout.
func (a Attempt) Joined() bool {
	l := a.Launch
	return Staged(l) && !a.AtHome && isFile(l.Stdout) && isFile(l.Stderr) && filepath.Clean(Path(l, l.Stdout)) == filepath.Clean(Path(l, l.Stderr))
}

// Inputs plans what the node fetches before the attempt begins.
func (a Attempt) Inputs() *transferv1.Plan {
	plan := a.inputs()
	if a.Spooled {
		a.fromSpool(plan)
	}
	return plan
}

func (a Attempt) inputs() *transferv1.Plan {
	l, plan := a.Launch, a.plan()
	if !Staged(l) {
		if plan.Required = l.TransferIn; a.Number > 1 { // what an earlier attempt delivered is this one's checkpoint
			plan.Optional = l.TransferOut
		}
		plan.NoteInputs = a.Terms.GetNodes() > 1
		return plan
	}
	plan.First, plan.NoteInputs = a.Number == 1, true
	// Of two files with one name, the earlier route's is taken.
	if saved := a.checkpoint(); saved != "" && (a.Rank == 0 || !plan.First) {
		plan.Routes = append(plan.Routes, &transferv1.Route{From: saved, To: ".", Cargo: transferv1.Cargo_CARGO_CHECKPOINT})
	}
	need := func(path, name string, mode uint32) {
		plan.Routes = append(plan.Routes, &transferv1.Route{From: Path(l, path), To: name, Mode: mode, Need: transferv1.Need_NEED_REQUIRED})
	}
	if !l.Staging.GetExecutableInPlace() {
		need(l.Command[0], filepath.Base(l.Command[0]), 0o755)
	}
	if isFile(l.Stdin) {
		need(l.Stdin, filepath.Base(l.Stdin), 0)
	}
	for _, path := range slices.Backward(l.Staging.GetInputs()) {
		need(path, Landing(l.Staging, path), 0)
	}
	for _, route := range a.streams() {
		route.From, route.To = route.To, Earlier[route.Cargo]
		plan.Routes = append(plan.Routes, route)
	}
	return plan
}

// Outputs plans what the node delivers afterwards.
func (a Attempt) Outputs(how Ending) *transferv1.Plan {
	plan := a.outputs(how)
	if a.Spooled {
		a.toSpool(plan)
	}
	return plan
}

func (a Attempt) outputs(how Ending) *transferv1.Plan {
	l, plan := a.Launch, a.plan()
	plan.Outputs = true
	if !Staged(l) {
		a.deliverNamed(plan)
		return plan
	}
	switch s := l.Staging; {
	case a.Rank > 0:
	case how == Saved:
		a.save(plan, transferv1.Need_NEED_EXPECTED, len(s.GetCheckpoints()) == 0)
	case how == Evicted && s.GetOnEvict():
		a.save(plan, transferv1.Need_NEED_UNSPECIFIED, true)
	case how == Succeeded || how == Failed && !s.GetOnSuccess():
		a.deliver(plan, how)
	}
	plan.Routes = append(plan.Routes, a.streams()...)
	return plan
}

// deliverNamed plans for --transfer-out. Every rank of a gang was given all ranks' checkpoints, so
// each delivers only what it changed.
func (a Attempt) deliverNamed(plan *transferv1.Plan) {
	gang := a.Terms.GetNodes() > 1
	if !gang && !a.Spooled {
		plan.Optional = a.Launch.TransferOut
		return
	}
	for _, name := range a.Launch.TransferOut {
		route := &transferv1.Route{From: filepath.Clean(name), To: filepath.Clean(name)}
		if gang {
			route.Cargo = transferv1.Cargo_CARGO_CHANGED
		}
		if a.Rank == 0 {
			route.Need = transferv1.Need_NEED_EXPECTED
		}
		plan.Routes = append(plan.Routes, route)
	}
}

func named(s *roostv1.Staging) bool { return s.GetOutputsNamed() || len(s.GetOutputs()) > 0 }

// outputRoute leaves out of the whole scratch directory the inputs, which may be newer at home by now.
func outputRoute(path, to string, need transferv1.Need) *transferv1.Route {
	route := &transferv1.Route{From: filepath.Clean(path), To: to, Need: need}
	if route.From == "." {
		route.Cargo = transferv1.Cargo_CARGO_CHANGED
	}
	return route
}

// save keeps the names that the files have in the scratch directory, to which they return.
func (a Attempt) save(plan *transferv1.Plan, need transferv1.Need, outputs bool) {
	s := a.Launch.Staging
	plan.Renewed = a.checkpoint()
	add := func(paths []string, need transferv1.Need) {
		for _, path := range paths {
			if !filepath.IsAbs(path) {
				plan.Routes = append(plan.Routes, outputRoute(path, strings.TrimSuffix(plan.Renewed+"/"+filepath.Clean(path), "/."), need))
			}
		}
	}
	add(s.GetCheckpoints(), need)
	switch {
	case outputs && named(s):
		add(s.Outputs, transferv1.Need_NEED_UNSPECIFIED) // some appear only at the end
	case outputs:
		plan.Routes = append(plan.Routes, &transferv1.Route{From: ".", To: plan.Renewed, Cargo: transferv1.Cargo_CARGO_CHANGED_FILES})
	}
}

func (a Attempt) deliver(plan *transferv1.Plan, how Ending) {
	l, s := a.Launch, a.Launch.Staging
	plan.Remaps = map[string]string{}
	for name, path := range s.GetRemaps() {
		plan.Remaps[filepath.Clean(name)] = Path(l, path)
	}
	for _, path := range []string{l.Stdout, l.Stderr, l.Log} {
		if isFile(path) {
			plan.Taken = append(plan.Taken, filepath.Clean(Path(l, path)))
		}
	}
	if how == Succeeded {
		plan.Spent = a.checkpoint()
	}
	if !named(s) {
		plan.Routes = []*transferv1.Route{{From: ".", To: l.Dir, Name: ".", Cargo: transferv1.Cargo_CARGO_CHANGED_FILES}}
		return
	}
	for _, path := range s.Outputs {
		name := Landing(s, path)
		route := outputRoute(path, Path(l, name), transferv1.Need_NEED_EXPECTED)
		if route.Name = name; plan.Remaps[route.From] != "" {
			route.Name = route.From
		}
		if slices.Contains(plan.Taken, filepath.Clean(cmp.Or(plan.Remaps[route.Name], route.To))) {
			route.Need = transferv1.Need_NEED_UNSPECIFIED // people list their stdout among the outputs
		}
		plan.Routes = append(plan.Routes, route)
	}
	if how == Succeeded && len(s.Outputs) > 0 {
		plan.Routes = append(plan.Routes, &transferv1.Route{From: ".", To: Path(l, RescuePrefix+a.Job), Cargo: transferv1.Cargo_CARGO_RESCUE})
	}
}
