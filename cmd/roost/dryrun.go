package main

import (
	"time"

	"github.com/roost-sched/roost/cmd/roost/internal/jobjson"
	"github.com/roost-sched/roost/cmd/roost/internal/request"
	"github.com/roost-sched/roost/internal/units"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func (g *globals) printDryRun(req *roostv1.SubmitRequest) error {
	if g.json {
		return jobjson.Write(g.out, request.Preview(req, false), true)
	}
	const mostShown = 5
	shown := 0
	for job := range request.Preview(req, true) {
		if shown++; shown > mostShown {
			g.sayf("More jobs follow; --json lists them all.")
			break
		}
		g.printJob(job, clock{time.Now()}, false)
		g.sayf("")
	}
	g.sayf("Dry run: would submit %s.", units.Count(request.Count(req), "job"))
	return nil
}
