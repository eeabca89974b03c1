//go:build !linux

package main

// runChild has nothing to do where no startd runs.
func runChild() {}
