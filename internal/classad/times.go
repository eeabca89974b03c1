package classad

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/roost-sched/roost/internal/lazy"
)

// Where HTCondor uses the machine's time zone these use UTC, so that every negotiator gets the same answer.
var timeFunctions = map[string]function{
	"time":       {"", func(c *invocation) Value { return Int(c.now()) }},
	"interval":   {"a", interval},
	"formattime": {"|aS", formatTime},
	"abstime":    {"|vv", toAbsTime},
	"reltime":    {"v", toRelTime},
}

func absTime(seconds int64, zone int32) Value {
	return Value{kind: absTimeKind, n: seconds, zone: zone}
}

func relTime(seconds float64) Value {
	if !(math.Abs(seconds) < 1e15) {
		return Error()
	}
	return Value{kind: relTimeKind, n: Real(seconds).n}
}

func (v Value) time() time.Time { return time.Unix(v.n, 0).In(time.FixedZone("", int(v.zone))) }

func timeText(v Value) string {
	if v.kind == absTimeKind {
		return v.time().Format("2006-01-02T15:04:05-07:00")
	}
	millis := int64(math.Round(math.Abs(v.float()) * 1000))
	text := intervalText(millis / 1000)
	if len(text) == 1 {
		text = "0" + text
	}
	if millis%1000 != 0 {
		text += fmt.Sprintf(".%03d", millis%1000)
	}
	if v.float() < 0 {
		return "-" + text
	}
	return text
}

func intervalText(seconds int64) string {
	d, h, m, s := seconds/86400, seconds/3600%24, seconds/60%60, seconds%60
	switch {
	case d > 0:
		return fmt.Sprintf("%d+%02d:%02d:%02d", d, h, m, s)
	case h > 0:
		return fmt.Sprintf("%d:%02d:%02d", h, m, s)
	case m > 0:
		return fmt.Sprintf("%d:%02d", m, s)
	}
	return strconv.FormatInt(s, 10)
}

func interval(c *invocation) Value {
	switch v := rounded(c.args[0], math.Trunc); {
	case v.IsError() || v.n == math.MinInt64:
		return Error()
	case v.n < 0:
		return String("-" + intervalText(-v.n))
	default:
		return String(intervalText(v.n))
	}
}

var (
	absTimePattern = lazy.Regexp(`^\D*(\d{4})(?:\D*(\d\d)(?:\D*(\d\d)(?:[^-+\d]*(\d\d)(?:[^-+\d]*(\d\d)(?:[^-+\d]*(\d\d))?)?)?)?)?` +
		`\s*(?:[zZ]|([-+]\d\d):?(\d\d))?\s*$`)
	relTimePattern = lazy.Regexp(`(?i)^\s*(-)?\s*(?:(\d+)\s*[+d]\s*)?(?:(\d+)\s*[:h]\s*)??(?:(\d+)\s*[:m]\s*)?(?:(\d+(?:\.\d*)?)\s*s?)?\s*$`)
)

// longestTime bounds the text that the patterns are tried on, and timeCost pays for trying.
const longestTime, timeCost = 64, 50

func toAbsTime(c *invocation) Value {
	if len(c.args) == 0 {
		return absTime(c.now(), 0)
	}
	v := c.args[0]
	switch v.kind {
	case absTimeKind:
	case stringKind:
		if len(v.s) > longestTime || !c.spend(timeCost) {
			return Error()
		}
		parts := absTimePattern().FindStringSubmatch(v.s)
		if parts == nil {
			return Error()
		}
		n := [9]int{2: 1, 3: 1}
		for i := 1; i < len(parts); i++ {
			if parts[i] != "" {
				n[i], _ = strconv.Atoi(parts[i])
			}
		}
		if strings.HasPrefix(parts[7], "-") {
			n[8] = -n[8]
		}
		zone := n[7]*3600 + n[8]*60
		v = absTime(time.Date(n[1], time.Month(n[2]), n[3], n[4], n[5], n[6]-zone, 0, time.UTC).Unix(), int32(zone))
	case boolKind:
		return Error()
	default:
		if v = rounded(v, math.Trunc); v.IsError() {
			return v
		}
	}
	if len(c.args) == 2 {
		zone := rounded(c.args[1], math.Trunc)
		if zone.IsError() || zone.n <= -86400 || zone.n >= 86400 {
			return Error()
		}
		v.zone = int32(zone.n)
	}
	return absTime(v.n, v.zone)
}

func toRelTime(c *invocation) Value {
	v := c.args[0]
	if v.kind != stringKind {
		if v.kind == boolKind || toReal(v).IsError() {
			return Error()
		}
		return relTime(toReal(v).float())
	}
	if len(v.s) > longestTime || !c.spend(timeCost) {
		return Error()
	}
	parts := relTimePattern().FindStringSubmatch(v.s)
	if parts == nil {
		return Error()
	}
	var seconds float64
	for i, unit := range [...]float64{86400, 3600, 60, 1} {
		n, _ := strconv.ParseFloat(parts[i+2], 64) // a part that is left out is 0
		seconds += float64(n * unit)
	}
	if parts[1] != "" {
		seconds = -seconds
	}
	return relTime(seconds)
}

func (v Value) isTime() bool { return v.kind == absTimeKind || v.kind == relTimeKind }

func timeArithmetic(op string, a, b Value) Value {
	additive := op == "+" || op == "-"
	switch {
	case a.kind == absTimeKind && b.kind == absTimeKind && op == "-":
		return relTime(float64(a.n - b.n))
	case a.kind == absTimeKind && b.kind == relTimeKind && additive:
		return absTime(calculate(op, a.n, truncate(b.float())), a.zone)
	case a.kind == relTimeKind && b.kind == relTimeKind && additive:
		return relTime(calculate(op, a.float(), b.float()))
	case a.kind == relTimeKind && b.isNumber() && (op == "*" || op == "/"):
		return relTime(calculate(op, a.float(), toReal(b).float()))
	case b.kind == absTimeKind && a.kind == relTimeKind && op == "+", b.kind == relTimeKind && a.isNumber() && op == "*":
		return timeArithmetic(op, b, a)
	}
	return Error()
}

// layouts are the conversions of C's strftime that Go's time package has too.
var layouts = map[byte]string{
	'a': "Mon", 'A': "Monday", 'b': "Jan", 'h': "Jan", 'B': "January", 'c': time.ANSIC, 'd': "02", 'e': "_2",
	'D': "01/02/06", 'x': "01/02/06", 'F': time.DateOnly, 'H': "15", 'I': "03", 'j': "002", 'm': "01", 'M': "04",
	'p': "PM", 'R': "15:04", 'S': "05", 'T': time.TimeOnly, 'X': time.TimeOnly, 'y': "06", 'Y': "2006",
	'z': "-0700", 'Z': "MST", 'n': "\n", 't': "\t", '%': "%",
}

func formatTime(c *invocation) Value {
	var t time.Time
	switch {
	case len(c.args) == 0:
		t = time.Unix(c.now(), 0).UTC()
	case c.args[0].kind == absTimeKind:
		t = c.args[0].time()
	case c.args[0].isNumber():
		seconds, _ := c.args[0].AsInt()
		t = time.Unix(seconds, 0).UTC()
	default:
		return Error()
	}
	var out strings.Builder
	for s := c.optional(1, "%c"); s != "" && c.spend(1); s = s[1:] {
		if s[0] != '%' || len(s) == 1 {
			out.WriteByte(s[0])
			continue
		}
		s = s[1:]
		weekday := int(t.Weekday())
		switch s[0] {
		case 's':
			fmt.Fprint(&out, t.Unix())
		case 'w':
			fmt.Fprint(&out, weekday)
		case 'u':
			fmt.Fprint(&out, (weekday+6)%7+1)
		case 'U':
			fmt.Fprintf(&out, "%02d", (t.YearDay()+6-weekday)/7)
		case 'W':
			fmt.Fprintf(&out, "%02d", (t.YearDay()+6-(weekday+6)%7)/7)
		default:
			if layout, ok := layouts[s[0]]; ok {
				out.WriteString(t.Format(layout))
			} else {
				out.WriteString("%" + s[:1])
			}
		}
	}
	return c.built(out.String())
}
