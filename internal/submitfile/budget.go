package submitfile

import (
	"errors"
	"fmt"

	"github.com/roost-sched/roost/internal/limits"
)

// A few lines of macros can take exponential time, even if they expand to nothing. So work is
// counted, in bytes scanned or copied plus stepCost for each lookup, and bounded.
const (
	stepCost  = 64
	valueWork = 16 * limits.LaunchBytes
	fileWork  = 24 * limits.RequestBytes

	// maxDepth bounds macros within macros, and ifs within ifs.
	maxDepth = 100
)

var errValueTooLong = fmt.Errorf("the value expands to more than %d MiB", limits.LaunchBytes>>20)

type budget struct{ value, file int }

// renew starts the count for another value.
func (b *budget) renew() { b.value = 0 }

func (b *budget) spend(bytes int) error {
	if b.value += stepCost + bytes; b.value > valueWork {
		return errors.New("the value takes too many steps to expand")
	}
	return b.spendOnFile(bytes)
}

// spendOnFile counts work that belongs to no one value.
func (b *budget) spendOnFile(bytes int) error {
	if b.file += stepCost + bytes; b.file > fileWork {
		return errors.New("the file takes too many steps to expand; split it into several submissions")
	}
	return nil
}
