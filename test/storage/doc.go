// Package storage tests the real binary on damaged state and on a full disk.
package storage
