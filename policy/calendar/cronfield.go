package calendar

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/internal/lazy"
)

// cronField is one of the five fields of a schedule.
type cronField struct {
	name      string
	low, high int
	names     []string // from low upwards
}

var cronFields = []cronField{
	{"minute", 0, 59, nil},
	{"hour", 0, 23, nil},
	{"day", 1, 31, nil},
	{"month", 1, 12, strings.Fields("january february march april may june july august september october november december")},
	{"weekday", 0, 7, strings.Fields("sunday monday tuesday wednesday thursday friday saturday")},
}

var cronRange = lazy.Regexp(`^(?:[*?]|(\w+)(?:-(\w+))?)(?:/(\d+))?$`)

// expand rewrites a field as a list of plain numbers, keeping a * for what it means to the day and
// the weekday. The library knows no weekday 7 and no full names, and takes "," for a field.
func (f cronField) expand(text string) (string, error) {
	weekday := f.name == "weekday"
	var values []string
	for part := range strings.SplitSeq(text, ",") {
		m := cronRange().FindStringSubmatch(part)
		if m == nil {
			return "", fmt.Errorf("the %s %.20q is not *, a value or a range, with or without a /step", f.name, part)
		}
		from, to, step := f.low, f.high, 1
		var err error
		if m[1] != "" {
			if from, err = f.value(m[1]); err != nil {
				return "", err
			}
		}
		switch {
		case m[2] != "":
			if to, err = f.value(m[2]); err != nil {
				return "", err
			}
		case m[1] != "" && m[3] == "":
			to = from
		}
		if m[3] != "" {
			// "*/90" reads as every 90 minutes, but would fire every hour.
			if step, err = strconv.Atoi(m[3]); err != nil || step < 1 || step > f.high-f.low+1 {
				return "", fmt.Errorf("the %s's step must be from 1 to %d", f.name, f.high-f.low+1)
			}
		}
		if weekday && to < from { // fri-mon, sat-sun
			to += 7
		}
		if to < from {
			return "", fmt.Errorf("the %s range %.20q runs backwards, so split it in two", f.name, part)
		}
		if m[1] == "" && step == 1 {
			values = append(values, "*")
			continue
		}
		for v := from; v <= to; v += step {
			if weekday {
				values = append(values, strconv.Itoa(v%7))
			} else {
				values = append(values, strconv.Itoa(v))
			}
		}
	}
	return strings.Join(values, ","), nil
}

func (f cronField) value(text string) (int, error) {
	for i, name := range f.names {
		if len(text) >= 3 && strings.HasPrefix(name, text) {
			return f.low + i, nil
		}
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < f.low || n > f.high {
		if f.names != nil {
			return 0, fmt.Errorf("the %s %.20q is not a name or a number from %d to %d", f.name, text, f.low, f.high)
		}
		return 0, fmt.Errorf("the %s %.20q is not a number from %d to %d", f.name, text, f.low, f.high)
	}
	return n, nil
}
