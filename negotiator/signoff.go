package negotiator

import (
	"context"

	"github.com/roost-sched/roost/internal/launch"
	"github.com/roost-sched/roost/negotiator/decide"
	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
)

// SignOff passes over jobs that transfer files: their outputs are still on the node, which may yet
// return to deliver them.
func (n *nodes) SignOff(ctx context.Context, req *nodev1.SignOffRequest) (*nodev1.SignOffResponse, error) {
	t, err := n.lead()
	if err != nil {
		return nil, err
	}
	_, err = t.decide(func(d *decide.Decision) error {
		var reports []decide.Report
		for _, result := range req.Results {
			if b := t.state.Attempt(result.Attempt); b != nil && !b.Status.Attempt.Staged && !launch.Transfers(t.state.Submission(b.Cluster).Launch(b.First)) {
				reports = append(reports, decide.Report{Node: memberOf(ctx).Name, Result: bounded(result)})
			}
		}
		d.Results(reports)
		return nil
	})
	nudge(t.kick)
	return &nodev1.SignOffResponse{}, err
}
