package terminal

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/roost-sched/roost/internal/limits"
	"github.com/roost-sched/roost/internal/screen"
)

const (
	// kept is how far a reader may fall behind before it skips ahead. Up to twice this is held.
	kept = 1 << 20
	// replayed is how much a reader is shown when it joins or skips ahead.
	replayed = 128 << 10
)

// backlog is a terminal's recent output. Each reader keeps its own offset into it.
type backlog struct {
	mu    sync.Mutex
	data  []byte
	start uint64 // the offset of data[0]
	// before is the terminal's state at start, and after its state at the end.
	before, after screen.Modes
	ended         bool
	grown         chan struct{} // closed at the next change; nil while nobody waits
}

func (b *backlog) add(p []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ended || len(p) == 0 {
		return
	}
	if drop := len(b.data) - kept; len(b.data)+len(p) > 2*kept && drop > 0 {
		b.before.Follow(b.data[:drop])
		b.data, b.start = b.data[:copy(b.data, b.data[drop:])], b.start+uint64(drop)
	}
	b.data = append(b.data, p...)
	b.after.Follow(p)
	b.wake()
}

func (b *backlog) end() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ended = true
	b.wake()
}

func (b *backlog) wake() {
	if b.grown != nil {
		close(b.grown)
		b.grown = nil
	}
}

func (b *backlog) fullScreen() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.after.FullScreen()
}

// Tell shows a line of Roost's among the output. The program does not see it.
func (b *backlog) Tell(text string) { b.add(notice(text)) }

func notice(text string) []byte {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
	return []byte("\r\n\x1b[7m[roost] " + text + "\x1b[27m\r\n")
}

// Replay returns the recent screen for a reader who joins, and the offset at which to go on.
func (b *backlog) Replay() (output []byte, offset uint64) {
	b.mu.Lock()
	from := max(len(b.data)-replayed, 0)
	modes, cut := b.before, b.start+uint64(from) > 0
	modes.Follow(b.data[:from])
	output, offset = slices.Clone(b.data[from:]), b.start+uint64(len(b.data))
	b.mu.Unlock()
	return screen.Replay(modes, output, cut), offset
}

// Next waits for output at an offset, and returns it with the offset after it. skipped says that the
// offset was no longer kept, so this is a replay. The error is io.EOF once all has been read.
func (b *backlog) Next(ctx context.Context, offset uint64) (output []byte, next uint64, skipped bool, err error) {
	for {
		b.mu.Lock()
		end, ended := b.start+uint64(len(b.data)), b.ended
		if skipped = offset < b.start || offset > end; !skipped {
			output = slices.Clone(b.data[offset-b.start : min(end, offset+limits.ChunkBytes)-b.start])
		}
		if b.grown == nil {
			b.grown = make(chan struct{})
		}
		grown := b.grown
		b.mu.Unlock()
		switch {
		case skipped:
			output, next = b.Replay()
			return append(notice("some output is skipped, because it came faster than it was read"), output...), next, true, nil
		case len(output) > 0:
			return output, offset + uint64(len(output)), false, nil
		case ended:
			return nil, offset, false, io.EOF
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return nil, offset, false, ctx.Err()
		}
	}
}
