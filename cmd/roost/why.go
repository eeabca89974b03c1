package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/cmd/roost/internal/text"
	"github.com/roost-sched/roost/internal/ids"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func newWhyCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "why ID",
		Short: "Say why a job waits, and when it should start",
		Long: `Say why a job waits, when it should start, and what would start it sooner.
For a whole submission, its first idle job answers.`,
		Example:           "  roost why 12.3",
		SuggestFor:        []string{"explain", "analyze"},
		Args:              arguments(1, 1, "a job id"),
		ValidArgsFunction: firstArgument(g.completeJobs(roostv1.JobScope_JOB_SCOPE_QUEUE)),
		RunE: g.withJobs(func(ctx context.Context, jobs []*roostv1.JobRef) error {
			why, err := g.pool.ExplainJob(ctx, &roostv1.ExplainJobRequest{Job: jobs[0]})
			if err != nil {
				return err
			}
			if g.json {
				return g.printJSON(struct {
					ID            string     `json:"id"`
					State         string     `json:"state"`
					Reason        string     `json:"reason"`
					ExpectedStart *time.Time `json:"expected_start"`
					Guaranteed    bool       `json:"guaranteed"`
				}{ids.FormatJob(why.GetJob()), text.Enum(why.GetState()), why.GetReason(), jsonTime(why.GetExpectedStart()), why.GetGuaranteed()})
			}
			lines, err := g.explanation(ctx, why)
			g.printBlock(strings.Join(lines, "\n"))
			return err
		}),
	}
}

// explanation words an answer to "why?". The lines that it has are returned even with an error.
func (g *globals) explanation(ctx context.Context, why *roostv1.ExplainJobResponse) ([]string, error) {
	verb := " is "
	if why.GetState() == roostv1.JobState_JOB_STATE_FAILED {
		verb = " has "
	}
	lines := []string{text.Line("Job " + ids.FormatJob(why.GetJob()) + verb + text.Enum(why.GetState()) + ". " + why.GetReason())}
	if why.GetExpectedStart() == nil {
		return lines, nil
	}
	c, err := g.clock(ctx)
	if err != nil {
		return lines, err
	}
	// The reason gives the time already, but in the pool's zone, and without naming it.
	start := why.GetExpectedStart().AsTime()
	_, poolOffset := start.In(c.now.Location()).Zone()
	if _, ownOffset := start.Local().Zone(); ownOffset == poolOffset {
		return lines, nil
	}
	label := "Expected start: "
	if why.GetGuaranteed() {
		label = "Guaranteed start: "
	}
	return append(lines, label+c.full(why.GetExpectedStart())), nil
}
