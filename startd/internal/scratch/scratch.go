// Package scratch holds the directories of jobs that transfer files. Their names are all the record
// that there is: an attempt with a directory has outputs to deliver.
package scratch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/roost-sched/roost/internal/asuser"
)

// Area is a directory that everyone can pass through, and only the daemon can change.
type Area string

const (
	inboxPrefix = "inputs-"
	trashPrefix = "trash-"
)

// Dir is where an attempt runs.
func (a Area) Dir(attempt uint64) string {
	return filepath.Join(string(a), strconv.FormatUint(attempt, 10))
}

// Inbox makes the directory in which an attempt's inputs gather, or takes over the one that an
// earlier attempt of the job left. For as long as it has this name, the attempt has not begun.
func (a Area) Inbox(job string, attempt uint64, owner *asuser.Account) (string, error) {
	stem := filepath.Join(string(a), fmt.Sprintf("%s%s-%d-", inboxPrefix, job, owner.UID))
	dir := stem + strconv.FormatUint(attempt, 10)
	folders, _ := a.List() // failing this or the renaming, the inputs are fetched afresh
	for _, f := range folders {
		if strings.HasPrefix(f.Path, stem) {
			_ = os.Rename(f.Path, dir)
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	if err := os.Chmod(string(a), 0o711); err != nil || owner.UID == uint32(os.Geteuid()) {
		return dir, err
	}
	return dir, os.Chown(dir, int(owner.UID), int(owner.GID))
}

// Folder is a directory of the area: an attempt's, or with no Attempt one that is being removed.
type Folder struct {
	Path    string
	Attempt uint64
	// Job is set only for an inbox.
	Job string
}

// List returns what is in the area.
func (a Area) List() ([]Folder, error) {
	entries, err := os.ReadDir(string(a))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var folders []Folder
	for _, e := range entries {
		f := Folder{Path: filepath.Join(string(a), e.Name())}
		if rest, ok := strings.CutPrefix(e.Name(), inboxPrefix); ok {
			f.Job, _, _ = strings.Cut(rest, "-")
			f.Attempt, _ = strconv.ParseUint(rest[strings.LastIndexByte(rest, '-')+1:], 10, 64)
		} else if f.Attempt, _ = strconv.ParseUint(e.Name(), 10, 64); f.Attempt == 0 && !strings.HasPrefix(e.Name(), trashPrefix) {
			continue // such as lost+found, where the area is a mount
		}
		folders = append(folders, f)
	}
	return folders, err
}

// Discard frees a directory's name at once, and returns the path to remove.
func (a Area) Discard(dir string) string {
	trash := filepath.Join(string(a), fmt.Sprint(trashPrefix, time.Now().UnixNano()))
	if os.Rename(dir, trash) != nil {
		return ""
	}
	return trash
}
