package main

import (
	"bytes"
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/cmd/roost/internal/input"
	"github.com/roost-sched/roost/cmd/roost/internal/request"
	"github.com/roost-sched/roost/cmd/roost/internal/text"
	"github.com/roost-sched/roost/internal/limits"
	"github.com/roost-sched/roost/internal/submitfile"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// explainPatience is the most that submit spends on telling when the jobs will start.
const explainPatience = 50 * time.Millisecond

func newSubmitCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit [flags] -- COMMAND [ARG...]\n  roost submit [flags] [NAME=VALUE...] FILE.sub",
		Short: "Queue a command, or the jobs of an HTCondor submit file",
		Long: `Queue a command, or the jobs of an HTCondor submit file ("-" reads it from stdin).

A command runs in the current directory with your environment, and Roost keeps its output
for "roost logs". Flags given with a submit file override what the file says.`,
		Example: `  roost submit --gpus 1 --time 2h -- python train.py --epochs 10
  roost submit --count 100 --output 'out.{proc}' -- sh -c './trial "$ROOST_PROC"'
  roost submit --after "$(roost submit --quiet -- ./prepare)" --gpus 4 -- ./train
  roost submit rate=0.01 train.sub`,
		SuggestFor: []string{"sbatch", "qsub", "add"},
		Args:       arguments(1, unlimited, "a command after --, or a submit file"),
	}
	s := addSubmissionFlags(cmd, g, "print only the submission's number")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		var req *roostv1.SubmitRequest
		var err error
		switch dash := cmd.ArgsLenAtDash(); {
		case dash == 0:
			req, err = s.forCommand(args)
		case dash > 0:
			err = usagef("unexpected argument %q before --; variables are set with --env NAME=VALUE", args[0])
		default:
			req, err = s.forFile(cmd, g, args)
		}
		if err != nil {
			return err
		}
		if err := s.complete(ctx, g, req); err != nil {
			return err
		}
		if s.dryRun {
			return g.printDryRun(req)
		}
		if err := g.upload(ctx, req, s.quiet); err != nil {
			return err
		}
		queued, err := g.send(ctx, req)
		if err != nil {
			return err
		}
		return s.printQueued(ctx, g, queued, req.Spool)
	}
	return cmd
}

// forFile reads the jobs from a submit file. args are its name and NAME=VALUE macros.
func (s *submission) forFile(cmd *cobra.Command, g *globals, args []string) (*roostv1.SubmitRequest, error) {
	var files, macros []string
	for _, arg := range args {
		if request.IsMacro(arg) {
			macros = append(macros, arg)
		} else {
			files = append(files, arg)
		}
	}
	switch {
	case len(files) == 0:
		return nil, usagef("submit needs a submit file to go with %s", macros[0])
	case len(files) > 1 && hasSubmitSuffix(files[0]):
		return nil, usagef("unexpected argument %q: give one submit file, and macros as NAME=VALUE", files[1])
	}
	data, name, err := input.Read(cmd.InOrStdin(), files[0], limits.SubmitFileBytes)
	if len(files) > 1 || files[0] != "-" && !hasSubmitSuffix(files[0]) && !looksLikeSubmitFile(data) {
		return nil, usagef("%s is not a submit file; to run it as a command, put -- before it:\nroost submit [flags] -- %s",
			files[0], text.Command(args))
	}
	if err != nil {
		return nil, err
	}
	if s.count != 0 {
		return nil, usagef("--count does not go with a submit file, whose queue statement counts the jobs")
	}
	s.fromFile = true
	options := submitfile.Options{Name: name, Macros: macros, DryRun: s.dryRun}
	if files[0] != "-" {
		options.Stdin = cmd.InOrStdin()
	}
	req, warnings, err := request.FromFile(data, options)
	g.warn(warnings...)
	return req, err
}

func hasSubmitSuffix(path string) bool {
	return slices.Contains([]string{".sub", ".submit", ".condor", ".jdl"}, strings.ToLower(filepath.Ext(path)))
}

// looksLikeSubmitFile tells one with another suffix from a script or program given without "--".
func looksLikeSubmitFile(data []byte) bool {
	return !bytes.HasPrefix(data, []byte("#!")) && !bytes.HasPrefix(data, []byte("\x7fELF")) &&
		regexp.MustCompile(`(?im)^\s*(executable\s*=|queue(\s*$|\s+[^=\s]))`).Match(data)
}

func (s *submission) printQueued(ctx context.Context, g *globals, queued *roostv1.SubmitResponse, spool *roostv1.Spool) error {
	cluster := queued.GetCluster()
	switch {
	case g.json:
		return g.encode(map[string]any{"cluster": cluster, "count": queued.GetCount()}, "")
	case s.quiet:
		g.sayf("%d", cluster)
		return nil
	}
	when, err := s.timeUnderstood(ctx, g)
	if err != nil {
		return err
	}
	g.sayf("Submitted %s%s.", nameJobs(cluster, 0, queued.GetCount()), when)
	if spool != nil {
		g.sayf("The outputs will wait on %s for `roost fetch %d`.", spool.GetMember(), cluster)
	}
	if err := g.out.Flush(); err != nil {
		return err
	}
	g.printBlock(g.whyWaiting(ctx, cluster, explainPatience))
	return nil
}
