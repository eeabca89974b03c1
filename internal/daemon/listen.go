package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/roost-sched/roost/internal/statedir"
)

// listen replaces any socket that a killed daemon left: the lock shows that nobody serves it.
func listen(dir string) (net.Listener, error) {
	path := statedir.Socket(dir)
	if err := os.Remove(path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	socket, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	// The kernel names each caller, so the directory alone decides who may connect.
	if err := os.Chmod(path, 0o666); err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return socket, nil
}

// openPort listens. If the kernel chose the port, that becomes the setting, since others will be told of it.
func (s *Settings) openPort() (net.Listener, error) {
	socket, err := net.Listen("tcp", s.Listen)
	if err != nil {
		return nil, fmt.Errorf("cannot serve --listen %s: %w", s.Listen, err)
	}
	host, _, _ := net.SplitHostPort(s.Listen)
	s.Listen = net.JoinHostPort(host, fmt.Sprint(socket.Addr().(*net.TCPAddr).Port))
	return socket, nil
}

// tryPort finds out early whether the port can be had.
func (s Settings) tryPort() error {
	socket, err := s.openPort()
	if err != nil {
		return err
	}
	return socket.Close()
}

// address is where others reach this member, or "".
func (s Settings) address() string {
	host, port, err := net.SplitHostPort(s.Listen)
	if err != nil {
		return ""
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host, _ = os.Hostname()
	}
	return cmp.Or(s.Advertise, net.JoinHostPort(host, port))
}
