package units

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/roost-sched/roost/internal/lazy"
	"github.com/roost-sched/roost/internal/limits"
)

const day = 24 * time.Hour

var durationUnits = []struct {
	length time.Duration
	names  []string
}{
	{7 * day, []string{"w", "wk", "wks", "week", "weeks"}},
	{day, []string{"d", "day", "days"}},
	{time.Hour, []string{"h", "hr", "hrs", "hour", "hours"}},
	{time.Minute, []string{"m", "min", "mins", "minute", "minutes"}},
	{time.Second, []string{"s", "sec", "secs", "second", "seconds"}},
	{time.Millisecond, []string{"ms", "millisecond", "milliseconds"}},
	{time.Microsecond, []string{"us", "µs", "μs"}},
	{time.Nanosecond, []string{"ns"}},
}

var (
	bareNumber    = lazy.Regexp(`^` + numberPattern + `$`)
	decimalComma  = lazy.Regexp(`\d,\d`)
	durationTerm  = lazy.Regexp(`^(` + numberPattern + `) ?(\pL*)(?:,? and |, | )?`)
	twoColumns    = lazy.Regexp(`^(\d{1,9}):(\d\d)$`)
	durationClock = lazy.Regexp(`^(?:(\d{1,9})-)?(\d{1,9}):(\d\d)(?::(\d\d))?$`)
)

// ParseDuration reads a length of time: 90s, 1h30m, 1.5h, 2d, "2 hours", 01:30:00 or 2-00:00:00.
// A day is 24 hours. The result is from zero to limits.Duration.
func ParseDuration(s string) (time.Duration, error) {
	text := tidy(s)
	if bareNumber().MatchString(text) {
		if isZero(text) {
			return 0, nil
		}
		return 0, fmt.Errorf("%.60q is ambiguous without a unit: write %[2]ss, %[2]sm or %[2]sh", s, text)
	}
	if m := twoColumns().FindStringSubmatch(text); m != nil {
		return 0, fmt.Errorf("%.60q is ambiguous: write %[2]sh%[3]sm or %[2]sm%[3]ss", s, m[1], m[2])
	}
	total, err := nanoseconds(text)
	if err != nil {
		return 0, fmt.Errorf("%.60q is not a duration: %w; write it like 90s, 1h30m, 2d or 01:30:00", s, err)
	}
	if total.Cmp(big.NewInt(int64(limits.Duration))) > 0 {
		return 0, fmt.Errorf("%.60q is too long: the longest duration is %s", s, FormatDuration(limits.Duration))
	}
	return time.Duration(total.Int64()), nil
}

func nanoseconds(text string) (*big.Int, error) {
	if err := checkAmount(text); err != nil {
		return nil, err
	}
	if m := durationClock().FindStringSubmatch(text); m != nil {
		if m[3] > "59" || m[4] > "59" {
			return nil, errors.New("minutes and seconds go up to 59")
		}
		text = fmt.Sprintf("0%sd%sh%sm0%ss", m[1], m[2], m[3], m[4])
	}
	total := new(big.Int)
	var seen []time.Duration
	for text != "" {
		m := durationTerm().FindStringSubmatch(text)
		if m == nil {
			return nil, fmt.Errorf("%.20q does not start with a number", text)
		}
		unit := durationUnit(m[2])
		switch {
		case m[2] == "":
			return nil, fmt.Errorf("%s has no unit", m[1])
		case unit == 0:
			return nil, fmt.Errorf("the unit %.20q is none of w, d, h, m, s and ms", m[2])
		case slices.Contains(seen, unit):
			return nil, fmt.Errorf("the unit %q comes twice", m[2])
		}
		seen = append(seen, unit)
		total.Add(total, scale(m[1], uint64(unit)))
		text = text[len(m[0]):]
	}
	return total, nil
}

// checkAmount names the mistakes that durations and sizes share.
func checkAmount(text string) error {
	switch {
	case text == "":
		return errors.New("it is empty")
	case text[0] == '-':
		return errors.New("it is negative")
	case decimalComma().MatchString(text):
		return errors.New("a number takes a decimal point and no comma")
	}
	return nil
}

func durationUnit(name string) time.Duration {
	for _, unit := range durationUnits {
		if slices.Contains(unit.names, name) {
			return unit.length
		}
	}
	return 0
}

// FormatDuration writes d compactly and exactly: "2d", "1h30m", "1.5s", "500ms". Round d first where
// it was measured.
func FormatDuration(d time.Duration) string {
	if d > -time.Second && d < time.Second {
		return d.String()
	}
	var text []byte
	rest := uint64(d)
	if d < 0 {
		text, rest = append(text, '-'), -rest
	}
	for i, unit := range [...]uint64{uint64(day), uint64(time.Hour), uint64(time.Minute)} {
		if rest >= unit {
			text = append(strconv.AppendUint(text, rest/unit, 10), "dhm"[i])
			rest %= unit
		}
	}
	if rest > 0 {
		seconds := fmt.Sprintf("%d.%09d", rest/1e9, rest%1e9)
		text = append(text, strings.TrimSuffix(strings.TrimRight(seconds, "0"), ".")+"s"...)
	}
	return string(text)
}
