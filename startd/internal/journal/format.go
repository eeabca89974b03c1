package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"google.golang.org/protobuf/proto"

	starterv1 "github.com/roost-sched/roost/proto/roost/starter/v1"
)

// The file is the header, then frames: a checksum of the rest of the frame, the length of an Entry,
// and the Entry. Numbers are 32 bits, little-endian.
const (
	magic       = "roost starter journal "
	header      = magic + "1\n"
	framePrefix = 8
)

// ErrDamaged means that the file holds something that no interrupted write explains.
var ErrDamaged = errors.New("is damaged")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func appendFrame(data []byte, e *starterv1.Entry) ([]byte, error) {
	start := len(data)
	data, err := proto.MarshalOptions{}.MarshalAppend(append(data, make([]byte, framePrefix)...), e)
	if err != nil {
		return nil, err
	}
	frame := data[start:]
	binary.LittleEndian.PutUint32(frame[4:], uint32(len(frame)-framePrefix))
	binary.LittleEndian.PutUint32(frame, crc32.Checksum(frame[4:], castagnoli))
	return data, nil
}

// payload returns the content of the frame at the start of data, if that is whole and sound.
func payload(data []byte) ([]byte, bool) {
	if len(data) < framePrefix {
		return nil, false
	}
	end := framePrefix + int(binary.LittleEndian.Uint32(data[4:]))
	if end > len(data) || crc32.Checksum(data[4:end], castagnoli) != binary.LittleEndian.Uint32(data) {
		return nil, false
	}
	return data[framePrefix:end], true
}

// decode tolerates a torn tail: bad bytes that no sound frame follows.
func decode(data []byte) ([]*starterv1.Entry, error) {
	rest, ok := bytes.CutPrefix(data, []byte(header))
	if !ok {
		var format int
		if _, err := fmt.Sscanf(string(data), magic+"%d\n", &format); err == nil && format > 1 {
			return nil, fmt.Errorf("has format %d, which needs a newer Roost", format)
		}
		return nil, fmt.Errorf("%w at its start", ErrDamaged)
	}
	var entries []*starterv1.Entry
	for {
		content, ok := payload(rest)
		e := new(starterv1.Entry)
		if !ok || proto.Unmarshal(content, e) != nil {
			break
		}
		entries, rest = append(entries, e), rest[framePrefix+len(content):]
	}
	for i := range rest {
		if _, ok := payload(rest[i:]); ok {
			return nil, fmt.Errorf("%w at byte %d", ErrDamaged, len(data)-len(rest))
		}
	}
	return entries, nil
}
