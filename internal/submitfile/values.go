package submitfile

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/internal/classad"
)

// HTCondor takes a ClassAd expression wherever it takes a number or a truth value.

// parseDecimal is strconv.ParseFloat without its words, underscores and hexadecimal.
func parseDecimal(text string) (float64, bool) {
	if strings.Trim(text, "0123456789+-.eE") != "" {
		return 0, false
	}
	x, err := strconv.ParseFloat(text, 64)
	return x, err == nil
}

// number evaluates text outside any job, as $INT() and a queue statement's count are.
func (p *parser) number(text string) (classad.Value, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return classad.Int(n), p.checkCluster()
	}
	v, err := p.constant(text)
	if _, ok := v.AsReal(); err == nil && !ok {
		err = wrongValue(text, v, "a number")
	}
	return v, err
}

func (p *parser) constant(text string) (classad.Value, error) {
	e, err := p.parseExpression(text)
	if err != nil {
		return classad.Value{}, err
	}
	return p.evaluate(e, nil)
}

func wrongValue(text string, v classad.Value, want string) error {
	if shown := v.String(); shown != text {
		return fmt.Errorf("%s is not %s: it evaluates to %.80s", quote(text), want, shown)
	}
	return fmt.Errorf("%s is not %s", quote(text), want)
}

func wholeNumber(text string, v classad.Value, lowest, highest int64) (int64, error) {
	x, ok := v.AsReal()
	if !ok || x != math.Trunc(x) || x < float64(lowest) || x > float64(highest) {
		return 0, wrongValue(text, v, fmt.Sprintf("a whole number from %d to %d", lowest, highest))
	}
	return int64(x), nil
}

// integer gives the keyword's value to set, unless it is undefined.
func (j *job) integer(text string, lowest, highest int64, set func(int64)) error {
	v, err := j.compute(text, "a whole number")
	if err != nil || v.IsUndefined() {
		return err
	}
	n, err := wholeNumber(text, v, lowest, highest)
	if err == nil {
		set(n)
	}
	return err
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

func (j *job) boolean(text string) (bool, error) {
	if value, ok := parseBoolean(text); ok {
		return value, j.checkCluster()
	}
	v, err := j.compute(text, "true or false")
	value, ok := v.AsBool()
	if err == nil && !ok {
		err = wrongValue(text, v, "true or false")
	}
	return value, err
}

const (
	kib = 1 << 10
	mib = 1 << 20
)

// requestUnits are the bytes that 1 stands for in the attributes that are sizes.
var requestUnits = map[string]float64{"requestmemory": mib, "requestdisk": kib}

// parseSize reads a number of units, or a size with its own K, M, G or T, and rounds up to units.
func parseSize(text string, unit float64) (float64, bool) {
	number := strings.TrimRight(text, "KMGTIBkmgtib")
	bytes := unit
	if suffix := strings.ToLower(text[len(number):]); suffix != "" {
		power := strings.IndexByte("kmgt", suffix[0]) + 1
		if rest := suffix[1:]; power == 0 || rest != "" && rest != "b" && rest != "ib" {
			return 0, false
		}
		bytes = float64(int64(1) << (10 * power))
	}
	x, ok := parseDecimal(strings.TrimSpace(number))
	return math.Ceil(x * bytes / unit), ok
}

// size is 0 if the keyword's value is undefined.
func (j *job) size(text string, unit float64) (uint64, error) {
	const want = "a size such as 512MB or 4GB"
	x, ok := parseSize(text, unit)
	if !ok {
		v, err := j.compute(text, want)
		if err != nil || v.IsUndefined() {
			return 0, err
		}
		if x, ok = v.AsReal(); !ok {
			return 0, wrongValue(text, v, want)
		}
	}
	if !(x >= 0 && x*unit <= 1<<60) {
		return 0, fmt.Errorf("%s is not a possible size", quote(text))
	}
	return uint64(math.Ceil(x)), j.checkCluster()
}

// text returns the keyword's value as a string. That of a +Attribute is an expression.
func (j *job) text(value string) (string, error) {
	if !j.source.isAttribute() {
		return unquote(value), nil
	}
	e, err := j.expressionOf(j.source, value)
	if err != nil {
		return "", err
	}
	v, ok := classad.Constant(e.Expr)
	if !ok {
		if v, err = j.compute(value, "a string in double quotes"); err != nil {
			return "", err
		}
	}
	if s, ok := v.AsString(); ok || v.IsUndefined() {
		return s, nil
	}
	return v.String(), nil
}

// unquote drops the double quotes around text, if it has them.
func unquote(text string) string {
	if len(text) >= 2 && text[0] == '"' && text[len(text)-1] == '"' {
		return text[1 : len(text)-1]
	}
	return text
}
