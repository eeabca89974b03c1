package transfer

import (
	"errors"
	"os"
)

// RemoveAll also removes what a job has made read-only.
func RemoveAll(root *os.Root, name string) error {
	if root.RemoveAll(name) == nil {
		return nil
	}
	_ = root.Chmod(name, ownerAll)
	if sub, err := root.OpenRoot(name); err == nil {
		_, _ = empty(sub), sub.Close() // the removal says what is left
	}
	return root.Remove(name)
}

func empty(root *os.Root) error {
	names, err := rooted{root}.children(".")
	for _, name := range names {
		err = errors.Join(err, RemoveAll(root, name))
	}
	return err
}
