package admission

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/roost-sched/roost/internal/limits"
	"github.com/roost-sched/roost/internal/staging"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// TransferName checks the name of a file or directory to transfer, and returns its plain form.
func TransferName(name string) (string, error) {
	if len(name) > limits.PathBytes || strings.ContainsRune(name, 0) {
		return "", fmt.Errorf("cannot transfer %.40q: a path has at most %d bytes, and no NUL", name, limits.PathBytes)
	}
	if !staging.Downward(name) {
		return "", fmt.Errorf("cannot transfer %q: name a path below the submit directory, without .. or a leading /", name)
	}
	return filepath.Clean(name), nil
}

func transfers(l *roostv1.Launch) error {
	names := slices.Concat(l.TransferIn, l.TransferOut)
	if len(names) == 0 {
		return nil
	}
	if l.Terminal != nil {
		return errors.New("a session transfers no files")
	}
	for _, path := range []string{l.Stdin, l.Stdout, l.Stderr} {
		if path != "" && !filepath.IsAbs(path) {
			return fmt.Errorf("a job that transfers files runs in a scratch directory, where %q would be lost: "+
				"let Roost keep the output for `roost logs`, or give an absolute path on the node", path)
		}
	}
	for _, name := range names {
		if _, err := TransferName(name); err != nil {
			return err
		}
	}
	return nil
}
