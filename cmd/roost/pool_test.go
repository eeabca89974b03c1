package main

import (
	"testing"
	"time"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func TestStatusShowsSimulatedGPUs(t *testing.T) {
	newCannedPool(t, &roostv1.GetStatusResponse{Leader: "node1", Nodes: []*roostv1.Node{{
		State:   roostv1.NodeState_NODE_STATE_READY,
		Machine: &roostv1.Machine{Name: "node1", Gpus: []*roostv1.Gpu{{Uuid: "g0", Model: "T4", Simulated: true, Healthy: true}}},
	}}})
	expectMention(t, "status", 0, "T4 (simulated)", "free")
	expectMention(t, "status --json", 0, `"leader": "node1"`, `"state": "ready"`, `"labels": {}`, `"simulated": true`, `"job": null`)
}

func TestReservations(t *testing.T) {
	r := &roostv1.Reservation{
		Id: 7, Owner: "user1", Gpus: 2, Cpus: 4, State: roostv1.ReservationState_RESERVATION_STATE_AT_RISK,
		Start: inPool(5 * time.Hour), End: inPool(6 * time.Hour), Placements: []*roostv1.Placement{{Node: "node1", Simulated: true}},
	}
	pool := newCannedPool(t, &roostv1.ReserveResponse{Reservation: r}, &roostv1.ListReservationsResponse{Reservations: []*roostv1.Reservation{r}})
	expectMention(t, "reserve --gpus 2 --at next --for 1h --with user2,user3", 0, "r7", "simulated", "Mon 2027-01-04 14:00 JST")
	if req := lastRequest[*roostv1.ReserveRequest](pool); !req.Next || req.Start != nil || len(req.With) != 2 {
		t.Errorf("got %v", req)
	}
	expectMention(t, "reservation list --json", 0, `"id": "r7"`, `"state": "at-risk"`, `"gpu_uuids": []`, `"start": "2027-01-04T05:00:00Z"`)
	expectMention(t, "calendar --ics", 0, "UID:r7-1799038800@roost\r\n", "STATUS:TENTATIVE")
}

func TestWhy(t *testing.T) {
	newCannedPool(t, &roostv1.ExplainJobResponse{Job: &roostv1.JobRef{Cluster: 12, Proc: new(uint32(0))}, Reason: "No GPU is free."})
	expectMention(t, "why 12 --json", 0, `"id": "12.0"`, `"reason": "No GPU is free."`, `"expected_start": null`, `"guaranteed": false`)
}

func TestEventsInJSONAreOneToALine(t *testing.T) {
	newCannedPool(t, &roostv1.WatchEventsResponse{Events: []*roostv1.Event{{Seq: 1, At: inPool(0), Kind: "k", Reservation: 7, Text: "a\n\u202e"}}})
	expect(t, "events --json", outcome{
		stdout: `{"seq":1,"at":"2027-01-04T00:00:00Z","kind":"k","owner":null,"job":null,"reservation":"r7","text":"a\n\u202e"}` + "\n",
	})
}

func TestRollbackGoesOneVersionBack(t *testing.T) {
	pool := newCannedPool(t,
		&roostv1.ListPoliciesResponse{Versions: []*roostv1.PolicyVersion{{Version: 1}, {Version: 2}}},
		&roostv1.ApplyPolicyResponse{Version: 3, Changed: true, Diff: "-a\n+b\x1b\n"})
	expectMention(t, "policy rollback", 0, "-a\n+b\\x1b\n", "Version 3 is now in force")
	if got := lastRequest[*roostv1.ApplyPolicyRequest](pool).GetRollbackTo(); got != 1 {
		t.Errorf("rolled back to %d", got)
	}
	expectMention(t, "policy show 9", 1, "no version 9")
}
