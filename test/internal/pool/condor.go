package pool

import (
	"os"
	"path/filepath"
	"strings"
)

// CondorLinks has `roost condor-links` make the condor_* commands, and returns their directory.
func (p *Pool) CondorLinks() string {
	p.t.Helper()
	dir := p.Path("condor-bin")
	p.Run("condor-links", dir)
	return dir
}

// WithPath returns the same user, with these directories first on the PATH.
func (u *User) WithPath(dirs ...string) *User {
	return u.WithEnv("PATH=" + strings.Join(append(dirs, filepath.Dir(u.pool.binary), os.Getenv("PATH")), ":"))
}
