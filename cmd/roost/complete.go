package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/cmd/roost/internal/text"
	"github.com/roost-sched/roost/internal/ids"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

const (
	// completionPatience keeps a shell from hanging on a pool that does not answer.
	completionPatience = time.Second
	mostCompletions    = 200
)

// completeFlag panics for a flag that is not defined, which any run of the program would show.
func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err)
	}
}

// firstArgument offers nothing once a command has its first argument.
func firstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

// completeFromPool offers what list finds. Errors are not shown: there is just less to offer.
func (g *globals) completeFromPool(list func(ctx context.Context, typed string, offer func(value, about string) (more bool))) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
		defer cancel()
		var offers []cobra.Completion
		if _, err := g.poolInfo(ctx); err == nil {
			list(ctx, typed, func(value, about string) bool {
				const longestAbout = 60
				if strings.HasPrefix(value, typed) {
					offers = append(offers, cobra.CompletionWithDesc(text.Line(value), text.Cut(text.Line(about), longestAbout)))
				}
				return len(offers) < mostCompletions
			})
		}
		return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

// completeJobs offers the user's own submissions, and a submission's jobs once its dot is typed.
func (g *globals) completeJobs(scope roostv1.JobScope, states ...roostv1.JobState) cobra.CompletionFunc {
	return g.completeFromPool(func(ctx context.Context, typed string, offer func(value, about string) bool) {
		req := &roostv1.ListJobsRequest{Scope: scope, States: states, Owner: g.info.GetUser(), Fold: true}
		if scope != roostv1.JobScope_JOB_SCOPE_QUEUE {
			req.LastSubmissions = recentSubmissions
		}
		cluster, _, dotted := strings.Cut(typed, ".")
		if ref, err := ids.ParseJob(cluster); err == nil && dotted {
			req = &roostv1.ListJobsRequest{Scope: scope, States: states, Jobs: []*roostv1.JobRef{ref}}
		}
		var previous string
		for job, err := range g.pool.Jobs(ctx, req) {
			id := fmt.Sprint(job.GetCluster())
			if dotted {
				id = ids.Job(job.GetCluster(), job.GetProc())
			}
			if err != nil || id != previous && !offer(id, text.Enum(job.GetState())+": "+jobLabel(job)) {
				return
			}
			previous = id
		}
	})
}

func (g *globals) completeReservations() cobra.CompletionFunc {
	return g.completeFromPool(func(ctx context.Context, _ string, offer func(value, about string) bool) {
		c, err := g.clock(ctx)
		if err != nil {
			return
		}
		listed, _ := g.pool.ListReservations(ctx, &roostv1.ListReservationsRequest{})
		for _, r := range listed.GetReservations() {
			if !offer(ids.Reservation(r.GetId()), r.GetOwner()+", from "+c.short(r.GetStart())) {
				return
			}
		}
	})
}

func (g *globals) completeNodes() cobra.CompletionFunc {
	return g.completeFromPool(func(ctx context.Context, _ string, offer func(value, about string) bool) {
		pool, _ := g.pool.GetStatus(ctx, &roostv1.GetStatusRequest{})
		for _, node := range pool.GetNodes() {
			if !offer(node.GetMachine().GetName(), text.Enum(node.GetState())) {
				return
			}
		}
	})
}

func (g *globals) completePolicyVersions() cobra.CompletionFunc {
	return g.completeFromPool(func(ctx context.Context, _ string, offer func(value, about string) bool) {
		listed, _ := g.pool.ListPolicies(ctx, &roostv1.ListPoliciesRequest{})
		for _, v := range listed.GetVersions() {
			if !offer(fmt.Sprint(v.GetVersion()), v.GetOrigin()) {
				return
			}
		}
	})
}
