package main

import (
	"testing"
	"time"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func TestWrongUsageOfAdminCommands(t *testing.T) {
	workspace(t)
	for line, want := range map[string]string{
		"invite":                        "needs --role",
		"invite --role worker":          "negotiator, schedd or startd",
		"invite --role startd --uses 0": "--uses",
		"negotiator remove":             "needs a name",
		"node drain":                    "needs a node's name",
		"node cordon node1":             "roost node drain",
		"token issue --for 30":          "ambiguous",
		"login":                         "needs a token",
	} {
		expectMention(t, line, exitUsage, want)
	}
}

func TestInvite(t *testing.T) {
	pool := newCannedPool(t, &roostv1.InviteResponse{Invitation: "roost-invitation-x", Expires: inPool(time.Hour)})
	expect(t, "invite --role startd --quiet", outcome{stdout: "roost-invitation-x\n"})
	expectMention(t, "invite --role startd --json", 0, `"invitation": "roost-invitation-x"`, `"role": "startd"`, `"uses": null`)
	expectMention(t, "invite --role negotiator --uses 2 --for 10m", 0, "2 negotiators until Mon 2027-01-04 10:00 JST", "roost join roost-invitation-x --listen")
	if req := lastRequest[*roostv1.InviteRequest](pool); req.Role != roostv1.Role_ROLE_NEGOTIATOR || req.Uses != 2 || req.Lifetime.AsDuration() != 10*time.Minute {
		t.Errorf("got %v", req)
	}
}

func TestMembers(t *testing.T) {
	const negotiator = roostv1.Role_ROLE_NEGOTIATOR
	pool := newCannedPool(t, &roostv1.HandOverResponse{Leader: "node2"}, &roostv1.RemoveMemberResponse{Warnings: []string{"two are left"}},
		&roostv1.ListMembersResponse{Members: []*roostv1.Member{
			{Name: "node1", Role: negotiator, Voter: true, Leader: true},
			{Name: "node2", Role: negotiator, Voter: true},
			{Name: "node3", Role: negotiator, Voter: true, Unreachable: true},
			{Name: "front", Role: roostv1.Role_ROLE_SCHEDD},
			{Name: "node4", Role: roostv1.Role_ROLE_STARTD},
		}})
	expectMention(t, "negotiator list", 0, "leader", "unreachable", "front", "2 of 3 voting negotiators up. The pool needs 2, so it can lose 0.")
	expectMention(t, "negotiator list --json", 0, `"state": "follower"`, `"role": "schedd"`, `"address": null`)
	expectMention(t, "__complete negotiator handover n", 0, "node2\tnegotiator\n:")
	expectMention(t, "negotiator handover --json", 0, `"leader": "node2"`)
	expectMention(t, "node remove node1", 1, "`roost negotiator remove node1`")
	expectMention(t, "negotiator remove node4", 1, "`roost node remove node4`")
	if req := lastRequest[*roostv1.RemoveMemberRequest](pool); req != nil {
		t.Errorf("a refusal sent %v", req)
	}
	expectMention(t, "negotiator remove node3 --force", 0, "Removed node3", "warning: two are left")
	if req := lastRequest[*roostv1.RemoveMemberRequest](pool); req.GetName() != "node3" || !req.GetForce() {
		t.Errorf("got %v", req)
	}
}

func TestNodes(t *testing.T) {
	running := func(cluster uint64, node string) *roostv1.Job {
		return &roostv1.Job{Cluster: cluster, Owner: "user2", State: roostv1.JobState_JOB_STATE_RUNNING, Placements: []*roostv1.Placement{{Node: node}}}
	}
	pool := newCannedPool(t, &roostv1.DrainNodeResponse{Running: 1},
		&roostv1.ListJobsResponse{Jobs: []*roostv1.Job{running(7, "node1"), running(8, "node2")}},
		&roostv1.GetStatusResponse{Nodes: []*roostv1.Node{
			{Machine: &roostv1.Machine{Name: "node1"}, State: roostv1.NodeState_NODE_STATE_DRAINING, Reason: "fan\x1b"},
			{Machine: &roostv1.Machine{Name: "node2"}, State: roostv1.NodeState_NODE_STATE_DRAINED},
			{Machine: &roostv1.Machine{Name: "node3"}, State: roostv1.NodeState_NODE_STATE_LOST},
		}})
	for _, line := range []string{"status", "node list"} {
		expectMention(t, line, 0, `node1 is draining: fan\x1b`)
		expectMention(t, line+" --json", 0, `"state": "drained"`, `"reason": "fan\u001b"`, `"reason": null`)
	}
	expectMention(t, "node show node1", 0, "Node node1: draining", "7.0", "user2")
	expectMention(t, "node show node1 --json", 0, "\"jobs\": [\n    \"7.0\"\n  ]")
	expectMention(t, "node show nod1", 1, "did you mean node1?")
	expectMention(t, "node drain node1 --reason fan", 0, "1 job still running")
	if req := lastRequest[*roostv1.DrainNodeRequest](pool); req.Name != "node1" || req.Reason != "fan" || req.Resume {
		t.Errorf("got %v", req)
	}
	expectMention(t, "node drain node2 --wait", 0, "Waiting for 1 job", "node2 is drained")
	expectMention(t, "node drain node3 --wait", 1, "it is lost")
	expectMention(t, "node resume node2 --json", 0, `"name": "node2"`)
	if req := lastRequest[*roostv1.DrainNodeRequest](pool); req.Name != "node2" || !req.Resume {
		t.Errorf("got %v", req)
	}
}

func TestTokensAndAudit(t *testing.T) {
	token := &roostv1.Token{Id: "t1", User: "ci", Label: "a\nb", Expires: inPool(time.Hour)}
	pool := newCannedPool(t, &roostv1.IssueTokenResponse{Token: token, Text: "roost-token-x"},
		&roostv1.ListTokensResponse{Tokens: []*roostv1.Token{token}}, &roostv1.RevokeTokenResponse{},
		&roostv1.ListAuditResponse{Records: []*roostv1.AuditRecord{{At: inPool(0), User: "root", Action: "drained\x1b"}}})
	expectMention(t, "token issue --json", 0, `"id": "t1"`, `"token": "roost-token-x"`)
	expect(t, "token issue --user ci --for 2d --label x --quiet", outcome{stdout: "roost-token-x\n"})
	if req := lastRequest[*roostv1.IssueTokenRequest](pool); req.User != "ci" || req.Label != "x" || req.Lifetime.AsDuration() != 48*time.Hour {
		t.Errorf("got %v", req)
	}
	expectMention(t, "token list", 0, `a\nb`, "10:00 JST")
	expectMention(t, "token revoke t1", 0, "Revoked token t1")
	expectMention(t, "audit", 0, `drained\x1b`)
	expectMention(t, "audit --last 5 --json", 0, `"at": "2027-01-04T00:00:00Z"`, `"via": null`)
	if id, last := lastRequest[*roostv1.RevokeTokenRequest](pool).Id, lastRequest[*roostv1.ListAuditRequest](pool).Last; id != "t1" || last != 5 {
		t.Errorf("revoked %q, and asked for %d records", id, last)
	}
}
