package decide

import (
	"bytes"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/roost-sched/roost/internal/pki"
	"github.com/roost-sched/roost/internal/units"
	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// trust returns the entry's changes of who may take part, to be added to.
func (d *Decision) trust() *logv1.Trust {
	if d.entry.Trust == nil {
		d.entry.Trust = &logv1.Trust{}
	}
	return d.entry.Trust
}

// Found gives a new pool its CA and its first member.
func (d *Decision) Found(authority *logv1.Authority, id, name string) {
	d.trust().Authority = authority
	d.putMember(&logv1.Member{Id: id, Name: name, Role: roostv1.Role_ROLE_NEGOTIATOR, JoinedAt: int64(d.now)})
}

func (d *Decision) putMember(m *logv1.Member) { d.trust().Members = append(d.trust().Members, m) }

// RequireAdmin refuses a caller who is not an admin. what completes "only admins ...".
func (d *Decision) RequireAdmin(caller *roostv1.Caller, what string) error {
	if !Admin(d.s, caller) {
		return status.Error(codes.PermissionDenied, "permission denied: only admins "+what)
	}
	return nil
}

// RequireOperator guards what would give root on the pool's machines, which being named in the policy must not.
func RequireOperator(caller *roostv1.Caller, what string) error {
	if !caller.Operator {
		return status.Error(codes.PermissionDenied, "permission denied: only root or the daemon's own user may "+what)
	}
	return nil
}

// Invite records an invitation by its secret's digest.
func (d *Decision) Invite(caller *roostv1.Caller, role roostv1.Role, digest []byte, lifetime time.Duration, uses uint32) error {
	// A node reads the commands, environments and output of the jobs that it is given, as admins may anyway.
	err := d.RequireAdmin(caller, "invite")
	if err == nil && role != roostv1.Role_ROLE_STARTD {
		err = RequireOperator(caller, "invite a "+pki.RoleName(role))
	}
	if err != nil {
		return err
	}
	expires := int64(d.now.Add(lifetime))
	d.trust().Invitations = []*logv1.Invitation{{Digest: digest, Role: role, Expires: expires, UsesLeft: uses, IssuedBy: caller.Name}}
	d.audit(caller, "invite a %s until %s", pki.RoleName(role), d.fullTime(d.now.Add(lifetime)))
	return nil
}

// Join admits a member, and returns it. The same name with the same key is the same member again.
func (d *Decision) Join(secretDigest []byte, id, name string, keyDigest []byte) (*logv1.Member, error) {
	taken := d.s.Member(name)
	if taken != nil && bytes.Equal(taken.KeyDigest, keyDigest) {
		return taken, nil
	}
	invitation := d.s.Invitation(secretDigest)
	switch {
	case invitation == nil || invitation.Expires <= int64(d.now):
		return nil, status.Error(codes.PermissionDenied, "the invitation has expired or is used up: ask for another with `roost invite`")
	case taken != nil:
		return nil, refuse("the pool already has a member named %s: choose another with --name, or remove that one first", name)
	case len(d.s.AttemptsOn(name)) > 0:
		return nil, refuse("the node that was named %s may still be running jobs: wait until its lease has run out, or choose another --name", name)
	}
	if invitation.UsesLeft > 0 {
		used := proto.CloneOf(invitation)
		if used.UsesLeft--; used.UsesLeft == 0 {
			used.Expires = int64(d.now)
		}
		d.trust().Invitations = []*logv1.Invitation{used}
	}
	m := &logv1.Member{Id: id, Name: name, Role: invitation.Role, KeyDigest: keyDigest, JoinedAt: int64(d.now)}
	d.putMember(m)
	d.audit(&roostv1.Caller{Name: invitation.IssuedBy, Schedd: "an invitation"}, "let %s join as a %s", name, pki.RoleName(m.Role))
	return m, nil
}

// SetAddress records where a member listens.
func (d *Decision) SetAddress(name, address string) {
	if m := d.s.Member(name); m != nil && m.Address != address {
		m = proto.CloneOf(m)
		m.Address = address
		d.putMember(m)
	}
}

// RemoveMember revokes a member and takes its node out of the pool.
func (d *Decision) RemoveMember(caller *roostv1.Caller, req *roostv1.RemoveMemberRequest) error {
	if err := d.RequireAdmin(caller, "remove members"); err != nil {
		return err
	}
	m := d.s.Member(req.Name)
	if m == nil {
		return status.Errorf(codes.NotFound, "the pool has no member named %q", req.Name)
	}
	if running := len(d.s.AttemptsOn(m.Name)); running > 0 {
		jobs := units.Count(running, "job")
		if !req.Force {
			return refuse("%s has %s: wait for that with `roost node drain %[1]s --wait`, or use --force", m.Name, jobs)
		}
		d.warn("%s on %s will be requeued once its lease has run out", jobs, m.Name)
	}
	d.expel(m)
	d.audit(caller, "remove the %s %s", pki.RoleName(m.Role), m.Name)
	d.answer(caller, req.IdempotencyKey, 0, 1)
	return nil
}

func (d *Decision) expel(m *logv1.Member) {
	m = proto.CloneOf(m)
	m.Removed = true
	d.putMember(m)
	if d.s.Node(m.Name) != nil {
		n := d.changeNode(m.Name)
		n.Removed, n.Drained, n.Streaks = true, "", nil
	}
}

// audit notes what a caller did, if the decision changes anything.
func (d *Decision) audit(caller *roostv1.Caller, format string, args ...any) {
	via := caller.Schedd
	if caller.Token != "" {
		via = "token " + caller.Token
	}
	d.audited = append(d.audited, &roostv1.AuditRecord{At: d.stamp(0), User: caller.Name, Via: via, Action: fmt.Sprintf(format, args...)})
}

// Audit records something that changes no other state.
func (d *Decision) Audit(caller *roostv1.Caller, action string) {
	d.trust()
	d.audit(caller, "%s", action)
}

// HandOver records that a leader is asked to step down. Its receipt holds the term in which it was asked.
func (d *Decision) HandOver(caller *roostv1.Caller, key, leader string, term uint64) error {
	d.Audit(caller, "have "+leader+" hand over the leadership")
	d.answer(caller, key, term, 0)
	return d.RequireAdmin(caller, "hand over the leadership")
}
