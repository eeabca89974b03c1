// Package statedir lays out a pool's state directory, and guards it with a lock and a format version.
package statedir

import (
	"errors"
	"os"
	"path/filepath"
)

// SystemDir is the state directory of a pool that root starts.
const SystemDir = "/var/lib/roost"

// UserDir is the state directory of the caller's own pool, or "" for a user with no home.
func UserDir() string {
	if base := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "roost")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".local", "state", "roost")
}

// Socket is where the schedd listens.
func Socket(dir string) string { return filepath.Join(dir, "roost.sock") }

// Log is where a detached daemon logs.
func Log(dir string) string { return filepath.Join(dir, "roost.log") }

// Negotiator is the folder of the Raft log, the snapshots and the history.
func Negotiator(dir string) string { return filepath.Join(dir, "negotiator") }

// Node is the startd's folder.
func Node(dir string) string { return filepath.Join(dir, "node") }

// Scratch holds the directories of jobs that transfer files. Their owners must reach it, so it is
// not in Node.
func Scratch(dir string) string { return filepath.Join(dir, "scratch") }

// Spool holds the files of submissions that came with a token.
func Spool(dir string) string { return filepath.Join(dir, "spool") }

// Member is the folder of a member's key and certificates.
func Member(dir string) string { return filepath.Join(dir, "member") }

// Hooks is the folder in which an admin installs what the policy's hooks name.
func Hooks(dir string) string { return filepath.Join(dir, "hooks") }

// Grid is the folder of the grid interface. Grid jobs' accounts must reach their sandboxes in it.
func Grid(dir string) string { return filepath.Join(dir, "grid") }

// Settings holds the flags that `roost up` remembers.
func Settings(dir string) string { return filepath.Join(dir, "settings.json") }

// Pid holds the daemon's process id.
func Pid(dir string) string { return filepath.Join(dir, "roost.pid") }

func lockFile(dir string) string { return filepath.Join(dir, "roost.lock") }

func formatFile(dir string) string { return filepath.Join(dir, "format") }

// Default is the state directory where none is named.
func Default() (string, error) {
	if os.Geteuid() == 0 {
		return SystemDir, nil
	}
	if dir := UserDir(); dir != "" {
		return dir, nil
	}
	return "", errors.New("$HOME is not set, so name a state directory with --state")
}

// OnlyRunsJobs reports whether a directory is that of a startd.
func OnlyRunsJobs(dir string) bool {
	has := func(path string) bool { _, err := os.Stat(path); return err == nil }
	return has(Member(dir)) && has(Node(dir)) && !has(Negotiator(dir))
}
