// Package boltfile finds damage in bbolt files before it can do harm. bbolt checks only its two
// meta pages: it hands back a damaged value as it is, and panics or faults on a damaged page.
package boltfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"os"
	"runtime/debug"
	"time"

	"go.etcd.io/bbolt"
	"google.golang.org/protobuf/proto"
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

const sumSize = crc32.Size

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

// Seal encodes a message behind a checksum.
func Seal(m proto.Message) ([]byte, error) {
	data, err := proto.MarshalOptions{Deterministic: true}.MarshalAppend(make([]byte, sumSize), m)
	if err != nil {
		return nil, err
	}
	binary.BigEndian.PutUint32(data, checksum(data[sumSize:]))
	return data, nil
}

// Check verifies the checksum of sealed data.
func Check(data []byte) error {
	if len(data) < sumSize || binary.BigEndian.Uint32(data) != checksum(data[sumSize:]) {
		return errors.New("a record has the wrong checksum")
	}
	return nil
}

// Unseal is the inverse of Seal.
func Unseal(data []byte, m proto.Message) error {
	if err := Check(data); err != nil {
		return err
	}
	return proto.Unmarshal(data[sumSize:], m)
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

// Verify reads every record of a file without changing it, and passes each to check.
func Verify(path string, check func(bucket string, key, value []byte) error) error {
	if err := verifyMeta(path); err != nil {
		return err
	}
	return Guard(path, func() error {
		db, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, Timeout: time.Second})
		if err != nil {
			return fmt.Errorf("opening %s: %w", path, err)
		}
		defer db.Close()
		err = db.View(func(tx *bbolt.Tx) error {
			return tx.ForEach(func(name []byte, b *bbolt.Bucket) error {
				bucket := string(name)
				return b.ForEach(func(key, value []byte) error { return check(bucket, key, value) })
			})
		})
		if err != nil {
			return Damaged(path, err)
		}
		return nil
	})
}

// verifyMeta insists on both meta pages. With one bad, bbolt would use the other without a word,
// and so perhaps drop the last commit. A meta record is far smaller than a sector, so a crash
// cannot tear it.
func verifyMeta(path string) error {
	// The layout of a meta page, in bytes.
	const header, pageSizeAt, pagesAt, summed = 16, 8, 40, 56
	file, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return Damaged(path, "it is missing")
	} else if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	var offset int64
	for page := range 2 {
		meta := make([]byte, summed+8)
		if _, err := file.ReadAt(meta, offset+header); err != nil {
			return Damaged(path, "it is cut short")
		}
		sum := fnv.New64a()
		sum.Write(meta[:summed])
		if sum.Sum64() != binary.NativeEndian.Uint64(meta[summed:]) {
			return Damaged(path, fmt.Sprint("page ", page, " has the wrong checksum"))
		}
		offset = int64(binary.NativeEndian.Uint32(meta[pageSizeAt:]))
		if info.Size() < offset*int64(binary.NativeEndian.Uint64(meta[pagesAt:])) {
			return Damaged(path, "it is cut short")
		}
	}
	return nil
}
