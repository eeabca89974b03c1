//go:build nofence

package negotiator

// fencing is off in this build, which lets attempts overlap. It exists to show that test/chaos notices.
const fencing = false
