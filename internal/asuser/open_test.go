package asuser

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOpenHasOnlyTheUsersRights(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("taking another user's rights needs root")
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	must(errors.Join(os.Chmod(filepath.Dir(dir), 0o755), os.Chmod(dir, 0o755), os.Mkdir(dir+"/private", 0o700)))
	for name, mode := range map[string]fs.FileMode{"public": 0o644, "roots": 0o640, "teams": 0o640, "private/file": 0o644} {
		must(errors.Join(os.WriteFile(dir+"/"+name, nil, mode), os.Chmod(dir+"/"+name, mode)))
	}
	must(errors.Join(os.Chown(dir+"/teams", 0, 4242), unix.Mkfifo(dir+"/fifo", 0o666), os.Symlink("/proc/self/maps", dir+"/link")))
	held, err := os.Open(dir + "/private/file")
	must(err)
	defer held.Close()

	user := &Account{UID: 65534, GID: 65534, Groups: []uint32{4242}}
	detected := HasOpenat2
	defer func() { HasOpenat2 = detected }()
	for _, openat2 := range []bool{detected(), false} {
		HasOpenat2 = func() bool { return openat2 }
		for path, want := range map[string]error{
			dir + "/public":                   nil,
			dir + "/teams":                    nil,
			dir + "/roots":                    fs.ErrPermission,
			dir + "/private/file":             fs.ErrPermission,
			dir + "/missing":                  fs.ErrNotExist,
			dir + "/fifo":                     ErrNotRegular,
			dir + "/link":                     ErrProc,
			"/proc/self/environ":              ErrProc,
			fmt.Sprint("/dev/fd/", held.Fd()): ErrProc,
			os.DevNull:                        ErrNull,
		} {
			file, err := user.Open(path)
			if err == nil {
				must(file.Close())
			}
			if !errors.Is(err, want) {
				t.Errorf("%s (openat2 %v): got %v, want %v", path, openat2, err, want)
			}
		}
	}

	var capabilities [2]unix.CapUserData
	must(user.Do(func() error {
		return unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &capabilities[0])
	}))
	if capabilities != [2]unix.CapUserData{} {
		t.Errorf("the thread kept capabilities %x", capabilities)
	}
	if _, err := os.ReadFile(dir + "/private/file"); err != nil {
		t.Errorf("the caller lost its own rights: %v", err)
	}
}
