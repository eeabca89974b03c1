//go:build !nofence

package negotiator

// fencing makes the leader wait out a silent node's lease before it requeues the node's jobs.
const fencing = true
