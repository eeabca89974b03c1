package launch

import (
	"iter"
	"strings"

	"google.golang.org/protobuf/proto"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

const nodeMacroStart = "$$("

// NodeMacros yields each $$() in a launch's texts: the whole of it, and what is between the parentheses.
func NodeMacros(l *roostv1.Launch) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		more := true
		rewrite(proto.CloneOf(l), func(text string) string {
			return fillMacros(text, func(macro string) string {
				more = more && yield(macro, macro[len(nodeMacroStart):len(macro)-1])
				return ""
			})
		})
	}
}

// ForNode returns a stored description with a value in place of each $$(), to be resolved.
func ForNode(l *roostv1.Launch, values map[string]string) *roostv1.Launch {
	out := proto.CloneOf(l)
	rewrite(out, func(text string) string {
		return fillMacros(text, func(macro string) string { return values[macro] })
	})
	return out
}

func fillMacros(text string, value func(macro string) string) string {
	var out strings.Builder
	for {
		start := strings.Index(text, nodeMacroStart)
		if start < 0 {
			return out.String() + text
		}
		closing := ")"
		if strings.HasPrefix(text[start+len(nodeMacroStart):], "[") {
			closing = "])"
		}
		length := strings.Index(text[start:], closing)
		if length < 0 {
			return out.String() + text
		}
		end := start + length + len(closing)
		out.WriteString(text[:start] + value(text[start:end]))
		text = text[end:]
	}
}
