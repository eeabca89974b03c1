// Example submits its arguments as a job, streams the job's output and waits for it to end:
//
//	roost up --detach
//	go run ./client/example echo hello
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/roost-sched/roost/client"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, command []string) error {
	if len(command) == 0 {
		return errors.New("usage: example COMMAND [ARG...]")
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	pool, err := client.Dial(ctx, "")
	if err != nil {
		return err
	}
	defer pool.Close()

	submitted, err := pool.Submit(ctx, &roostv1.SubmitRequest{
		Specs: []*roostv1.JobSpec{{
			Terms:  &roostv1.Terms{Name: "example"},
			Launch: &roostv1.Launch{Command: command, Dir: dir, Getenv: true},
		}},
		Environment: os.Environ(),
	})
	if err != nil {
		return err
	}
	job := &roostv1.JobRef{Cluster: submitted.GetCluster()}
	fmt.Fprintln(os.Stderr, "submitted", job.GetCluster())

	for chunk, err := range pool.Output(ctx, &roostv1.ReadOutputRequest{Job: job, Follow: true}) {
		if err != nil {
			return err
		}
		fmt.Fprintf(os.Stdout, "%s", chunk.GetStdout())
		fmt.Fprintf(os.Stderr, "%s", chunk.GetStderr())
	}

	ended, err := pool.WaitJobs(ctx, &roostv1.WaitJobsRequest{Jobs: []*roostv1.JobRef{job}})
	if err != nil {
		return err
	}
	if failed := ended.GetFirstUnsuccessful(); failed != nil {
		return fmt.Errorf("the job did not complete: %s", failed.GetReason())
	}
	return nil
}
