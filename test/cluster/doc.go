// Package cluster tests pools of several machines, each a real daemon at a loopback address of its
// own. Each test tells one story; the package chaos mixes faults at random.
package cluster
