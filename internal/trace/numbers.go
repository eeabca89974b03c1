package trace

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/roost-sched/roost/internal/lazy"
)

// maxCount bounds a job's resources and an SWF file's seconds.
const maxCount = math.MaxInt32

// parseDecimal is strconv.ParseFloat without its words, underscores and hexadecimal.
func parseDecimal(text string) (float64, bool) {
	if strings.Trim(text, "0123456789+-.eE") != "" {
		return 0, false
	}
	x, err := strconv.ParseFloat(text, 64)
	return x, err == nil
}

// scale returns x units. The whole part is multiplied as an integer, which keeps it exact.
func scale(x float64, unit time.Duration) time.Duration {
	whole, fraction := math.Modf(x)
	return time.Duration(whole)*unit + time.Duration(math.Round(fraction*float64(unit)))
}

// The ways in which spreadsheets write numbers.
var (
	spaceGrouped = lazy.Regexp(`^\d{1,3}([ '\x{a0}\x{202f}]\d{3})+([.,]\d+)?$`)
	ambiguous    = lazy.Regexp(`^[1-9]\d{0,2},\d{3}$`)
	commaGrouped = lazy.Regexp(`^\d{1,3}(,\d{3})+(\.\d+)?$`)
	commaDecimal = lazy.Regexp(`^(\d+|\d{1,3}(\.\d{3})+),\d+$`)
	groupMarks   = strings.NewReplacer(" ", "", "'", "", "\u00a0", "", "\u202f", "")
)

// numberReader reads one file's numbers, which must agree on their decimal mark: 1.234 beside
// 2,5 is likely to be over a thousand.
type numberReader struct{ sawPoint, sawComma bool }

// read returns a cell's value, which is not negative, or false if it is not a bare number.
func (r *numberReader) read(cell string) (x float64, ok bool, err error) {
	text := cell
	if x, ok = parseDecimal(text); !ok {
		if spaceGrouped().MatchString(text) {
			text = groupMarks.Replace(text)
		}
		switch {
		case ambiguous().MatchString(text):
			return 0, false, fmt.Errorf("%q is ambiguous: write %s or %s",
				cell, strings.Replace(text, ",", "", 1), strings.Replace(text, ",", ".", 1))
		case commaDecimal().MatchString(text):
			r.sawComma = true
			x, ok = parseDecimal(strings.Replace(strings.ReplaceAll(text, ".", ""), ",", ".", 1))
			text = ""
		case commaGrouped().MatchString(text):
			x, ok = parseDecimal(strings.ReplaceAll(text, ",", ""))
		default:
			x, ok = parseDecimal(text)
		}
	}
	r.sawPoint = r.sawPoint || ok && strings.Contains(text, ".")
	switch {
	case r.sawPoint && r.sawComma:
		return 0, false, errors.New("the file has numbers with a decimal comma and numbers with a point; use one of the two")
	case x < 0:
		return 0, false, fmt.Errorf("%.40q is negative", cell)
	}
	return x, ok, nil
}
