//go:build !amd64 || race

package spawn

import "syscall"

func (p *plan) clone() (uintptr, syscall.Errno) { return p.fork() }
