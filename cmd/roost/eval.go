package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/roost-sched/roost/cmd/roost/internal/text"
	"github.com/roost-sched/roost/internal/ads"
	"github.com/roost-sched/roost/internal/classad"
	"github.com/roost-sched/roost/internal/ids"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// evaluation is the flags of eval.
type evaluation struct {
	my, target, node string
	job              *roostv1.JobRef
}

func newEvalCommand(g *globals) *cobra.Command {
	var e evaluation
	cmd := &cobra.Command{
		Use:   "eval EXPRESSION",
		Short: "Evaluate a ClassAd expression",
		Long: `Evaluate a ClassAd expression, such as a submit file's requirements.

A name is looked up in MY and then in TARGET. Only --job and --node need a pool.
The exit status is 0 whatever the value, even undefined or error.`,
		Example: `  roost eval 'quantize(3000, {1024, 4096})'
  roost eval 'Memory >= RequestMemory' --my '[RequestMemory = 512]' --target '[Memory = 2048]'
  roost eval 'TARGET.GPUs >= RequestGPUs' --job 12.0 --node gpu01`,
		// An expression may begin with a minus sign.
		DisableFlagParsing: true,
		Args:               cobra.ArbitraryArgs,
		ValidArgsFunction:  cobra.NoFileCompletions,
	}
	flags := cmd.Flags()
	flags.StringVar(&e.my, "my", "", "MY is this `AD`, such as '[a = 1; b = a + 1]'")
	flags.StringVar(&e.target, "target", "", "TARGET is this `AD`")
	valueFlag(cmd, &e.job, "job", "MY is the job `ID` of the pool", ids.ParseJob)
	flags.StringVar(&e.node, "node", "", "TARGET is the node `NAME` of the pool")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := flags.Parse(flagsFirst(flags, args)); err != nil {
			return usagef("%v", explainFlagError(cmd, err))
		}
		switch {
		case flags.Changed("help"):
			return cmd.Help()
		case flags.NArg() != 1:
			return usagef("eval needs one expression, in quotes if it has spaces")
		case e.my != "" && e.job != nil || e.target != "" && e.node != "":
			return usagef("give MY as either --my or --job, and TARGET as either --target or --node")
		}
		return e.run(cmd.Context(), g, flags.Arg(0))
	}
	return cmd
}

// flagsFirst moves the long flags and their values before a "--", and all else after it.
func flagsFirst(flags *pflag.FlagSet, args []string) []string {
	var named, others []string
	for i := 0; i < len(args); i++ {
		name, long := strings.CutPrefix(args[i], "--")
		switch flag := flags.Lookup(name); {
		case args[i] == "--":
			return append(append(append(named, "--"), others...), args[i+1:]...)
		case !long && args[i] != "-h":
			others = append(others, args[i])
		case flag == nil || flag.NoOptDefVal != "":
			named = append(named, args[i])
		case i+1 == len(args):
			return append(named, args[i]) // its value is missing, which the parser will say
		default:
			named, i = append(named, args[i], args[i+1]), i+1
		}
	}
	return append(append(named, "--"), others...)
}

func (e *evaluation) run(ctx context.Context, g *globals, source string) error {
	expression, err := classad.Parse(source)
	if err != nil {
		return fmt.Errorf("cannot read the expression: %w", err)
	}
	env := classad.Env{Now: time.Now().Unix, Seed: rand.Uint64()}
	if env.My, err = parseAd("my", e.my); err != nil {
		return err
	}
	if env.Target, err = parseAd("target", e.target); err != nil {
		return err
	}
	if e.job != nil {
		if env.My, err = g.jobAd(ctx, e.job); err != nil {
			return err
		}
	}
	if e.node != "" {
		if env.Target, err = g.nodeAd(ctx, e.node); err != nil {
			return err
		}
	}

	steps := 0
	env.Spent = &steps
	value := env.Eval(expression)
	if fault := classad.Fault(expression); value.IsError() && fault != nil {
		g.warn(fault.Error())
	} else if steps > classad.MaxSteps {
		g.warn("the evaluation was stopped at its limit: the expression refers to itself, or does too much")
	}
	if g.json {
		return g.encode(map[string]any{"type": value.Type(), "value": value.Native()}, "")
	}
	g.sayf("%s", text.Line(value.String()))
	return nil
}

// parseAd reads a flag's ad, whose brackets may be left out.
func parseAd(flag, source string) (classad.Ad, error) {
	if !strings.HasPrefix(strings.TrimSpace(source), "[") {
		source = "[" + source + "]"
	}
	ad, err := classad.ParseRecord(source)
	if err != nil {
		return nil, fmt.Errorf("cannot read --%s: %w", flag, err)
	}
	return ad, nil
}

// jobAd returns a job's attributes, or those of a submission's first job.
func (g *globals) jobAd(ctx context.Context, ref *roostv1.JobRef) (classad.Ad, error) {
	pool, err := g.connect(ctx)
	if err != nil {
		return nil, err
	}
	first := ids.Ref(ref.GetCluster(), ref.GetProc())
	for job, err := range pool.Jobs(ctx, &roostv1.ListJobsRequest{Jobs: []*roostv1.JobRef{first}, Detail: true}) {
		if err != nil {
			return nil, err
		}
		return ads.Job(job), nil
	}
	return nil, fmt.Errorf("there is no job %s", ids.FormatJob(first))
}

func (g *globals) nodeAd(ctx context.Context, name string) (classad.Ad, error) {
	pool, err := g.connect(ctx)
	if err != nil {
		return nil, err
	}
	status, err := pool.GetStatus(ctx, &roostv1.GetStatusRequest{})
	if err != nil {
		return nil, err
	}
	for _, node := range status.GetNodes() {
		if node.GetMachine().GetName() == name {
			return ads.Node(node), nil
		}
	}
	return nil, fmt.Errorf("there is no node %q; roost status lists them", name)
}
