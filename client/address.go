package client

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/roost-sched/roost/internal/statedir"
)

// ErrNoPool reports that nothing listens at the pool's address.
var ErrNoPool = errors.New("no pool is running")

// longestSocketPath leaves room for the zero that ends the path.
const longestSocketPath = len(syscall.RawSockaddrUnix{}.Path) - 1

// socketsFor returns the sockets that addr may mean, in the order in which to try them.
func socketsFor(addr string) ([]string, error) {
	if addr == "" {
		system := statedir.Socket(statedir.SystemDir)
		if own := statedir.UserDir(); own != "" && own != statedir.SystemDir {
			return []string{statedir.Socket(own), system}, nil
		}
		return []string{system}, nil
	}
	path, isUnix := strings.CutPrefix(addr, "unix:")
	switch {
	case isUnix && strings.HasPrefix(path, "///"):
		return []string{path[2:]}, nil
	case isUnix && path != "":
		return []string{path}, nil
	case !isUnix && strings.Contains(addr, "/") && !strings.Contains(addr, ":"):
		return nil, fmt.Errorf("%q is not a pool's address: write unix:%s", addr, addr)
	}
	return nil, fmt.Errorf("%q is not a pool's address: write unix:PATH or HOST:PORT", addr)
}

// dialFirst connects to the first socket on which something listens. It passes over one that is
// missing or stale, but not one with any other fault: jobs would go to a pool that was not meant.
func dialFirst(ctx context.Context, sockets []string) (net.Conn, string, error) {
	for _, socket := range sockets {
		if len(socket) > longestSocketPath {
			return nil, "", fmt.Errorf("the path %s is too long for a socket: it has %d bytes, and the limit is %d",
				socket, len(socket), longestSocketPath)
		}
		conn, err := dialSocket(ctx, socket)
		switch {
		case err == nil:
			return conn, socket, nil
		case errors.Is(err, fs.ErrPermission):
			return nil, "", fmt.Errorf("cannot connect to %s: %w; a pool serves other users only if root started it",
				socket, fs.ErrPermission)
		case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ECONNREFUSED) && !errors.Is(err, syscall.ENOTDIR):
			return nil, "", fmt.Errorf("cannot connect to the pool: %w", err)
		}
	}
	for _, socket := range sockets {
		if statedir.OnlyRunsJobs(filepath.Dir(socket)) {
			return nil, "", fmt.Errorf("%w at %s: this machine joined as a startd, which serves no users\nUse a negotiator's or a schedd's machine",
				ErrNoPool, socket)
		}
	}
	return nil, "", fmt.Errorf("%w at %s\nStart one with `roost up --detach`, or name another with ROOST_ADDR=unix:DIR/roost.sock",
		ErrNoPool, strings.Join(sockets, " or "))
}

func dialSocket(ctx context.Context, socket string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", socket)
}
