package policy

import (
	"cmp"
	"math"
	"time"
)

const (
	// halfLife is how fast past use is forgotten.
	halfLife = 24 * time.Hour
	// lookAhead is how much longer what a user holds now is assumed to be held. It lets a start
	// count against its owner at once, so that users who are level take turns.
	lookAhead = 10 * time.Minute
	// cpusPerGPU is the rate at which the fair share trades one for the other.
	cpusPerGPU = 16
)

// Ledger holds each user's account with the fair share.
type Ledger map[string]Account

// Account is a user's recent use, in CPUs and CPU-seconds.
type Account struct {
	Used float64 // decayed up to At
	At   Instant
	Held int64 // what the user has held since At
	// Runs are the lengths of the user's last two attempts, newest first. They predict the next.
	Runs [2]time.Duration
	// ServedAt is when an aged job of the user last started.
	ServedAt Instant
}

// Hold starts charging user for amount.
func (l Ledger) Hold(user string, at Instant, amount Resources) { l.change(user, at, weight(amount)) }

// Drop stops charging user for amount.
func (l Ledger) Drop(user string, at Instant, amount Resources) { l.change(user, at, -weight(amount)) }

// Ran notes the length of an attempt that ended by itself or at its limit.
func (l Ledger) Ran(user string, length time.Duration) {
	a := l[user]
	a.Runs = [2]time.Duration{length, a.Runs[0]}
	l[user] = a
}

// Served notes that user's aged job started.
func (l Ledger) Served(user string, at Instant) {
	a := l[user]
	a.ServedAt = at
	l[user] = a
}

func (l Ledger) change(user string, at Instant, by int64) {
	a := l[user]
	a.Used, a.At, a.Held = a.used(at), max(at, a.At), a.Held+by
	l[user] = a
}

// lastChange is the time as of which users are ranked. By the clock, two users could change places
// with no event to wake the planner.
func (l Ledger) lastChange() (at Instant) {
	for _, a := range l {
		at = max(at, a.At)
	}
	return at
}

func (a Account) used(now Instant) float64 {
	lifetime := halfLife.Seconds() / math.Ln2
	kept := math.Exp(-max(now.Sub(a.At), 0).Seconds() / lifetime)
	// The conversions forbid fused arithmetic, which would make replicas differ by processor.
	return float64(a.Used*kept) + float64(float64(a.Held)*lifetime*(1-kept))
}

// standing is what the fair queue ranks a user by, lowest first.
func (a Account) standing(now Instant) float64 {
	return a.used(now) + float64(a.Held)*lookAhead.Seconds()
}

// lean is the use that a job with a limit counts as before it has run. It orders the queue and
// promises nothing.
//
// Length alone adds less than one start does, so it only decides between users who are level, and
// one-GPU jobs go by fair share. A wide job adds its predicted use, several times over as it gets
// wider, because the node stands partly idle while room is gathered for it.
func (a Account) lean(need Resources, limit time.Duration) float64 {
	length, drain := limit.Seconds(), 0.0
	// A newcomer has no runs to predict from, and is not held to a limit that may be generous.
	if a.Runs[1] > 0 {
		// The geometric mean, since run times differ by orders of magnitude.
		length = min(length, math.Sqrt(a.Runs[0].Seconds()*a.Runs[1].Seconds()))
		drain = length * (math.Sqrt(float64(width(need))) - 1)
	}
	return float64(weight(need)) * (lookAhead.Seconds()*length/(length+halfLife.Seconds()) + drain)
}

// width counts a job's GPUs, or its CPUs if it has none.
func width(r Resources) int64 { return max(cmp.Or(r.GPUs, r.CPUs), 1) }

func weight(r Resources) int64 { return r.CPUs + cpusPerGPU*r.GPUs }
