package asuser

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strconv"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

var (
	// ErrProc refuses a path that would describe the process that opens it.
	ErrProc = errors.New("it leads into /proc, as /dev/stdout and /dev/fd do, or into a loop of links")
	// ErrNotRegular refuses a directory, device, FIFO or socket.
	ErrNotRegular = errors.New("it is not a regular file")
	// ErrNull says that the path is /dev/null, under whatever name.
	ErrNull = errors.New("it is the null device")
)

// HasOpenat2 is false before Linux 5.6, and under seccomp filters of that age.
var HasOpenat2 = sync.OnceValue(func() bool {
	fd, err := unix.Openat2(unix.AT_FDCWD, "/", &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC})
	if err == nil {
		_ = unix.Close(fd)
	}
	return !errors.Is(err, unix.ENOSYS) && !errors.Is(err, unix.EPERM)
})

// Open opens a regular file for reading, if the user could. It blocks for as long as the file
// system does.
func (a *Account) Open(path string) (*os.File, error) {
	var file *os.File
	err := a.Do(func() (err error) {
		file, err = OpenFile(path, os.O_RDONLY)
		return err
	})
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return file, nil
}

// OpenFile opens a regular file with the rights of the calling thread, and so is for use inside Do.
func OpenFile(path string, flags int) (*os.File, error) {
	// Look first: opening a FIFO or a device has effects of its own.
	fd, err := openRegular(path, unix.O_PATH)
	if err != nil {
		return nil, err
	}
	_ = unix.Close(fd)
	if fd, err = openRegular(path, flags|unix.O_NONBLOCK|unix.O_NOCTTY); err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

// OpenToAppend opens a regular file for reading and appending, and makes it with a mode if it is not
// there. Call it inside Do.
func OpenToAppend(path string, mode fs.FileMode) (*os.File, error) {
	fd, err := openRegular(path, unix.O_PATH)
	made := errors.Is(err, unix.ENOENT)
	if err == nil {
		_ = unix.Close(fd)
	}
	if err == nil || made {
		fd, err = openRegular(path, unix.O_RDWR|unix.O_APPEND|unix.O_CREAT|unix.O_NONBLOCK|unix.O_NOCTTY)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	if made {
		_ = unix.Fchmod(fd, uint32(mode|newFileMode)) // some file systems have no modes
	}
	return os.NewFile(uintptr(fd), path), nil
}

const newFileMode = 0o600

// openRegular keeps out of /proc, where any thread may read its own process's memory and
// descriptors, whatever its rights.
func openRegular(path string, flags int) (int, error) {
	open := openPlainly
	if HasOpenat2() {
		open = openWithoutMagicLinks
	}
	fd, err := open(path, flags|unix.O_CLOEXEC)
	for errors.Is(err, unix.EINTR) {
		fd, err = open(path, flags|unix.O_CLOEXEC)
	}
	if errors.Is(err, unix.ELOOP) {
		return -1, ErrProc
	} else if err != nil {
		return -1, err
	}
	if err := checkRegular(fd); err != nil {
		_ = unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

func openWithoutMagicLinks(path string, flags int) (int, error) {
	how := &unix.OpenHow{Flags: uint64(flags), Resolve: unix.RESOLVE_NO_MAGICLINKS}
	if flags&unix.O_CREAT != 0 {
		how.Mode = newFileMode
	}
	return unix.Openat2(unix.AT_FDCWD, path, how)
}

// openPlainly stands in for openat2. A link in /proc skips the directories above a file, so the
// user must also be able to reach the file by its real name.
func openPlainly(path string, flags int) (int, error) {
	fd, err := unix.Open(path, flags, newFileMode)
	if err != nil {
		return -1, err
	}
	var opened, named unix.Stat_t
	name, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(fd))
	if err != nil || unix.Fstat(fd, &opened) != nil || unix.Lstat(name, &named) != nil ||
		opened.Dev != named.Dev || opened.Ino != named.Ino {
		_ = unix.Close(fd)
		return -1, ErrProc
	}
	return fd, nil
}

func checkRegular(fd int) error {
	var file unix.Stat_t
	var mount unix.Statfs_t
	if err := errors.Join(unix.Fstat(fd, &file), unix.Fstatfs(fd, &mount)); err != nil {
		return err
	}
	switch kind := file.Mode & unix.S_IFMT; {
	case mount.Type == unix.PROC_SUPER_MAGIC:
		return ErrProc
	case kind == unix.S_IFCHR && file.Rdev == unix.Mkdev(1, 3):
		return ErrNull
	case kind != unix.S_IFREG:
		return ErrNotRegular
	}
	return nil
}

// CheckRegular refuses an open file that Open would refuse.
func CheckRegular(file *os.File) error { return checkRegular(int(file.Fd())) }

// Within runs f as Do does, with a directory that the user can reach without the links in /proc.
func (a *Account) Within(dir string, f func(*os.Root) error) error {
	return a.Do(func() error {
		root, err := OpenRoot(dir)
		if err != nil {
			return err
		}
		defer root.Close()
		return f(root)
	})
}

// OpenRoot is OpenFile for a directory.
func OpenRoot(dir string) (*os.Root, error) {
	open := openPlainly
	if HasOpenat2() {
		open = openWithoutMagicLinks
	}
	fd, err := open(dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	reached := os.NewFile(uintptr(fd), dir)
	defer reached.Close()
	if errors.Is(checkRegular(fd), ErrProc) {
		return nil, &fs.PathError{Op: "open", Path: dir, Err: ErrProc}
	}
	// A Root can only be opened by name, and this name cannot be changed meanwhile.
	root, err := os.OpenRoot("/proc/self/fd/" + strconv.Itoa(fd))
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: dir, Err: errors.Unwrap(err)}
	}
	return root, nil
}

// Do runs f on a thread that has the user's rights to files, and that ends with it.
func (a *Account) Do(f func() error) error {
	if a.UID == uint32(os.Geteuid()) {
		return f()
	}
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == os.Getpid() {
			// The first thread cannot end. Holding it makes the next try land on another.
			defer runtime.UnlockOSThread()
			done <- a.Do(f)
			return
		}
		if err := a.assume(); err != nil {
			done <- fmt.Errorf("taking the owner's rights: %w", err)
			return
		}
		done <- f()
	}()
	return <-done
}

// assume changes the calling thread alone, hence the raw calls. Its real and effective ids stay
// root's, so that the user cannot signal it.
func (a *Account) assume() error {
	groups := unsafe.Pointer(unsafe.SliceData(a.Groups))
	if _, _, errno := unix.RawSyscall(unix.SYS_SETGROUPS, uintptr(len(a.Groups)), uintptr(groups), 0); errno != 0 {
		return errno
	}
	for trap, id := range map[uintptr]uint32{unix.SYS_SETFSGID: a.GID, unix.SYS_SETFSUID: a.UID} {
		// These calls never fail; they return the previous id, so a second one shows the effect.
		_, _ = unix.RawSyscallNoError(trap, uintptr(id), 0, 0)
		if now, _ := unix.RawSyscallNoError(trap, uintptr(id), 0, 0); uint32(now) != id {
			return unix.EPERM
		}
	}
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}
