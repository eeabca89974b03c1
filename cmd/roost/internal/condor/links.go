package condor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Link makes a symbolic link to program in dir for each command, and returns their paths. It replaces
// links to another roost, and makes none if anything else is in the way: that may be HTCondor itself.
func Link(program, dir string) (links []string, err error) {
	for _, name := range Names() {
		link := filepath.Join(dir, name)
		target, err := os.Readlink(link)
		ours := err == nil && (target == program || filepath.Base(target) == "roost")
		if _, err := os.Lstat(link); err == nil && !ours {
			return nil, fmt.Errorf("%s exists and is not a link to roost; remove it, or choose another directory", link)
		}
		links = append(links, link)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	for _, link := range links {
		if target, _ := os.Readlink(link); target == program {
			continue
		}
		if err := os.Remove(link); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if err := os.Symlink(program, link); err != nil {
			return nil, err
		}
	}
	return links, nil
}
