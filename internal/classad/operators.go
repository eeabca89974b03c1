package classad

import (
	"math"
	"strings"
)

// exceptional returns error if any of the values is, or else undefined if any is.
func exceptional(values ...Value) (result Value, found bool) {
	for _, v := range values {
		if v.IsError() {
			return v, true
		}
		found = found || v.IsUndefined()
	}
	return Undefined(), found
}

func unary(op string, v Value) Value {
	b, isBool := v.AsBool()
	switch {
	case v.IsUndefined():
		return v
	case op == "!" && isBool:
		return Bool(!b)
	case op == "~" && v.kind == intKind:
		return Int(^v.n)
	case op == "-" && v.kind == intKind:
		return Int(-v.n)
	case op == "-" && v.kind == realKind:
		return Real(-v.float())
	case op == "-" && v.kind == relTimeKind:
		return relTime(-v.float())
	case op == "+" && (v.kind == intKind || v.kind == realKind || v.isTime()):
		return v
	}
	return Error()
}

func binary(op string, a, b Value) Value {
	switch op {
	case "&&", "||":
		return logical(op == "||", a, b)
	case "=?=", "=!=":
		if a.kind == b.kind && a.c != nil {
			return Error()
		}
		return Bool(identical(a, b) == (op == "=?="))
	}
	if v, ok := exceptional(a, b); ok {
		return v
	}
	switch op {
	case "==", "!=", "<", "<=", ">", ">=":
		return comparison(op, a, b)
	case "+", "-", "*", "/", "%":
		return arithmetic(op, a, b)
	}
	return bitwise(op, a, b)
}

// logical is || when true decides it, and && when false does.
func logical(decisive bool, a, b Value) Value {
	for _, v := range [...]Value{a, b} {
		if truth, ok := v.AsBool(); ok && truth == decisive {
			return Bool(decisive)
		} else if !ok && !v.IsUndefined() {
			return Error()
		}
	}
	if a.IsUndefined() || b.IsUndefined() {
		return Undefined()
	}
	return Bool(!decisive)
}

func identical(a, b Value) bool {
	if a.kind == realKind && b.kind == realKind {
		return a.float() == b.float()
	}
	return a == b
}

func comparison(op string, a, b Value) Value {
	switch {
	case a.kind == stringKind && b.kind == stringKind:
		return compare(op, int64(strings.Compare(lower(a.s), lower(b.s))), 0)
	case a.isTime() && a.kind == b.kind:
		return comparison(op, toNumber(a), toNumber(b))
	case !a.isNumber() || !b.isNumber():
		return Error()
	case a.kind == realKind || b.kind == realKind:
		x, _ := a.AsReal()
		y, _ := b.AsReal()
		return compare(op, x, y)
	}
	return compare(op, a.n, b.n)
}

func compare[T int64 | float64](op string, x, y T) Value {
	switch op {
	case "==":
		return Bool(x == y)
	case "!=":
		return Bool(x != y)
	case "<":
		return Bool(x < y)
	case "<=":
		return Bool(x <= y)
	case ">":
		return Bool(x > y)
	}
	return Bool(x >= y)
}

func arithmetic(op string, a, b Value) Value {
	switch {
	case a.isTime() || b.isTime():
		return timeArithmetic(op, a, b)
	case !a.isNumber() || !b.isNumber():
		return Error()
	case a.kind == realKind || b.kind == realKind:
		x, _ := a.AsReal()
		y, _ := b.AsReal()
		if r := calculate(op, x, y); op != "%" && !math.IsInf(r, 1) {
			return Real(r)
		}
		return Error()
	case b.n == 0 && (op == "/" || op == "%"):
		return Error()
	case op == "%":
		return Int(a.n % b.n)
	}
	return Int(calculate(op, a.n, b.n))
}

func calculate[T int64 | float64](op string, x, y T) T {
	switch op {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	}
	return x / y
}

func bitwise(op string, a, b Value) Value {
	if a.kind != intKind || b.kind != intKind {
		return Error()
	}
	switch shift := b.n & 63; op {
	case "&":
		return Int(a.n & b.n)
	case "|":
		return Int(a.n | b.n)
	case "^":
		return Int(a.n ^ b.n)
	case "<<":
		return Int(a.n << shift)
	case ">>":
		return Int(a.n >> shift)
	default:
		return Int(int64(uint64(a.n) >> shift))
	}
}
