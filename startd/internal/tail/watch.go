package tail

import (
	"encoding/binary"
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// watcher is one inotify instance for the whole process, since a user may have only 128.
type watcher struct {
	fd int

	mu      sync.Mutex
	readers map[int]map[chan<- struct{}]bool // by watch descriptor, which readers of one file share
}

var sharedWatcher = sync.OnceValue(func() *watcher {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil
	}
	w := &watcher{fd: fd, readers: map[int]map[chan<- struct{}]bool{}}
	go w.dispatch(os.NewFile(uintptr(fd), "inotify"))
	return w
})

// watch signals changed when the file is written, until stop is called. Where inotify is not to be
// had it does nothing, and the reader is left with its timer.
func watch(file *os.File, changed chan<- struct{}) (stop func()) {
	w := sharedWatcher()
	if w == nil {
		return func() {}
	}
	// Going by descriptor watches the very file that the user was allowed to open. The call is made
	// outside the lock because it can wait for the file's mount.
	wd, err := unix.InotifyAddWatch(w.fd, "/proc/self/fd/"+strconv.Itoa(int(file.Fd())), unix.IN_MODIFY)
	if err != nil {
		return func() {}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.readers[wd] == nil {
		w.readers[wd] = map[chan<- struct{}]bool{}
	}
	w.readers[wd][changed] = true
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if delete(w.readers[wd], changed); len(w.readers[wd]) == 0 {
			delete(w.readers, wd)
			_, _ = unix.InotifyRmWatch(w.fd, uint32(wd)) // the kernel may have dropped it already
		}
	}
}

func (w *watcher) dispatch(events *os.File) {
	buffer := make([]byte, 256*unix.SizeofInotifyEvent)
	for {
		n, err := events.Read(buffer)
		if err != nil {
			return
		}
		w.mu.Lock()
		// Events on a file carry no name, so all are the same size.
		for at := 0; at < n; at += unix.SizeofInotifyEvent {
			for changed := range w.readers[int(int32(binary.NativeEndian.Uint32(buffer[at:])))] {
				select {
				case changed <- struct{}{}:
				default:
				}
			}
		}
		w.mu.Unlock()
	}
}
