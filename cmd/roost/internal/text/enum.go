package text

import (
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// Enum returns the word that people and scripts see for a value of the API: "at-risk" for
// RESERVATION_STATE_AT_RISK. A value from a later version is "unknown".
func Enum(e protoreflect.Enum) string {
	values := e.Descriptor().Values()
	value := values.ByNumber(e.Number())
	if value == nil || e.Number() == 0 {
		return "unknown"
	}
	prefix := strings.TrimSuffix(string(values.ByNumber(0).Name()), "UNSPECIFIED")
	return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(string(value.Name()), prefix)), "_", "-")
}
