package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
)

const insideVariable = "ROOST_CHAOS_INSIDE"

// tools are the programs that a run calls.
var tools = []string{"ip", "mount", "nsenter", "strace"}

// inside is the sandbox's first process. It stays, to reap the starters that outlive their daemons.
const inside = `mount -t proc proc /proc && mount -t tmpfs tmpfs /run && "$@"; exit $?`

// sandbox runs this program again in namespaces of its own. No packet can leave them, and however
// the run ends, the kernel takes its processes, mounts and links away.
func sandbox(o options) error {
	if os.Geteuid() != 0 {
		return errors.New("it needs root, for namespaces and mounts")
	}
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil {
			return err
		}
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	temporary := o.dir == ""
	if temporary {
		if o.dir, err = os.MkdirTemp("", "roost-chaos"); err != nil {
			return err
		}
	}
	args := append([]string{"-c", inside, "sh", self}, os.Args[1:]...)
	for name, path := range map[string]string{"-roost": o.roost, "-job": o.job, "-dir": o.dir} {
		if path, err = filepath.Abs(path); err != nil {
			return err
		}
		args = append(args, name, path)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	cmd := exec.CommandContext(ctx, "sh", args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), insideVariable+"=1"), os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNET, Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL,
	}
	runtime.LockOSThread() // Pdeathsig follows the thread
	if err = cmd.Run(); err != nil && ctx.Err() == nil {
		return fmt.Errorf("the run failed (%w); its logs and records are in %s", err, o.dir)
	}
	if temporary {
		return errors.Join(ctx.Err(), os.RemoveAll(o.dir))
	}
	return ctx.Err()
}
