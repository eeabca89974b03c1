// Package units reads and writes durations, sizes, times and counts as people type them.
//
// An error quotes the value, names the cause and shows a form that works.
package units

import (
	"strconv"
	"strings"
)

// Count returns n with its noun, which must have a regular plural: "1 GPU", "1,000 jobs", "2 retries".
func Count(n int, noun string) string {
	if n != 1 {
		noun = plural(noun)
	}
	return Digits(n) + " " + noun
}

// Digits returns n with its thousands set apart: "1,000".
func Digits(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func plural(noun string) string {
	for _, hiss := range []string{"s", "x", "ch", "sh"} {
		if strings.HasSuffix(noun, hiss) {
			return noun + "es"
		}
	}
	if stem, ok := strings.CutSuffix(noun, "y"); ok && strings.TrimRight(stem, "aeiou") == stem {
		return stem + "ies"
	}
	return noun + "s"
}
