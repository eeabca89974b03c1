package starter

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/roost-sched/roost/internal/limits"
	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
	"github.com/roost-sched/roost/startd/internal/terminal"
)

const (
	// orderWait is how long a channel waits for the Start that it may have overtaken.
	orderWait = 2 * time.Second
	// eofEvery paces the end-of-file character. It is repeated because one that is typed while a
	// shell changes the terminal's mode is lost.
	eofEvery = 200 * time.Millisecond
	// probeEvery paces the messages that find out whether the user of a stuck channel has gone.
	probeEvery = 500 * time.Millisecond
)

var errEnded = errors.New("the job has ended")

// channel is one user's connection to an attempt. It runs off the loop, on goroutines of its own.
type channel struct {
	order *nodev1.OpenChannel
	// ctx ends when the user has gone.
	ctx    context.Context
	hangUp context.CancelFunc
	in     *bufio.Reader

	mu  sync.Mutex
	out io.Writer
}

func (s *starter) serveChannel(conn net.Conn) {
	defer conn.Close()
	c := &channel{order: new(nodev1.OpenChannel), in: bufio.NewReader(conn), out: conn}
	c.ctx, c.hangUp = context.WithCancel(context.Background())
	defer c.hangUp()
	if framing.UnmarshalFrom(c.in, c.order) != nil {
		return
	}
	a, session, err := s.join(c)
	if a != nil {
		defer s.post(func() {
			a.presence.channels--
			s.watchAbsence(a)
		})
	}
	last := &roostv1.OpenChannelResponse{Done: true}
	switch target := c.order.GetTarget(); {
	case target.GetAttach() != nil && session != nil:
		err = c.attach(a, session, target.GetAttach())
	case target.GetAttach() != nil && errors.Is(err, errEnded):
		err = nil
	case err != nil:
	case target.GetExec() != nil:
		last.ExitCode, err = s.exec(c, a, target.GetExec())
	case target.GetPort() != 0:
		err = c.forward(a, int(target.GetPort()))
	default:
		err = errors.New("the job has no terminal")
	}
	if err == nil {
		_ = c.send(last)
	} else if c.ctx.Err() == nil {
		_ = c.write(&nodev1.ChannelRequest{Message: &nodev1.ChannelRequest_Error{Error: err.Error()}})
	}
}

// join waits for the attempt's program to begin, and counts the channel in. For an attempt that has
// ended it returns errEnded, with the terminal if that is still kept.
func (s *starter) join(c *channel) (a *attempt, session *terminal.Terminal, err error) {
	id := c.order.GetStart().GetAttempt().GetId()
	joined := make(chan struct{})
	deadline := time.Now().Add(orderWait)
	var try func()
	try = func() {
		live := s.live[id]
		switch {
		case live == nil && id > s.lastAttempt && time.Now().Before(deadline):
			s.after(time.Millisecond, try)
			return
		case live == nil || live.concluded:
			session, err = s.ended[id], errEnded
		case live.present().channels+len(live.presence.waiting) >= limits.ChannelsPerJob:
			err = fmt.Errorf("the job already has %d attachments, commands and forwarded connections, which is the limit", limits.ChannelsPerJob)
		case !live.begun:
			live.presence.waiting = append(live.presence.waiting, try)
			return
		default:
			a, session = live, live.session()
			a.presence.channels++
			s.watchAbsence(a)
		}
		close(joined)
	}
	s.post(try)
	<-joined
	return a, session, err
}

func (c *channel) send(m *roostv1.OpenChannelResponse) error {
	return c.write(&nodev1.ChannelRequest{Message: &nodev1.ChannelRequest_Output{Output: m}})
}

func (c *channel) write(m *nodev1.ChannelRequest) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := protodelim.MarshalTo(c.out, m)
	if err != nil {
		c.hangUp()
	}
	return err
}

// open tells the user that the channel is open, and passes their messages to handle until they go.
func (c *channel) open(handle func(*roostv1.OpenChannelRequest)) error {
	go func() {
		defer c.hangUp()
		for {
			m := new(roostv1.OpenChannelRequest)
			if framing.UnmarshalFrom(c.in, m) != nil {
				return
			}
			c.probing(func() { handle(m) })
		}
	}()
	return c.send(&roostv1.OpenChannelResponse{})
}

// probing runs deliver, which blocks for as long as the job leaves its input unread. The end of the
// connection waits behind that input, so only a failed send can tell that the user has gone.
func (c *channel) probing(deliver func()) {
	delivering, done := context.WithCancel(c.ctx)
	defer done()
	defer time.AfterFunc(probeEvery, func() {
		for c.send(&roostv1.OpenChannelResponse{}) == nil {
			if pause(delivering, probeEvery) != nil {
				return
			}
		}
	}).Stop()
	deliver()
}

// attach connects the user to a terminal until that ends or they go. a is nil if the attempt has ended.
func (c *channel) attach(a *attempt, t *terminal.Terminal, from *roostv1.Attachment) error {
	if from.GetSize() != nil {
		t.Resize(from.GetSize())
	}
	var eof sync.Once
	err := c.open(func(m *roostv1.OpenChannelRequest) {
		switch {
		case a == nil:
		case m.GetResize() != nil:
			t.Resize(m.GetResize())
		case m.GetEndInput():
			eof.Do(func() { go c.typeEOF(t) })
		default:
			a.presence.typed.Store(true)
			_, _ = t.Write(m.GetInput()) // it fails only once the terminal has ended
		}
	})
	offset := from.GetOffset()
	if err == nil && from.Offset == nil {
		var screen []byte
		screen, offset = t.Replay()
		err = c.send(&roostv1.OpenChannelResponse{Stdout: screen, Offset: offset})
		t.Redraw()
	}
	for err == nil {
		var output []byte
		var skipped bool
		if output, offset, skipped, err = t.Next(c.ctx, offset); err == nil {
			err = c.send(&roostv1.OpenChannelResponse{Stdout: output, Offset: offset})
		}
		if skipped {
			t.Redraw()
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (c *channel) typeEOF(t *terminal.Terminal) {
	for t.TypeEOF() == nil {
		if pause(c.ctx, eofEvery) != nil {
			return
		}
	}
}

// copyFrom sends what a reader has until it ends. The user's pace holds up that reader alone.
func (c *channel) copyFrom(r io.Reader, wrap func([]byte) *roostv1.OpenChannelResponse) error {
	buf := make([]byte, limits.ChunkBytes)
	for {
		n, err := r.Read(buf)
		if n > 0 {
			if err := c.send(wrap(buf[:n])); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func asStdout(p []byte) *roostv1.OpenChannelResponse { return &roostv1.OpenChannelResponse{Stdout: p} }
func asStderr(p []byte) *roostv1.OpenChannelResponse { return &roostv1.OpenChannelResponse{Stderr: p} }
