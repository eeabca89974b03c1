// Package streams passes messages from one stream to another.
package streams

import (
	"errors"
	"io"
)

// Copy sends on what it receives, one message at a time, so that a slow reader costs no memory. It
// returns nil when the source ends cleanly.
func Copy[M any](send func(M) error, receive func() (M, error)) error {
	for {
		m, err := receive()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = send(m)
		}
		if err != nil {
			return err
		}
	}
}
