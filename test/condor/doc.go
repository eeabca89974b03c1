// Package condor tests the condor_* commands on the real binary, through its links. The output that
// it expects has the layout of HTCondor 23.9.6's, which it does not need.
package condor
