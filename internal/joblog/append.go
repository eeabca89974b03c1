package joblog

import (
	"errors"
	"io"
	"os"
	"strings"
)

// foreignBytes is how much others may have added to a log since a write that is being repeated.
const foreignBytes = 256 << 10

// Append adds events to a log that is open for appending, all or none, and syncs it. With repeat, it
// leaves out those that are there already, since an earlier try may have got that far.
func Append(log *os.File, texts []string, repeat bool) error {
	size, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	all := strings.Join(texts, "")
	if repeat {
		tail := make([]byte, min(size, int64(len(all))+foreignBytes))
		if _, err := log.ReadAt(tail, size-int64(len(tail))); err != nil {
			return err
		}
		all = missing(texts, string(tail))
	}
	if n, err := log.WriteString(all); err != nil {
		// Half an event would stop every reader. Where another has written since, cutting would lose more.
		if end, seekErr := log.Seek(0, io.SeekEnd); n > 0 && seekErr == nil && end == size+int64(n) {
			err = errors.Join(err, log.Truncate(size))
		}
		return err
	}
	return log.Sync()
}

// missing joins the texts that a log's tail does not have.
func missing(texts []string, tail string) string {
	there := map[string]int{}
	for text := range strings.SplitAfterSeq(tail, "\n"+terminator) {
		there[text]++
	}
	var out strings.Builder
	for _, text := range texts {
		if there[text]--; there[text] < 0 {
			out.WriteString(text)
		}
	}
	return out.String()
}
