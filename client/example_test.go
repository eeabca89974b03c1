package client_test

import (
	"context"
	"fmt"
	"log"

	"github.com/roost-sched/roost/client"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// Queue ten jobs with a GPU each, wait for them, and list their exit codes.
func Example() {
	ctx := context.Background()
	pool, err := client.Dial(ctx, "")
	if err != nil {
		log.Fatal(err)
	}
	queued, err := pool.Submit(ctx, &roostv1.SubmitRequest{Specs: []*roostv1.JobSpec{{
		Count:  10,
		Terms:  &roostv1.Terms{Gpus: 1},
		Launch: &roostv1.Launch{Command: []string{"/usr/bin/nvidia-smi"}, Dir: "/"},
	}}})
	if err != nil {
		log.Fatal(err)
	}
	jobs := []*roostv1.JobRef{{Cluster: queued.GetCluster()}}
	if _, err := pool.WaitJobs(ctx, &roostv1.WaitJobsRequest{Jobs: jobs}); err != nil {
		log.Fatal(err)
	}
	for job, err := range pool.Jobs(ctx, &roostv1.ListJobsRequest{Jobs: jobs}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(job.GetProc(), job.GetState(), job.GetExitCode())
	}
	_ = pool.Close()
}
