package decide

import (
	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// Epoch makes a state that may be out of date safe to go on from, with one negotiator. Any of its
// jobs may have run since, so all are held; any credential may have been revoked since, so those
// that are easily replaced go. how completes "the pool was ...".
func (d *Decision) Epoch(operator *roostv1.Caller, id, how string) {
	for _, sub := range d.s.Submissions() {
		for _, b := range sub.Blocks {
			next := d.change(b)
			park(next, held, "held because the pool was "+how+", and it may have run since; an admin can release it")
			next.AdminHold, next.Unfenced, next.ReleaseDue = true, true, false
		}
	}
	for _, n := range d.s.World().Nodes {
		if d.s.Node(n.Name).Removed && len(n.Attempts) == 0 {
			d.Lease(n.Name, 0) // it had left, so nothing is to wait for it
		}
	}
	for _, m := range d.s.Members() {
		if m.Role == roostv1.Role_ROLE_NEGOTIATOR || m.Name == operator.Schedd {
			d.expel(m)
		}
	}
	d.putMember(&logv1.Member{Id: id, Name: operator.Schedd, Role: roostv1.Role_ROLE_NEGOTIATOR, JoinedAt: int64(d.now)})
	d.audit(operator, "begin a new epoch: the pool was %s", how)
}

// Fenced notes that no attempt of an earlier epoch can still be running, and lets the jobs go that
// were released meanwhile.
func (d *Decision) Fenced() {
	for _, sub := range d.s.Submissions() {
		for _, b := range sub.Blocks {
			if !b.Status.Unfenced {
				continue
			}
			next := d.change(b)
			if next.ReleaseDue {
				park(next, idle, "")
			}
			next.Unfenced, next.ReleaseDue = false, false
		}
	}
}
