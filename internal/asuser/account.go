// Package asuser looks up a job's owner on this machine and works on files with that user's rights.
package asuser

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// Account is a user as this node knows them.
type Account struct {
	UID, GID uint32
	Groups   []uint32
}

var (
	// ErrUnknown means that the node has no such user.
	ErrUnknown = errors.New("the owner has no account on the node")
	// ErrNotRoot means that the user is another than the one that the node runs as.
	ErrNotRoot = errors.New("the node is not run by root, so it serves only its own user")
)

// cacheFor spares the name service during a burst of launches, yet lets a change of groups show soon.
const cacheFor = 5 * time.Second

var lookups sync.Map // by name, a func() (*Account, error)

// Lookup finds a user that this process can act for. It blocks for as long as the name service does.
func Lookup(name string) (*Account, error) {
	find, _ := lookups.LoadOrStore(name, sync.OnceValues(func() (*Account, error) {
		defer time.AfterFunc(cacheFor, func() { lookups.Delete(name) })
		return lookup(name)
	}))
	return find.(func() (*Account, error))()
}

// Self names the user that this process runs as: by number if they have no name, as is common in
// containers.
func Self() string {
	uid := strconv.Itoa(os.Geteuid())
	if u, err := user.LookupId(uid); err == nil {
		return u.Username
	}
	return uid
}

func lookup(name string) (*Account, error) {
	self := &Account{UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())}
	u, err := user.Lookup(name)
	switch {
	case err != nil && name == Self():
		return self, nil
	case errors.As(err, new(user.UnknownUserError)):
		return nil, ErrUnknown
	case err != nil:
		return nil, err
	}
	if self.UID != 0 {
		if u.Uid != strconv.Itoa(os.Geteuid()) {
			return nil, ErrNotRoot
		}
		return self, nil
	}
	groups, err := u.GroupIds()
	if err != nil {
		return nil, err
	}
	var ids []uint32
	for _, text := range append([]string{u.Uid, u.Gid}, groups...) {
		id, err := strconv.ParseUint(text, 10, 32)
		// To the kernel, -1 means "leave the id as it is", which would be root's.
		if err != nil || id == 1<<32-1 {
			return nil, fmt.Errorf("user %s has the invalid id %q", name, text)
		}
		ids = append(ids, uint32(id))
	}
	return &Account{UID: ids[0], GID: ids[1], Groups: ids[2:]}, nil
}

// OwnerOf returns enough of the account that owns a file to act with its rights, even if it has been closed.
func OwnerOf(info fs.FileInfo) *Account {
	stat := info.Sys().(*syscall.Stat_t)
	return &Account{UID: stat.Uid, GID: stat.Gid}
}
