// Package storage tests the real binary on stored state of every format, on damaged state and on a full disk.
package storage
