package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// slots is how many jobs run at once, whatever the machine has.
const slots = 16

// pool is a throwaway pool.
type pool struct {
	ctx    context.Context
	binary string
	// dir is the commands' working directory, and holds state.
	dir, state string
}

func withPool(ctx context.Context, binary, parent string, use func(*pool) error) error {
	dir, err := os.MkdirTemp(parent, "roost-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	p := &pool{ctx, binary, dir, filepath.Join(dir, "state")}
	if _, err = p.timed("up", "--detach", "--state", p.state, "--cpus", strconv.Itoa(slots), "--fake-gpus", "4"); err == nil {
		err = use(p)
	}
	p.ctx = context.WithoutCancel(ctx)
	_, downErr := p.timed("down", "--state", p.state)
	return errors.Join(err, downErr)
}

// command returns roost with these arguments, aimed at the pool.
func (p *pool) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.ctx, p.binary, args...)
	cmd.Dir, cmd.Env = p.dir, append(os.Environ(), "ROOST_ADDR=unix:"+filepath.Join(p.state, "roost.sock"))
	return cmd
}

// run runs roost, which must succeed, and returns how long that took.
func (p *pool) run(stdout io.Writer, args ...string) (time.Duration, error) {
	var stderr bytes.Buffer
	cmd := p.command(args...)
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return 0, fmt.Errorf("roost %s: %w: %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return time.Since(began), nil
}

// timed is run with the output thrown away.
func (p *pool) timed(args ...string) (time.Duration, error) { return p.run(nil, args...) }

// do is timed, where the time does not matter.
func (p *pool) do(args ...string) error {
	_, err := p.timed(args...)
	return err
}

// decode reads what a command prints with --json.
func (p *pool) decode(into any, args ...string) error {
	text, err := p.output(append(args, "--json")...)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), into)
}

// output returns what roost prints.
func (p *pool) output(args ...string) (string, error) {
	var stdout strings.Builder
	_, err := p.run(&stdout, args...)
	return strings.TrimSpace(stdout.String()), err
}

func (p *pool) daemonPid() (int, error) {
	text, err := os.ReadFile(filepath.Join(p.state, "roost.pid"))
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}

// starterPid asks a job, since the starter is the parent of them all.
func (p *pool) starterPid() (int, error) {
	text, err := p.output("run", "--", "sh", "-c", "echo $PPID")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(text)
}
