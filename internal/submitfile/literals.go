package submitfile

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// HTCondor takes a ClassAd expression wherever it takes a number or a truth value. Roost takes
// only literals, and this file is where it tells them apart.

func notLiteral(text, want string) error {
	switch {
	case text == "":
		return errors.New("the value is empty; give " + want)
	case strings.Contains(text, "#"):
		return errors.New("a comment needs a line of its own")
	}
	return unsupported("expressions such as "+quote(text), "give "+want)
}

var errClusterArithmetic = unsupported("computing with $(Cluster)", "it is not known until the jobs are queued")

// parseDecimal is strconv.ParseFloat without its words, underscores and hexadecimal.
func parseDecimal(text string) (float64, bool) {
	if strings.Trim(text, "0123456789+-.eE") != "" {
		return 0, false
	}
	x, err := strconv.ParseFloat(text, 64)
	return x, err == nil
}

func (p *parser) real(text string) (float64, error) {
	if p.reads.cluster {
		return 0, errClusterArithmetic
	}
	x, ok := parseDecimal(text)
	if !ok {
		return 0, notLiteral(text, "a plain number")
	}
	return x, nil
}

// truncate returns the whole part of x, which was read from text. A large seed or event
// number keeps the digits that a float64 would round.
func truncate(text string, x float64) (int64, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, nil
	}
	if math.Abs(x) >= math.MaxInt64 {
		return 0, fmt.Errorf("%s is too large", quote(text))
	}
	return int64(x), nil
}

func (p *parser) integer(text string, lowest, highest int64) (int64, error) {
	x, err := p.real(text)
	if err != nil {
		return 0, err
	}
	if x != math.Trunc(x) || x < float64(lowest) || x > float64(highest) {
		return 0, fmt.Errorf("%s is not a whole number from %d to %d", quote(text), lowest, highest)
	}
	return int64(x), nil
}

func parseBoolean(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes":
		return true, true
	case "false", "no":
		return false, true
	}
	x, ok := parseDecimal(text)
	return x != 0, ok
}

func (p *parser) boolean(text string) (bool, error) {
	if p.reads.cluster {
		return false, errClusterArithmetic
	}
	value, ok := parseBoolean(text)
	if !ok {
		return false, notLiteral(text, "true or false")
	}
	return value, nil
}

const (
	kib = 1 << 10
	mib = 1 << 20
)

// size reads a number of units, or a size with its own K, M, G or T, and rounds up to units.
func (p *parser) size(text string, unit float64) (uint64, error) {
	if p.reads.cluster {
		return 0, errClusterArithmetic
	}
	number := strings.TrimRight(text, "KMGTIBkmgtib")
	bytes := unit
	if suffix := strings.ToLower(text[len(number):]); suffix != "" {
		power := strings.IndexByte("kmgt", suffix[0]) + 1
		if rest := suffix[1:]; power == 0 || rest != "" && rest != "b" && rest != "ib" {
			number = ""
		}
		bytes = float64(int64(1) << (10 * power))
	}
	x, ok := parseDecimal(strings.TrimSpace(number))
	if !ok {
		return 0, notLiteral(text, "a size such as 512MB or 4GB")
	}
	if x < 0 || x*bytes > 1<<60 {
		return 0, fmt.Errorf("%s is not a possible size", quote(text))
	}
	return uint64(math.Ceil(x * bytes / unit)), nil
}

// unquote drops the double quotes around text, if it has them.
func unquote(text string) string {
	if len(text) >= 2 && text[0] == '"' && text[len(text)-1] == '"' {
		return text[1 : len(text)-1]
	}
	return text
}
