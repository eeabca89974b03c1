// Package interop runs other people's programs, unmodified and on loopback, against the real binary:
// workflow tools, HTCondor's own programs, and grid clients.
//
// Its tests have the build tag interop. `make interop` installs the programs and runs them all. A
// program that is missing fails its test, so choose among the tests with -run.
package interop
