// Package request makes and checks a submission on the submitting machine, for both roost submit
// and condor_submit.
package request

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/roost-sched/roost/internal/admission"
	"github.com/roost-sched/roost/internal/submitfile"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// DryRunCluster numbers a submission that no pool has seen.
const DryRunCluster = 1

// IsMacro reports whether an argument is NAME=VALUE, and not the path of a file with = in its name.
func IsMacro(arg string) bool {
	name, _, ok := strings.Cut(arg, "=")
	return ok && !strings.Contains(name, "/")
}

// FromFile expands a submit file in the current directory and environment, which it adds to o along
// with the cluster. It also returns the file's warnings.
func FromFile(data []byte, o submitfile.Options) (req *roostv1.SubmitRequest, warnings []string, err error) {
	if o.Dir, err = WorkingDir(); err != nil {
		return nil, nil, err
	}
	req, o.Cluster, o.Environ = &roostv1.SubmitRequest{}, fmt.Sprint(DryRunCluster), environment()
	if !o.DryRun {
		o.Cluster = submitfile.NewPlaceholder()
		req.ClusterPlaceholder = o.Cluster
	}
	parsed, err := submitfile.Parse(data, o)
	if err != nil {
		return nil, nil, err
	}
	req.Specs = parsed.Specs
	return req, parsed.Warnings, nil
}

// Complete adds the caller's environment if a job inherits it, and checks req as the pool will. A dry run
// of a submit file shows even jobs that no pool could run, so for one the refusal comes back as a warning.
func Complete(req *roostv1.SubmitRequest, dryRunOfFile bool) (warnings []string, err error) {
	if slices.ContainsFunc(req.Specs, func(spec *roostv1.JobSpec) bool { return spec.Launch.Getenv }) {
		req.Environment = environment()
	}
	if err = admission.Submission(req); err != nil && dryRunOfFile {
		return []string{"a pool would refuse this: " + err.Error()}, nil
	}
	return nil, err
}

// environment is the caller's, less their token, which must not be stored with a job. A process
// may also be handed entries that are not variables, which shells drop too.
func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.IndexByte(entry, '=') < 1 || strings.HasPrefix(entry, "ROOST_TOKEN=")
	})
}

// WorkingDir returns the directory that jobs are submitted from.
func WorkingDir() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("cannot tell the current directory: %w", err)
	}
	return dir, nil
}
