package screen

import (
	"bytes"
	"strings"

	"github.com/roost-sched/roost/internal/lazy"
)

// unrepeatable matches what must not reach a terminal twice. A question would be answered again,
// and the answer typed at whatever runs now.
var unrepeatable = lazy.Regexp(`\x1b(?:` + strings.Join([]string{
	`\[[>=]?0?c`,                       // device attributes
	`\[\??[0-9]+n`,                     // status and cursor position
	`\[>0?q`,                           // name and version
	`\[\?u`,                            // keyboard protocol
	`\[\?4m`,                           // key modifiers
	`\[\??[0-9]+\$p`,                   // a mode's setting
	`\[(?:1[13-9]|2[01])(?:;[0-9]+)?t`, // window and text sizes, titles
	`\][0-9;]+;\?(?:\x07|\x1b\\)`,      // colours
	`\]52;[^\x07\x1b]*(?:\x07|\x1b\\)`, // the clipboard, which it would also overwrite
	`P[+$]q[^\x07\x1b]*\x1b\\`,         // capabilities and settings
}, "|") + `)`)

// Replay returns output that has been shown before, fit to show again. modes is the state of the
// terminal before that output. With cut, the output begins at an arbitrary byte.
func Replay(modes Modes, output []byte, cut bool) []byte {
	if start := bytes.IndexAny(output, "\n\x1b"); cut && start >= 0 {
		modes.Follow(output[:start])
		output = output[start:]
	}
	if bytes.IndexByte(output, escape) >= 0 {
		output = unrepeatable().ReplaceAll(output, nil)
	}
	return append(modes.Set(), output...)
}
