package units

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/internal/lazy"
)

var (
	sizeForm = lazy.Regexp(`^(` + numberPattern + `) ?(\pL+)$`)
	sizeUnit = lazy.Regexp(`^(?:b|bytes?|[kmgtp]i?b?)$`)
)

// ParseSize reads an amount of memory or disk: 512M, 16GB, 16GiB, "16 gb" or 1.5G. Every unit is
// binary, and part of a byte counts as a whole one.
func ParseSize(s string) (bytes uint64, err error) {
	text := tidy(s)
	if bareNumber().MatchString(text) {
		if isZero(text) {
			return 0, nil
		}
		return 0, fmt.Errorf("%.60q is ambiguous without a unit: write %[2]sM or %[2]sG", s, text)
	}
	total, err := sizeInBytes(text)
	if err != nil {
		return 0, fmt.Errorf("%.60q is not a size: %w; write it like 512M, 1.5G or 16GiB", s, err)
	}
	// Staying within an int64 lets callers round up and convert without a check of their own.
	if !total.IsInt64() {
		return 0, fmt.Errorf("%.60q is too large: a size must be less than 8192P", s)
	}
	return total.Uint64(), nil
}

func sizeInBytes(text string) (*big.Int, error) {
	if err := checkAmount(text); err != nil {
		return nil, err
	}
	m := sizeForm().FindStringSubmatch(text)
	if m == nil {
		return nil, errors.New("it is not one number and one unit")
	}
	if !sizeUnit().MatchString(m[2]) {
		return nil, fmt.Errorf("the unit %.20q is none of B, K, M, G, T and P", m[2])
	}
	return scale(m[1], 1<<(10*strings.IndexByte("bkmgtp", m[2][0]))), nil
}

// FormatMiB writes a number of mebibytes to one decimal place at most: "512 MiB", "23.5 GiB".
func FormatMiB(mib uint64) string {
	value, unit := float64(mib), "MiB"
	for _, larger := range []string{"GiB", "TiB", "PiB"} {
		if value < 1023.95 { // from here on it would be rounded to 1024
			break
		}
		value, unit = value/1024, larger
	}
	return strings.TrimSuffix(strconv.FormatFloat(value, 'f', 1, 64), ".0") + " " + unit
}

// FormatShare says how many bytes of a copy are done: "512 MiB of 2 GiB".
func FormatShare(done, total int64) string {
	return FormatMiB(uint64(max(done, 0))>>20) + " of " + FormatMiB(uint64(max(total, 0))>>20)
}
