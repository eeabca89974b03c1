// Package fakeclock lets a test set the wall clock of a real Roost process, and of no other. It does
// anything only in a build with -tags fakeclock -ldflags=-checklinkname=0.
//
// Go reads the time through the vDSO, where LD_PRELOAD does not reach, and a time namespace moves every
// clock but the wall clock. So this replaces the runtime's pointer to the vDSO's clock_gettime.
package fakeclock

// Variable names a file of 8 bytes: the seconds, as a native int64, that are added to the wall clock.
// Writing it in place steps the clock at once.
const Variable = "ROOST_FAKE_CLOCK"
