package boltfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"slices"
)

// Version 2 of bbolt's format. Its own Check is of no use here: it follows damaged pointers through
// mapped memory, in a goroutine whose fault would end the process.
const (
	// A page opens with its id (8 bytes), kind (2), count of elements (2) and count of further pages (4).
	pageHeader, kindAt, countAt, overflowAt = 16, 8, 10, 12
	branchPage, leafPage                    = 1, 2
	// The elements follow, then their keys and values with no gaps. A branch's element is an offset (4),
	// a key size (4) and a page id (8). A leaf's is flags, an offset, a key size and a value size (4 each).
	elementSize = 16
	bucketFlag  = 1
	// A bucket's value is its root's page id (8) and a sequence (8). If the id is 0, the root follows.
	bucketHeader = 16
	// Offsets in the record of a meta page.
	pageSizeAt, rootAt, pagesAt, transactionAt, metaSumAt = 8, 16, 40, 48, 56
)

var native = binary.NativeEndian

// Verify checks the structure of a file that must have just these buckets, given in order, and
// passes each record to check. It writes nothing.
func Verify(path string, buckets []string, check func(bucket string, key, value []byte) error) error {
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
	f := &pages{file: file}
	var found []string
	root, err := f.readMeta(uint64(info.Size()))
	if err == nil {
		top := &tree{pages: f, flags: bucketFlag, visit: func(key, value []byte) error {
			name := string(key)
			found = append(found, name)
			return f.bucket(value, func(key, value []byte) error { return check(name, key, value) })
		}}
		_, err = top.walk(root)
	}
	if err == nil && !slices.Equal(found, buckets) {
		err = fmt.Errorf("it has the buckets %.40q", found)
	}
	if err != nil {
		return Damaged(path, err)
	}
	return nil
}

type pages struct {
	file *os.File
	size uint64
	used []bool // by id, up to the highest that the file has ever used
}

// readMeta insists on both meta pages, and returns the newer's root. With one bad, bbolt would use
// the other without a word, and so perhaps drop the last commit. A meta record is far smaller than
// a sector, so a crash cannot tear it.
func (f *pages) readMeta(fileSize uint64) (root uint64, err error) {
	var newest uint64
	for id := range uint64(2) {
		meta := make([]byte, metaSumAt+8)
		if _, err := f.file.ReadAt(meta, int64(id*f.size+pageHeader)); err != nil {
			return 0, errors.New("it is cut short")
		}
		sum := fnv.New64a()
		sum.Write(meta[:metaSumAt])
		if sum.Sum64() != native.Uint64(meta[metaSumAt:]) {
			return 0, fmt.Errorf("page %d has the wrong checksum", id)
		}
		f.size = uint64(native.Uint32(meta[pageSizeAt:]))
		count := native.Uint64(meta[pagesAt:])
		if fileSize < f.size*count {
			return 0, errors.New("it is cut short")
		}
		if transaction := native.Uint64(meta[transactionAt:]); transaction >= newest {
			newest, root, f.used = transaction, native.Uint64(meta[rootAt:]), make([]bool, count)
		}
	}
	return root, nil
}

// read returns a page with those that it overflows into. None may be read twice.
func (f *pages) read(id uint64) ([]byte, error) {
	if id < 2 || id >= uint64(len(f.used)) {
		return nil, fmt.Errorf("there is no page %d", id)
	}
	page := make([]byte, f.size)
	if _, err := f.file.ReadAt(page, int64(id*f.size)); err != nil {
		return nil, err
	}
	end := id + 1 + uint64(native.Uint32(page[overflowAt:]))
	if native.Uint64(page) != id || end > uint64(len(f.used)) || slices.Contains(f.used[id:end], true) ||
		native.Uint16(page[countAt:]) == 0 {
		return nil, fmt.Errorf("page %d has a wrong header", id)
	}
	for i := id; i < end; i++ {
		f.used[i] = true
	}
	if end == id+1 {
		return page, nil
	}
	page = make([]byte, (end-id)*f.size)
	_, err := f.file.ReadAt(page, int64(id*f.size))
	return page, err
}

func (f *pages) bucket(value []byte, visit func(key, value []byte) error) error {
	t := &tree{pages: f, visit: visit}
	if len(value) == bucketHeader {
		_, err := t.walk(native.Uint64(value))
		return err
	}
	if len(value) >= bucketHeader+pageHeader && native.Uint64(value) == 0 {
		page := value[bucketHeader:]
		if all, size := elements(page); size == len(page) && native.Uint16(page[kindAt:]) == leafPage {
			return t.leaf(all)
		}
	}
	return errors.New("a bucket is malformed")
}

// tree walks one B-tree in the order of its keys.
type tree struct {
	*pages
	flags uint32 // that every record has
	visit func(key, value []byte) error
	last  []byte
}

// walk returns the first key below a page.
func (t *tree) walk(id uint64) ([]byte, error) {
	page, err := t.read(id)
	if err != nil {
		return nil, err
	}
	all, size := elements(page)
	if size == 0 {
		return nil, fmt.Errorf("page %d is malformed", id)
	}
	if native.Uint16(page[kindAt:]) == leafPage {
		return all[0].key, t.leaf(all)
	}
	for _, e := range all {
		first, err := t.walk(e.child)
		if err != nil {
			return nil, err
		}
		if !bytes.Equal(first, e.key) {
			return nil, fmt.Errorf("page %d has a wrong key", id)
		}
	}
	return all[0].key, nil
}

func (t *tree) leaf(all []element) error {
	for _, e := range all {
		if e.flags != t.flags || bytes.Compare(e.key, t.last) <= 0 {
			return errors.New("a record is out of place")
		}
		t.last = e.key
		if err := t.visit(e.key, e.value); err != nil {
			return err
		}
	}
	return nil
}

type element struct {
	key, value []byte
	flags      uint32
	child      uint64
}

// elements returns those of a page and the bytes that they reach to, or 0 if it is malformed.
// Insisting that there are no gaps is what catches a wrong count, which would hide records.
func elements(page []byte) (all []element, size int) {
	kind, count := native.Uint16(page[kindAt:]), int(native.Uint16(page[countAt:]))
	next := uint64(pageHeader + count*elementSize)
	if kind != branchPage && kind != leafPage || next > uint64(len(page)) {
		return nil, 0
	}
	all = make([]element, count)
	for i := range all {
		at := pageHeader + i*elementSize
		field := func(n int) uint64 { return uint64(native.Uint32(page[at+4*n:])) }
		var offset, keySize, valueSize uint64
		if kind == branchPage {
			offset, keySize, all[i].child = field(0), field(1), native.Uint64(page[at+8:])
		} else {
			all[i].flags, offset, keySize, valueSize = uint32(field(0)), field(1), field(2), field(3)
		}
		if uint64(at)+offset != next || next+keySize+valueSize > uint64(len(page)) {
			return nil, 0
		}
		all[i].key, all[i].value = page[next:][:keySize], page[next+keySize:][:valueSize]
		next += keySize + valueSize
	}
	return all, int(next)
}
