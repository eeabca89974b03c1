// Package e2e tests the real binary on the wall clock, a file for each feature. The jobs record
// what they saw, and the tests read that. Tests of several users skip unless run by root.
//
// ROOST_TEST_BINARY names a binary to test in place of one built from this tree.
package e2e
