package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

const (
	diskSize  = "size=512m"
	syncDelay = 300 * time.Millisecond
)

// mountDisk gives a host a file system of its own.
func (h *host) mountDisk() error {
	if err := os.MkdirAll(h.state, 0o755); err != nil {
		return err
	}
	return syscall.Mount("tmpfs", h.state, "tmpfs", 0, diskSize+",mode=755")
}

// fillDisk shrinks the file system to what is in use.
func (h *host) fillDisk(ctx context.Context) (heal func() error, err error) {
	resize := func(size string) error { return syscall.Mount("", h.state, "", syscall.MS_REMOUNT, size) }
	err = poll(ctx, "the disk of "+h.name+" to fill", func() bool {
		var fs syscall.Statfs_t
		return syscall.Statfs(h.state, &fs) == nil && resize(fmt.Sprint("nr_blocks=", fs.Blocks-fs.Bfree)) == nil
	})
	return func() error { return resize(diskSize) }, err
}

// slowSyncs has strace delay each sync of a process.
func slowSyncs(ctx context.Context, pid int, t *tally) (heal func() error, err error) {
	var trace bytes.Buffer
	cmd := exec.Command("strace", "-f", "-qq", "-p", strconv.Itoa(pid), "-e", "trace=fsync,fdatasync", "-e", "signal=none",
		"-e", fmt.Sprint("inject=fsync,fdatasync:delay_exit=", syncDelay.Microseconds()))
	cmd.Stderr = &trace
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	heal = func() error {
		_ = cmd.Process.Signal(syscall.SIGTERM) // it has gone already if its process has
		err := cmd.Wait()
		t.add(syncsDelayed, bytes.Count(trace.Bytes(), []byte("(DELAYED)")))
		if _, signalled := errors.AsType[*exec.ExitError](err); signalled {
			return nil
		}
		return err
	}
	err = poll(ctx, "strace to attach", func() bool {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		return err != nil || !bytes.Contains(status, []byte("TracerPid:\t0\n"))
	})
	if err != nil {
		return nil, errors.Join(err, heal(), errors.New(trace.String()))
	}
	return heal, nil
}
