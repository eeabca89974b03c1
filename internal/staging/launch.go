package staging

import (
	"fmt"
	"path/filepath"
	"slices"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// threadVariables are those by which HTCondor tells common libraries how many CPUs a job has.
var threadVariables = []string{
	"CUBACORES", "GOMAXPROCS", "JULIA_NUM_THREADS", "MKL_NUM_THREADS", "NUMEXPR_NUM_THREADS", "OMP_NUM_THREADS", "OMP_THREAD_LIMIT",
	"OPENBLAS_NUM_THREADS", "PYTHON_CPU_COUNT", "ROOT_MAX_THREADS", "TF_LOOP_PARALLEL_ITERATIONS", "TF_NUM_THREADS",
}

// ForNode changes the attempt's launch, if it has a staging mode, to what its node runs. The node adds
// what depends on the scratch directory's path.
func (a Attempt) ForNode() {
	l := a.Launch
	if l.StagingMode == roostv1.StagingMode_STAGING_MODE_UNSPECIFIED {
		return
	}
	var defaults []string // of two entries with one name the later counts
	for _, name := range threadVariables {
		defaults = append(defaults, fmt.Sprint(name, "=", max(a.Terms.GetCpus(), 1)))
	}
	l.Env = slices.Concat(defaults, l.Env, []string{"BATCH_SYSTEM=HTCondor", "_CONDOR_SLOT=slot1"})
	if !Staged(l) {
		return
	}
	l.Command = slices.Concat([]string{a.program()}, l.Command[1:])
	if isFile(l.Stdin) {
		l.Stdin = filepath.Base(l.Stdin)
	}
	for _, path := range []*string{&l.Stdout, &l.Stderr} {
		if isFile(*path) && a.AtHome {
			*path = Path(l, *path)
		} else if isFile(*path) {
			*path = ""
		}
	}
	l.Staging = nil // the plans say the rest
}

func (a Attempt) program() string {
	l := a.Launch
	program := l.Command[0]
	if !l.Staging.GetExecutableInPlace() {
		return "./" + filepath.Base(program)
	}
	for _, path := range l.Staging.GetInputs() {
		if filepath.Clean(Path(l, path)) == filepath.Clean(Path(l, program)) {
			return "./" + Landing(l.Staging, path)
		}
	}
	return program
}
