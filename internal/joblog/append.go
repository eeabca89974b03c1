package joblog

import (
	"errors"
	"io"
	"os"
	"slices"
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

// missing joins the texts that a log's tail does not have. A job may have the same event twice in
// a second, so its texts count as written only as far as the tail's last events of that job are they.
func missing(texts []string, tail string) string {
	there := byJob(slices.Collect(strings.SplitAfterSeq(tail, "\n"+terminator)))
	written := map[string]int{}
	for job, own := range byJob(texts) {
		old := there[job]
		n := min(len(own), len(old))
		for !slices.Equal(own[:n], old[len(old)-n:]) {
			n--
		}
		written[job] = n
	}
	var out strings.Builder
	for _, text := range texts {
		if written[jobOf(text)]--; written[jobOf(text)] < 0 {
			out.WriteString(text)
		}
	}
	return out.String()
}

func byJob(texts []string) map[string][]string {
	all := map[string][]string{}
	for _, text := range texts {
		all[jobOf(text)] = append(all[jobOf(text)], text)
	}
	return all
}

func jobOf(text string) string {
	_, rest, _ := strings.Cut(text, "(")
	job, _, _ := strings.Cut(rest, ")")
	return job
}
