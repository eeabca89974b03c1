package description

import (
	"strconv"
	"strings"
	"time"

	"github.com/roost-sched/roost/internal/lazy"
	"github.com/roost-sched/roost/internal/limits"
	"github.com/roost-sched/roost/internal/units"
)

// isoPeriod leaves out years and months, which have no one length.
var isoPeriod = lazy.Regexp(`^P((?:\d+W)?(?:\d+D)?)(?:T((?:\d+H)?(?:\d+M)?(?:\d+S)?))?$`)

// period reads a length of time: a bare number of some unit, "1 hour, 30 minutes", or PT1H30M.
func (d *draft) period(what, text string, bare time.Duration) time.Duration {
	if _, err := strconv.ParseInt(text, 10, 64); err == nil {
		return time.Duration(d.number(what, text, 0, int64(limits.Duration/bare))) * bare
	}
	plain := strings.ReplaceAll(text, ",", " ")
	if m := isoPeriod().FindStringSubmatch(text); m != nil {
		plain = strings.ToLower(m[1] + m[2])
	}
	length, err := units.ParseDuration(plain)
	if err != nil {
		d.fail(`%s is %.40q, not a length of time like "2 hours"`, what, text)
	}
	return length
}

// instant reads a time. One without a zone is in UTC, since the client's is unknown.
func (d *draft) instant(what, text string) time.Time {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, "2006-01-02 15:04", "20060102150405Z"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t
		}
	}
	d.fail("%s is %.40q, not a time like 2027-01-04T09:00:00Z", what, text)
	return time.Time{}
}
