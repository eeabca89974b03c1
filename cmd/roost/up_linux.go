package main

import (
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/cmd/roost/internal/text"
	"github.com/roost-sched/roost/internal/daemon"
	"github.com/roost-sched/roost/internal/limits"
	"github.com/roost-sched/roost/internal/statedir"
	"github.com/roost-sched/roost/internal/units"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// upFlags are the flags of `roost up`.
type upFlags struct {
	cmd            *cobra.Command
	state          func() (string, error)
	detach         bool
	policy         string
	cpus, fakeGPUs uint32
	memoryMiB      uint64
	labels         map[string]string
	logLevel       slog.Level
	logFormat      string
}

func newUpCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Start a pool on this machine",
		Long: `Start a pool on this machine. It needs no configuration and opens no TCP port. Started by
root it serves every local user; started by anyone else, only that user.

The state directory remembers --policy, --cpus, --memory, --label and --fake-gpus, so a later
"roost up" needs only --state. Ctrl-C and SIGTERM stop the daemon and leave its jobs running.`,
		Example: `  roost up --detach
  sudo roost up --detach --policy /etc/roost/policy.yaml
  roost up --state /tmp/try --fake-gpus 4 --cpus 8`,
		SuggestFor:        []string{"start", "serve"},
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	f := &upFlags{cmd: cmd, state: g.addStateFlag(cmd)}
	cmd.Flags().BoolVar(&f.detach, "detach", false, "run in the background, and return once a job could start")
	cmd.Flags().StringVar(&f.policy, "policy", "", "apply this policy `FILE`, if it has changed since up last read it")
	valueFlag(cmd, &f.cpus, "cpus", "offer `N` CPUs, or \"auto\" for those detected", orUnset("auto", between(1, limits.NodeCPUs)))
	valueFlag(cmd, &f.memoryMiB, "memory", "offer `SIZE` of memory, or \"auto\" for what is detected", orUnset("auto", parseMiB))
	valueFlag(cmd, &f.fakeGPUs, "fake-gpus", "offer `N` simulated GPUs in place of real ones, to try Roost out", between(0, limits.FakeGPUs), someCounts...)
	cmd.Flags().Func("label", "label the node with `K=V` (repeatable; replaces the remembered labels)", f.addLabel)
	var isolation string
	valueFlag(cmd, &isolation, "isolation", "`auto` or none; in this version neither caps memory or CPU, nor hides devices", oneOf("auto", "none"), "auto", "none")
	valueFlag(cmd, &f.logLevel, "log-level", "log at this `LEVEL` and above: debug, info (default), warn or error", parseLevel, "debug", "info", "warn", "error")
	valueFlag(cmd, &f.logFormat, "log-format", "log as `text` (default) or json", oneOf("text", "json"), "text", "json")
	cmd.RunE = func(*cobra.Command, []string) error { return f.run(g) }
	return cmd
}

func oneOf(choices ...string) func(string) (string, error) {
	return func(s string) (string, error) {
		if !slices.Contains(choices, s) {
			return "", fmt.Errorf("%q is not %s", s, strings.Join(choices, " or "))
		}
		return s, nil
	}
}

func parseLevel(s string) (level slog.Level, err error) {
	if level.UnmarshalText([]byte(s)) != nil {
		return 0, fmt.Errorf("%q is not debug, info, warn or error", s)
	}
	return level, nil
}

func (f *upFlags) addLabel(s string) error {
	name, value, ok := strings.Cut(s, "=")
	if !ok || name == "" || len(s) > limits.NameBytes {
		return fmt.Errorf("%q is not NAME=VALUE in at most %d bytes", s, limits.NameBytes)
	}
	if f.labels == nil {
		f.labels = map[string]string{}
	}
	f.labels[name] = value
	return nil
}

func (f *upFlags) run(g *globals) error {
	dir, err := f.state()
	if err != nil {
		return err
	}
	parent, err := daemon.FindParent()
	if err != nil {
		return err
	}
	if parent != nil {
		err := f.serve(dir, parent.Policy, parent.Ready)
		if err != nil {
			parent.Failed(err)
		}
		return err
	}
	var policy *string
	if f.policy != "" {
		read, err := daemon.ReadPolicy(f.policy)
		if err != nil {
			return err
		}
		policy = &read
	}
	if !f.detach {
		return f.serve(dir, policy, func(s daemon.Started) { _ = g.announce(dir, s) })
	}
	started, err := daemon.Detach(dir, policy)
	if err != nil {
		return err
	}
	return g.announce(dir, started)
}

func (f *upFlags) serve(dir string, policy *string, ready func(daemon.Started)) error {
	ctx, stop := signal.NotifyContext(f.cmd.Context(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	options := &slog.HandlerOptions{Level: f.logLevel}
	var handler slog.Handler = slog.NewTextHandler(os.Stderr, options)
	if f.logFormat == "json" {
		handler = slog.NewJSONHandler(os.Stderr, options)
	}
	adjust := func(s *daemon.Settings) {
		given := f.cmd.Flags().Changed
		if given("cpus") {
			s.CPUs = int(f.cpus)
		}
		if given("memory") {
			s.MemoryMiB = f.memoryMiB
		}
		if given("fake-gpus") {
			s.FakeGPUs = int(f.fakeGPUs)
		}
		if given("label") {
			s.Labels = f.labels
		}
		if given("policy") {
			s.Policy, s.PolicyText = "", policy
			// A pipe cannot be read again, so only a plain file is remembered.
			if info, err := os.Stat(f.policy); err == nil && info.Mode().IsRegular() && !strings.HasPrefix(f.policy, "/dev/") {
				s.Policy, _ = filepath.Abs(f.policy)
			}
		}
	}
	return daemon.Run(ctx, daemon.Options{Dir: dir, Adjust: adjust, Log: slog.New(handler), Ready: ready})
}

func (g *globals) announce(dir string, s daemon.Started) error {
	defer g.out.Flush() // the buffer keeps its error for execute
	g.warn(s.Warnings...)
	addr, m := "unix:"+statedir.Socket(dir), s.Machine
	if g.json {
		return g.printJSON(map[string]any{"addr": addr, "state": dir, "pid": s.Pid})
	}
	g.sayf("Roost is up on %s with %s%s, %s and %s of memory.", m.GetName(),
		units.Count(len(m.GetGpus()), "GPU"), simulatedMark(slices.ContainsFunc(m.GetGpus(), (*roostv1.Gpu).GetSimulated)),
		units.Count(int(m.GetCpus()), "CPU"), units.FormatMiB(m.GetMemoryMib()))
	for _, note := range m.GetNotes() {
		g.sayf("Note: %s", note)
	}
	if cpus := int(m.GetCpus()); cpus < len(m.GetGpus()) {
		g.sayf("Note: each job takes a CPU, so at most %d can run at once; `roost up --cpus N` allows more.", cpus)
	}
	if dir != statedir.UserDir() && dir != statedir.SystemDir {
		g.sayf("To use it: export ROOST_ADDR=%s", text.Command([]string{addr}))
	}
	return nil
}
