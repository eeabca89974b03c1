package admission

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/roost-sched/roost/internal/lazy"
	"github.com/roost-sched/roost/internal/limits"
	"github.com/roost-sched/roost/internal/staging"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

var urlStart = lazy.Regexp(`^[A-Za-z][A-Za-z0-9+.-]*://`)

// stagingOf checks what a submit file's transfer keywords ask for.
func stagingOf(l *roostv1.Launch) error {
	s := l.Staging
	switch _, known := roostv1.StagingMode_name[int32(l.StagingMode)]; {
	case !known:
		return fmt.Errorf("%d is not a staging mode", l.StagingMode)
	case l.StagingMode == roostv1.StagingMode_STAGING_MODE_UNSPECIFIED && s != nil:
		return errors.New("the job names files to stage, but has no staging mode")
	case l.StagingMode == roostv1.StagingMode_STAGING_MODE_UNSPECIFIED:
		return nil
	case l.Terminal != nil:
		return errors.New("a session transfers no files")
	case len(l.TransferIn)+len(l.TransferOut) > 0:
		return errors.New("--transfer-in and --transfer-out do not go with a submit file's transfer keywords")
	}
	if err := errors.Join(unreserved(filepath.Base(l.Command[0])), unreserved(filepath.Base(l.Stdin))); err != nil || s == nil {
		return err
	}
	sources := slices.Sorted(maps.Keys(s.Remaps))
	var targets []string
	for _, name := range sources {
		targets = append(targets, s.Remaps[name])
	}
	planned := 0
	for _, list := range []struct {
		keyword string
		paths   []string
		most    int
		onNode  bool
	}{
		{"transfer_input_files", s.Inputs, limits.StagedInputs, false},
		{"transfer_output_files", s.Outputs, limits.StagedOutputs, true},
		{"transfer_checkpoint_files", s.Checkpoints, limits.StagedOutputs, true},
		{"transfer_output_remaps", sources, limits.StagedOutputs, true},
		{"transfer_output_remaps", targets, limits.StagedOutputs, false},
	} {
		if len(list.paths) > list.most {
			return fmt.Errorf("%s has %d names, and the limit is %d: name their directory instead", list.keyword, len(list.paths), list.most)
		}
		for _, path := range list.paths {
			if err := stagedPath(l, path, list.onNode); err != nil {
				return fmt.Errorf("%s: %w", list.keyword, err)
			}
			planned += len(l.Dir) + 3*len(path) // a route has it up to three times
		}
	}
	if i := slices.IndexFunc(s.Checkpoints, filepath.IsAbs); i >= 0 {
		return fmt.Errorf("transfer_checkpoint_files: %q is not in the scratch directory", s.Checkpoints[i])
	}
	if planned > limits.StagedBytes {
		return fmt.Errorf("the paths of the files to transfer take more than the limit of %d MiB: name their directory instead", limits.StagedBytes>>20)
	}
	return nil
}

func stagedPath(l *roostv1.Launch, path string, onNode bool) error {
	switch {
	case path == "":
		return errors.New("a name is empty")
	case len(path) > limits.PathBytes || strings.ContainsRune(path, 0):
		return fmt.Errorf("cannot transfer %.40q: a path has at most %d bytes, and no NUL", path, limits.PathBytes)
	case !staging.Staged(l) && urlStart().MatchString(path):
		return nil // it matters only where the job is staged, and is then reported as missing
	case urlStart().MatchString(path):
		return fmt.Errorf("%q is a URL, and Roost transfers only files: let the job's own script copy it", path)
	case onNode && slices.Contains(strings.Split(path, "/"), ".."):
		return fmt.Errorf("%q leaves the scratch directory", path)
	}
	return unreserved(staging.Landing(l.Staging, path))
}

func unreserved(landing string) error {
	if top, _, _ := strings.Cut(landing, "/"); staging.Reserved(top) {
		return fmt.Errorf("%q is a name that Roost keeps for itself", top)
	}
	return nil
}

var spoolID = lazy.Regexp(`^[A-Za-z0-9]{16,64}$`)

func spool(s *roostv1.Spool) error {
	if s != nil && (!spoolID().MatchString(s.Id) || len(s.Member) > limits.NameBytes) {
		return errors.New("a spool has a member's name, and an id of 16 to 64 letters and digits")
	}
	return nil
}

// Upload checks the inputs that are to be copied to a spool.
func Upload(s *roostv1.Spool, paths []string) error {
	if s == nil {
		return errors.New("an upload must open with its spool")
	}
	if len(paths) > limits.UploadedInputs || sizeOf(paths) > limits.RequestBytes/4 {
		return fmt.Errorf("the jobs name more inputs than the limit of %d, or %d MiB of paths, for one submission with a token: split it",
			limits.UploadedInputs, limits.RequestBytes>>22)
	}
	return spool(s)
}
