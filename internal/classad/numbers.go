package classad

import (
	"math"
	"math/bits"
	"strconv"
	"strings"
)

var numberFunctions = map[string]function{
	"int":      {"v", func(c *invocation) Value { return rounded(c.args[0], math.Trunc) }},
	"real":     {"v", func(c *invocation) Value { return toReal(c.args[0]) }},
	"bool":     {"v", toBool},
	"floor":    {"a", func(c *invocation) Value { return rounded(c.args[0], math.Floor) }},
	"ceiling":  {"a", func(c *invocation) Value { return rounded(c.args[0], math.Ceil) }},
	"ceil":     {"a", func(c *invocation) Value { return rounded(c.args[0], math.Ceil) }},
	"round":    {"a", func(c *invocation) Value { return rounded(c.args[0], math.RoundToEven) }},
	"pow":      {"aa", pow},
	"quantize": {"aa", quantize},
	"random":   {"|a", random},
}

// leadingNumber reads the number with which a string starts, as C's strtod does, and returns what follows it.
// It is an integer if it is written as one, and an error if there is none.
func leadingNumber(s string) (v Value, rest string) {
	s = strings.TrimLeft(s, spaces)
	sign := 0
	if s != "" && (s[0] == '-' || s[0] == '+') {
		sign = 1
	}
	n := sign + numberLength(s[sign:])
	if word := lower(s[sign:min(sign+3, len(s))]); word == "nan" {
		return Real(math.NaN()), s[sign+3:]
	} else if word == "inf" {
		n = sign + 3
	}
	if n == sign {
		return Error(), s
	}
	if i, err := strconv.ParseInt(s[:n], 10, 64); err == nil {
		return Int(i), s[n:]
	}
	r, _ := strconv.ParseFloat(s[:n], 64) // out of range it is infinite
	return Real(r), s[n:]
}

// toNumber converts a string or a time, and leaves other values as they are.
func toNumber(v Value) Value {
	switch v.kind {
	case stringKind:
		v, _ = leadingNumber(v.s)
	case absTimeKind:
		return Int(v.n)
	case relTimeKind:
		return Real(v.float())
	}
	return v
}

func toReal(v Value) Value {
	if r, ok := toNumber(v).AsReal(); ok {
		return Real(r)
	}
	return Error()
}

func rounded(v Value, round func(float64) float64) Value {
	switch v = toNumber(v); v.kind {
	case boolKind, intKind:
		return Int(v.n)
	case realKind:
		return Int(truncate(round(v.float())))
	}
	return Error()
}

func toBool(c *invocation) Value {
	v := c.args[0]
	if v.kind == stringKind {
		if word := keywords[lower(v.s)]; word.kind == boolKind {
			return word
		}
		return Undefined()
	}
	if b, ok := toNumber(v).AsBool(); ok {
		return Bool(b)
	}
	return Error()
}

func pow(c *invocation) Value {
	base, exponent := c.args[0], c.args[1]
	if base.kind == intKind && exponent.kind == intKind && exponent.n >= 0 {
		result := int64(1)
		for square, n := base.n, exponent.n; n > 0; square, n = square*square, n>>1 {
			if n&1 == 1 {
				result *= square
			}
		}
		return Int(result)
	}
	if base, exponent = toReal(base), toReal(exponent); base.IsError() || exponent.IsError() {
		return Error()
	}
	return Real(math.Pow(base.float(), exponent.float()))
}

func quantize(c *invocation) Value {
	v, step := c.args[0], c.args[1]
	x := toReal(v)
	if x.IsError() {
		return x
	}
	if step.kind == listKind {
		steps := step.c.items
		step = Int(0)
		for _, step = range steps {
			if r := toReal(step); r.IsError() {
				return r
			} else if r.float() >= x.float() {
				return step
			}
		}
	}
	switch r := toReal(step); {
	case r.IsError():
		return r
	case math.Abs(r.float()) < 1e-8:
		return v
	case v.kind == intKind && step.kind == intKind:
		return Int((v.n + step.n - 1) / step.n * step.n)
	default:
		return Real(math.Ceil(x.float()/r.float()) * r.float())
	}
}

// random draws from SplitMix64, whose whole state is the seed.
func random(c *invocation) Value {
	c.random += 0x9e3779b97f4a7c15
	z := c.random
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	z ^= z >> 31

	bound := Real(1)
	if len(c.args) > 0 {
		bound = c.args[0]
	}
	switch {
	case bound.kind == intKind && bound.n > 0:
		n, _ := bits.Mul64(z, uint64(bound.n))
		return Int(int64(n))
	case bound.kind == realKind && bound.float() > 0:
		return Real(float64(z>>11) / (1 << 53) * bound.float())
	}
	return Error()
}
