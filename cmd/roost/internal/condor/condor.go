// Package condor is the condor_* commands: HTCondor's flags and formats over a Roost pool.
//
// Programs read what these commands print, so its layout follows HTCondor's down to the blank lines.
// One thing differs throughout: control codes in a job's text are shown as escapes, so that nobody's
// job can forge a row of another's listing. docs/htcondor.md is the manual.
package condor

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/roost-sched/roost/client"
	"github.com/roost-sched/roost/cmd/roost/internal/text"
	"github.com/roost-sched/roost/internal/classad"
)

var commands = map[string]func(*call, []string) error{
	"condor_submit":     submit,
	"condor_q":          queue,
	"condor_rm":         removal.run,
	"condor_hold":       hold.run,
	"condor_release":    release.run,
	"condor_history":    history,
	"condor_status":     poolStatus,
	"condor_wait":       wait,
	"condor_version":    printVersion,
	"condor_config_val": configVal,
}

// Names returns those of the commands, sorted.
func Names() []string { return slices.Sorted(maps.Keys(commands)) }

var (
	// errSaid fails a command that has already said why.
	errSaid = errors.New("failed")
	// errDone ends a command early and well, as after -help.
	errDone = errors.New("done")
)

// call is one run of a command.
type call struct {
	ctx    context.Context
	name   string
	stdin  io.Reader
	stdout io.Writer
	// out buffers stdout. It keeps the first error, which Run reports.
	out    *bufio.Writer
	stderr io.Writer
	// now is the one time at which all of a listing is evaluated.
	now time.Time

	// addr and machines are what -addr, -pool and -name gave.
	addr     string
	machines []string
	pool     *client.Client
}

// Run runs the command of that name and returns its exit status, which as in HTCondor is 1 for any
// failure.
func Run(ctx context.Context, name string, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	c := &call{ctx: ctx, name: name, stdin: stdin, stdout: stdout, out: bufio.NewWriterSize(stdout, 64<<10), stderr: stderr, now: time.Now()}
	defer c.disconnect()
	err := fmt.Errorf("there is no %s in Roost, which has %s", name, strings.Join(Names(), ", "))
	if run := commands[name]; run != nil {
		if err = run(c, args); errors.Is(err, errDone) {
			err = nil
		}
	}
	if err = cmp.Or(err, c.out.Flush()); err == nil {
		return 0
	}
	if !errors.Is(err, errSaid) {
		c.complainf("ERROR: %v", err)
	}
	return 1
}

// sayf prints one line on stdout.
func (c *call) sayf(format string, args ...any) {
	fmt.Fprintln(c.out, text.Line(fmt.Sprintf(format, args...)))
}

// complainf prints on stderr, after all that is pending for stdout. Lines after the first are indented.
func (c *call) complainf(format string, args ...any) {
	_ = c.out.Flush()
	fmt.Fprintln(c.stderr, strings.ReplaceAll(text.Block(fmt.Sprintf(format, args...)), "\n", "\n  "))
}

func (c *call) warn(warnings ...string) {
	for _, warning := range warnings {
		c.complainf("WARNING: %s", warning)
	}
}

// scope returns where expressions about an ad are evaluated.
func (c *call) scope(ad classad.Ad) classad.Env { return classad.Env{My: ad, Now: c.now.Unix} }
