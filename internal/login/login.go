// Package login keeps the address and token with which a user reaches a pool on other machines.
package login

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/roost-sched/roost/internal/statedir"
)

// ErrNone reports that no login is stored.
var ErrNone = errors.New("no login is stored")

// Login is what `roost login` stores.
type Login struct {
	// Addr is HOST:PORT[,HOST:PORT...]. It may differ from the token's own, as it does through a tunnel.
	Addr string `json:"addr"`
	// Token is the token's text, which also pins the pool's CA.
	Token string `json:"token"`
}

// Path returns where the login is kept. That is the same on macOS, where people look for a
// command's settings in ~/.config too.
func Path() (string, error) {
	base := os.Getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(base) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("%w: %w", ErrNone, err)
		}
		base = filepath.Join(home, ".config")
	}
	return filepath.Join(base, "roost", "login.json"), nil
}

// Load returns the stored login, or an error that matches ErrNone.
func Load() (Login, error) {
	path, err := Path()
	if err != nil {
		return Login{}, err
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) && !exists(path) {
		// The second is a home that is someone else's, as after su.
		return Login{}, ErrNone
	}
	if err != nil {
		return Login{}, fmt.Errorf("cannot read the login: %w", err)
	}
	var l Login
	if json.Unmarshal(data, &l) != nil || l.Addr == "" || l.Token == "" {
		return Login{}, fmt.Errorf("%s is damaged: `roost login` replaces it, and `roost logout` removes it", path)
	}
	return l, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Save replaces the stored login in one step, with a file that only its owner can ever read.
func (l Login) Save() (path string, err error) {
	if path, err = Path(); err != nil {
		return "", err
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	draft, err := os.CreateTemp(dir, "login-*.new")
	if err != nil {
		return "", err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(json.NewEncoder(draft).Encode(l), draft.Sync(), draft.Close()); err != nil {
		return "", err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return "", err
	}
	return path, statedir.SyncDir(dir)
}

// Remove forgets the stored login, or returns an error that matches ErrNone.
func Remove() error {
	path, err := Path()
	if err != nil {
		return err
	}
	if err = os.Remove(path); errors.Is(err, fs.ErrNotExist) {
		return ErrNone
	}
	return err
}
