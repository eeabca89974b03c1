package joblog

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
)

// maxEventBytes keeps a file that is no log from being read into memory.
const maxEventBytes = 1 << 20

// Event is what a Reader makes of one.
type Event struct {
	// Number is its kind, such as Terminated.
	Number  int
	Cluster uint64
	Proc    uint32
	// Text is all of it but the closing line.
	Text string
}

// Reader reads a log that may still be growing.
type Reader struct {
	in *bufio.Reader
	// pending is the start of an event whose end has not been written.
	pending []byte
}

// NewReader reads from the start of an event.
func NewReader(in io.Reader) *Reader { return &Reader{in: bufio.NewReader(in)} }

// Next returns the next event, or io.EOF if no whole one is there. It may be called again after that.
func (r *Reader) Next() (Event, error) {
	for {
		part, err := r.in.ReadSlice('\n')
		if r.pending = append(r.pending, part...); len(r.pending) > maxEventBytes {
			return Event{}, errors.New("this is not a job event log: an event has no end")
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		} else if err != nil {
			return Event{}, err
		}
		for _, end := range []string{"\n" + terminator, "\n...\r\n"} {
			if n := len(r.pending) - len(end); n >= 0 && string(r.pending[n:]) == end {
				text := string(r.pending[:n+1])
				r.pending = r.pending[:0]
				return parse(strings.TrimLeft(text, "\r\n"))
			}
		}
	}
}

func parse(text string) (Event, error) {
	e := Event{Text: text}
	if _, err := fmt.Sscanf(text, "%d (%d.%d.", &e.Number, &e.Cluster, &e.Proc); err != nil {
		return Event{}, fmt.Errorf("this is not a job event log: an event begins with %.40q", text)
	}
	return e, nil
}
