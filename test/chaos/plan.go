package main

import (
	"math/rand/v2"
	"time"
)

type action string

const (
	kill        action = "kill -9"
	freeze      action = "SIGSTOP"
	isolate     action = "cut off"
	cutPair     action = "cut from one negotiator"
	cutOneWay   action = "cut one way"
	fillDisk    action = "full disk"
	slowDisk    action = "slow syncs"
	starve      action = "full disk under a burst"
	leaveBehind action = "left behind a snapshot"
	handOver    action = "handover"
	replace     action = "removed and joined afresh"
)

var actions = []action{kill, freeze, isolate, cutPair, cutOneWay, fillDisk, starve, slowDisk, leaveBehind, handOver, replace}

type target string

const (
	leader   target = "leader"
	follower target = "follower"
	startd   target = "startd"
	starter  target = "starter"
)

var targets = []target{leader, follower, startd, starter}

type kind struct {
	action action
	target target
}

// fault is planned from the seed alone. Which host it strikes also depends on who leads, and on
// which hosts other faults have.
type fault struct {
	kind
	// after is the pause before it, and length how long it lasts.
	after, length time.Duration
	// pick chooses among hosts, and variant among directions and peers.
	pick, variant int
}

var (
	negotiatorKinds = []kind{
		{kill, leader}, {freeze, leader}, {isolate, leader}, {cutPair, leader}, {cutOneWay, leader}, {fillDisk, leader}, {slowDisk, leader},
		{kill, follower}, {freeze, follower}, {isolate, follower}, {cutOneWay, follower}, {fillDisk, follower}, {slowDisk, follower},
		{handOver, leader},
	}
	// silencers keep a node from renewing its lease.
	silencers = []kind{{isolate, startd}, {cutOneWay, startd}, {kill, startd}, {freeze, startd}, {freeze, starter}}
	nodeKinds = append([]kind{{kill, starter}, {cutPair, startd}, {fillDisk, startd}, {slowDisk, starter}}, silencers...)
)

// Faults come in rounds. A failover makes the leader count a node's silence afresh, so the second
// half of a round spares the leader, and begins with a silence that outlasts the wait for a requeue.
const (
	round    = 40
	calmFrom = 22
)

func plan(seed uint64, count int) []fault {
	random := rand.New(rand.NewPCG(seed, 0))
	between := func(least, most time.Duration) time.Duration {
		return least + time.Duration(random.Int64N(int64(most-least)))
	}
	// Kinds are dealt like cards, so that even a short run has each.
	deal := func(kinds []kind) func() kind {
		var order []int
		return func() (k kind) {
			if len(order) == 0 {
				order = random.Perm(len(kinds))
			}
			k, order = kinds[order[0]], order[1:]
			return k
		}
	}
	onNegotiator, onNode, silencer := deal(negotiatorKinds), deal(nodeKinds), deal(silencers)
	faults := make([]fault, count)
	for i := range faults {
		f := fault{
			after: between(50*time.Millisecond, 850*time.Millisecond), length: between(100*time.Millisecond, 1200*time.Millisecond),
			pick: random.IntN(1 << 20), variant: random.IntN(1 << 20),
		}
		if random.IntN(10) == 0 {
			f.length = between(lease-time.Second, lease+grace+time.Second)
		}
		switch place := i % round; {
		case i%(2*round) == round-1:
			f.kind = kind{leaveBehind, follower}
		case i%(4*round) == 2*round-1:
			f.kind = kind{starve, follower}
		case place == 5:
			f.kind = kind{replace, follower}
		case place == calmFrom+2:
			f.kind = kind{replace, startd}
		case place == calmFrom || place == calmFrom-4:
			f.kind, f.length = silencer(), lease+grace+margin+between(time.Second, 3*time.Second)
		case place < calmFrom && place%3 != 2:
			f.kind = onNegotiator()
		default:
			f.kind = onNode()
		}
		faults[i] = f
	}
	return faults
}

// cuts isolates each startd in turn: long enough to be lost, and for its jobs to be stopped.
func cuts() (faults []fault) {
	for i := range startds {
		faults = append(faults, fault{kind: kind{isolate, startd}, after: lease, length: lease, pick: i})
	}
	return faults
}
