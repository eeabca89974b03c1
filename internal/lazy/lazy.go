// Package lazy puts off work that would otherwise be done at the start of every command.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp returns a function that compiles a pattern when first called. A pattern with a Unicode
// class can take milliseconds to compile, and most commands never use it.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
