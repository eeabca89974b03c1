package boltfile

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.etcd.io/bbolt"
)

var sampleBuckets = []string{"empty", "inline", "tree"}

// sample makes a file with an empty bucket, an inline one, and one with a branch and an overflow.
// Small pages keep it short enough to damage every byte in turn.
func sample(t *testing.T) string {
	t.Helper()
	path, options := filepath.Join(t.TempDir(), "sample.db"), Options()
	options.PageSize = 512
	db, err := bbolt.Open(path, 0o600, options)
	if err != nil {
		t.Fatal(err)
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		for n, name := range sampleBuckets {
			b, err := tx.CreateBucket([]byte(name))
			for i := 0; err == nil && i < []int{0, 2, 30}[n]; i++ {
				key, value := fmt.Appendf(nil, "key %02d", i), []byte("value")
				if i == 17 {
					value = bytes.Repeat(value, 150)
				}
				err = b.Put(key, Seal(key, value))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err := errors.Join(err, db.Close()); err != nil {
		t.Fatal(err)
	}
	return path
}

func records(path string) (all []string, err error) {
	err = Verify(path, sampleBuckets, func(bucket string, key, sealed []byte) error {
		value, err := Unseal(key, sealed)
		all = append(all, fmt.Sprintf("%s/%s=%s", bucket, key, value))
		return err
	})
	return all, err
}

// found counts the records that bbolt itself finds by their keys, once it has rebuilt its free list.
func found(t *testing.T, path string) (count int) {
	t.Helper()
	db, err := bbolt.Open(path, 0o600, Options())
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	err = db.View(func(tx *bbolt.Tx) error {
		return tx.ForEach(func(_ []byte, b *bbolt.Bucket) error {
			return b.ForEach(func(key, value []byte) error {
				if bytes.Equal(b.Get(key), value) {
					count++
				}
				return nil
			})
		})
	})
	if err != nil {
		t.Fatal(err)
	}
	return count
}

func TestEveryFlippedByteIsFoundOrHarmless(t *testing.T) {
	path := sample(t)
	want, err := records(path)
	if err != nil || len(want) != 32 {
		t.Fatalf("the sound file has %d records: %v", len(want), err)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	set := func(at int, b byte) {
		if _, err := file.WriteAt([]byte{b}, int64(at)); err != nil {
			t.Fatal(err)
		}
	}
	for at, b := range bytes.TrimRight(data, "\x00") {
		set(at, b^(1<<(at%3)))
		got, err := records(path)
		if err == nil && (!slices.Equal(got, want) || found(t, path) != len(want)) {
			t.Errorf("a flip at byte %d changes the records unnoticed", at)
		} else if err != nil && !errors.Is(err, ErrDamaged) {
			t.Errorf("a flip at byte %d gives %v", at, err)
		}
		set(at, b)
	}
}

func TestAFileThatIsShortOrMissingIsDamaged(t *testing.T) {
	path := sample(t)
	for _, size := range []int64{2048, 600, 20, 0} {
		if err := os.Truncate(path, size); err != nil {
			t.Fatal(err)
		}
		if _, err := records(path); !errors.Is(err, ErrDamaged) {
			t.Errorf("cut to %d bytes: %v", size, err)
		}
	}
	if _, err := records(path + ".gone"); !errors.Is(err, ErrDamaged) {
		t.Errorf("missing: %v", err)
	}
}
