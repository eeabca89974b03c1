package condor

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/roost-sched/roost/cmd/roost/internal/text"
	"github.com/roost-sched/roost/internal/classad"
	"github.com/roost-sched/roost/internal/lazy"
)

// printf is the format of a -format: text around at most one of C's conversions.
type printf struct {
	before, after           string
	flags, width, precision string
	// verb is 0 in a format that is text alone.
	verb byte
}

var (
	conversion = lazy.Regexp(`^%([-+ #0]*)(\d{0,4})(\.\d{0,4})?(?:ll|l|hh|h|L|z)?([diuoxXcfFeEgGsvVrRTY])`)
	escapes    = strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\r`, "\r", `\a`, "\a", `\b`, "\b", `\f`, "\f", `\v`, "\v",
		`\\`, `\`, `\"`, `"`, `\'`, `'`)
)

func parsePrintf(format string) (p printf, err error) {
	literal := &p.before
	for rest := escapes.Replace(format); ; {
		i := strings.IndexByte(rest, '%')
		if i < 0 {
			*literal += rest
			return p, nil
		}
		*literal, rest = *literal+rest[:i], rest[i:]
		switch m := conversion().FindStringSubmatch(rest); {
		case strings.HasPrefix(rest, "%%"):
			*literal, rest = *literal+"%", rest[2:]
		case m == nil:
			return p, fmt.Errorf("%q has a %% that starts no conversion, such as %%d, %%s or %%-8.2f", format)
		case p.verb != 0:
			return p, errors.New("a format may have only one conversion, so give -format once for each value")
		default:
			p.flags, p.width, p.precision, p.verb = m[1], m[2], m[3], m[4][0]
			literal, rest = &p.after, rest[len(m[0]):]
		}
	}
}

// apply formats an expression. For a value that does not suit the conversion it prints only as many
// spaces as the conversion is wide, and none of the text.
func (p printf) apply(scope classad.Env, e classad.Expr) string {
	if p.verb == 0 {
		return p.before
	}
	converted, ok := p.convert(scope, e)
	if !ok {
		return fmt.Sprintf("%"+p.width+"s", "")
	}
	return p.before + converted + p.after
}

func (p printf) convert(scope classad.Env, e classad.Expr) (string, bool) {
	as := func(verb string, v any) string { return fmt.Sprintf("%"+p.flags+p.width+p.precision+verb, v) }
	v := scope.Eval(e)
	n, isNumber := v.AsInt()
	switch p.verb {
	case 'd', 'i':
		return as("d", n), isNumber
	case 'u':
		return as("d", uint64(n)), isNumber
	case 'o', 'x', 'X':
		return as(string(p.verb), uint64(n)), isNumber
	case 'c':
		return as("s", text.Line(string([]byte{byte(n)}))), isNumber
	case 'T':
		return as("s", runTime(n)), isNumber
	case 'Y':
		return as("s", date(n)), isNumber
	case 'v':
		return as("s", plain(v)), true
	case 'V':
		return as("s", quoted(v)), true
	case 'r', 'R':
		return as("s", raw(scope.My, e)), true
	case 's':
		if s, ok := v.AsString(); ok {
			return as("s", text.Line(s)), true
		}
		// An attribute of another type is shown as it is written.
		return as("s", raw(scope.My, e)), classad.IsName(e.String()) && lookup(scope.My, e.String()) != nil
	}
	r, ok := v.AsReal()
	p.precision = cmp.Or(p.precision, ".6") // Go's %g has another default than C's
	return as(string(p.verb), r), ok
}

func lookup(ad classad.Ad, name string) classad.Expr { return ad.Lookup(strings.ToLower(name)) }

// plain shows a value, and a string without its quotes.
func plain(v classad.Value) string {
	if s, ok := v.AsString(); ok {
		return text.Line(s)
	}
	return quoted(v)
}

func quoted(v classad.Value) string { return source(classad.Literal(v)) }

// raw shows an attribute's expression unevaluated, and any other expression as it is.
func raw(ad classad.Ad, e classad.Expr) string {
	if name := e.String(); classad.IsName(name) {
		if e = lookup(ad, name); e == nil {
			return "undefined"
		}
	}
	return source(e)
}

func source(e classad.Expr) string {
	if v, ok := classad.Constant(e); ok && v.Type() == "real" {
		if s, finite := realText(v); finite {
			return s
		}
	}
	return text.Line(classad.OldString(e))
}

func realText(v classad.Value) (s string, finite bool) {
	r, _ := v.AsReal()
	if s = strconv.FormatFloat(r, 'G', 16, 64); !strings.ContainsAny(s, ".E") {
		s += ".0"
	}
	return s, !math.IsInf(r, 0) && !math.IsNaN(r)
}

// runTime writes seconds as days+HH:MM:SS.
func runTime(seconds int64) string {
	s := max(seconds, 0)
	return fmt.Sprintf("%3d+%02d:%02d:%02d", s/86400, s/3600%24, s/60%60, s%60)
}

// date writes a time in the user's own zone, in 11 columns and two words.
func date(unix int64) string {
	t := time.Unix(unix, 0)
	return fmt.Sprintf("%2d/%-2d %s", t.Month(), t.Day(), t.Format("15:04"))
}
