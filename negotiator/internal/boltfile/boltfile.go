// Package boltfile finds damage in bbolt files before it can do harm. bbolt checks only its two
// meta pages: it hands back a damaged value as it is, and panics, faults or loops on a damaged page.
package boltfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"runtime/debug"
	"time"

	"go.etcd.io/bbolt"
)

// ErrDamaged marks every error that means that stored bytes are wrong.
var ErrDamaged = errors.New("is damaged")

// Damaged returns an error that names a file and what is wrong with it.
func Damaged(path string, cause any) error { return fmt.Errorf("%s %w (%v)", path, ErrDamaged, cause) }

// Options are those with which the files are opened for writing. The free list is rebuilt at each
// start, which spares every commit from writing it.
func Options() *bbolt.Options {
	return &bbolt.Options{Timeout: time.Second, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType}
}

// SumSize is the length of a Sum.
const SumSize = crc32.Size

// Sum is the checksum of some parts, one after the other.
func Sum(parts ...[]byte) (sum [SumSize]byte) {
	var crc uint32
	for _, part := range parts {
		crc = crc32.Update(crc, crc32.MakeTable(crc32.Castagnoli), part)
	}
	binary.BigEndian.PutUint32(sum[:], crc)
	return sum
}

// Seal puts a checksum in front of a value. It covers the key too, since a record under the wrong
// key is as good as lost.
func Seal(key, value []byte) []byte {
	sum := Sum(key, value)
	return append(append(make([]byte, 0, SumSize+len(value)), sum[:]...), value...)
}

// Unseal is the inverse of Seal. The result shares memory with sealed.
func Unseal(key, sealed []byte) ([]byte, error) {
	if len(sealed) < SumSize || [SumSize]byte(sealed) != Sum(key, sealed[SumSize:]) {
		return nil, errors.New("a record has the wrong checksum")
	}
	return sealed[SumSize:], nil
}

// Guard runs f, and turns a panic or a memory fault in it into an error about the file.
func Guard(path string, f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if r := recover(); r != nil {
			err = Damaged(path, r)
		}
	}()
	return f()
}
