package hooks

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/roost-sched/roost/internal/eventjson"
	"github.com/roost-sched/roost/policy/config"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

const (
	timeout      = 10 * time.Second
	webhookTries = 3
	webhookPause = 500 * time.Millisecond
)

func (r *Runner) send(ctx context.Context, hook config.Hook, e *roostv1.Event) error {
	path, err := r.installed(hook)
	if err != nil {
		return err
	}
	body, err := json.Marshal(eventjson.New(e))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if hook.Command != "" {
		err = run(ctx, path, e, body)
	} else {
		err = post(ctx, path, body)
	}
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("it took longer than %s", timeout)
	}
	return err
}

// installed returns a hook's file. A command runs as the daemon's user, so only that user or root
// may be able to change what it is.
func (r *Runner) installed(hook config.Hook) (string, error) {
	path := filepath.Join(r.dir, name(hook))
	for _, p := range []string{path, r.dir} {
		info, err := os.Stat(p)
		if err != nil {
			return "", fmt.Errorf("%s is not installed", path)
		}
		if owner := int(info.Sys().(*syscall.Stat_t).Uid); owner != 0 && owner != os.Geteuid() || info.Mode()&0o022 != 0 {
			return "", fmt.Errorf("%s can be changed by a user other than the daemon's", p)
		}
		if p == path && (!info.Mode().IsRegular() || hook.Command != "" && info.Mode()&0o111 == 0) {
			return "", fmt.Errorf("%s is not a plain file, or a command that is not executable", path)
		}
	}
	return path, nil
}

// run gives the command the event on stdin and in variables, never in text that a shell would read.
func run(ctx context.Context, path string, e *roostv1.Event, body []byte) error {
	event := eventjson.New(e)
	text := func(s *string) string {
		if s == nil {
			return ""
		}
		return *s
	}
	cmd := exec.CommandContext(ctx, path)
	cmd.Dir, cmd.Stdin = filepath.Dir(path), bytes.NewReader(append(body, '\n'))
	cmd.Env = append(os.Environ(), "ROOST_EVENT="+e.Kind, "ROOST_EVENT_OWNER="+e.Owner, "ROOST_EVENT_TEXT="+e.Text,
		"ROOST_EVENT_JOB="+text(event.Job), "ROOST_EVENT_RESERVATION="+text(event.Reservation))
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr // the daemon's log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	return cmd.Run()
}

// post keeps the URL out of its errors: it is often a secret, and every user sees them in `roost status`.
func post(ctx context.Context, path string, body []byte) error {
	address, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	defer client.CloseIdleConnections()
	for try := 1; ; try++ {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSpace(string(address)), bytes.NewReader(body))
		if err != nil || req.URL.Scheme != "http" && req.URL.Scheme != "https" {
			return fmt.Errorf("%s does not hold an http or https URL", path)
		}
		req.Header.Set("Content-Type", "application/json")
		reply, err := client.Do(req)
		if err != nil {
			err = withoutAddress(err)
		} else {
			_ = reply.Body.Close()
			if reply.StatusCode/100 == 2 {
				return nil
			}
			err = fmt.Errorf("the server answered with status %d", reply.StatusCode)
			if reply.StatusCode < http.StatusInternalServerError && reply.StatusCode != http.StatusTooManyRequests {
				return err
			}
		}
		if try == webhookTries {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(time.Duration(try) * webhookPause):
		}
	}
}

// withoutAddress words a failed request afresh, since Go's errors name the host or the whole URL.
func withoutAddress(err error) error {
	var errno syscall.Errno
	switch {
	case errors.As(err, new(*net.DNSError)):
		return errors.New("its host's name cannot be resolved")
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return errors.New("its server's certificate is not trusted, or is for another name")
	case errors.As(err, &errno):
		return fmt.Errorf("its server cannot be reached: %w", errno)
	}
	return errors.New("its server gave no proper answer")
}
