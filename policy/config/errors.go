package config

import (
	"fmt"
	"strings"
)

// Error is one fault in a policy file.
type Error struct {
	Line    int // from 1; 0 if the fault is in the file as a whole
	Message string
}

func (e Error) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Message)
}

// Errors holds the faults of a file in the order of their lines. Every error that Parse and Decode
// return is of this type.
type Errors []Error

// Error puts each fault on a line of its own.
func (e Errors) Error() string {
	lines := make([]string, len(e))
	for i, fault := range e {
		lines[i] = fault.Error()
	}
	return strings.Join(lines, "\n")
}

func refuse(line int, format string, args ...any) Errors {
	return Errors{{Line: line, Message: fmt.Sprintf(format, args...)}}
}
