// Package session tests sessions, exec and port forwarding on the real binary and real pseudo-terminals.
package session
