package transfer

import (
	"errors"
	"io/fs"
	"os"

	"github.com/roost-sched/roost/internal/asuser"
)

// Remove empties a directory with its owner's rights, and removes it. It need not exist.
func Remove(dir string) error {
	info, err := os.Lstat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	owner := asuser.OwnerOf(info)
	_ = owner.Do(func() error { return os.Chmod(dir, 0o700) }) // if it was needed, what follows fails
	if err := owner.Within(dir, empty); err != nil {
		return err
	}
	return os.Remove(dir)
}
