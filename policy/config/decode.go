package config

import (
	"encoding/binary"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/roost-sched/roost/internal/limits"
	"github.com/roost-sched/roost/internal/units"
)

// Decode returns a policy file's text as UTF-8 without a byte order mark, which is the form to
// store. It reads UTF-8, and UTF-16 with a mark. Parse gives the same for the text as for the file.
func Decode(data []byte) (string, error) {
	if len(data) > limits.PolicyBytes {
		return "", tooLarge()
	}
	text, whole := string(data), true
	switch {
	case strings.HasPrefix(text, "\xff\xfe\x00\x00"), strings.HasPrefix(text, "\x00\x00\xfe\xff"):
		return "", refuse(1, "the file is UTF-32; save it as UTF-8")
	case strings.HasPrefix(text, "\xff\xfe"):
		text, whole = fromUTF16(data, binary.LittleEndian)
	case strings.HasPrefix(text, "\xfe\xff"):
		text, whole = fromUTF16(data, binary.BigEndian)
	}
	text = strings.TrimLeft(text, "\ufeff")
	if !whole {
		return "", refuse(lineAt(text, len(text)), "the UTF-16 text is damaged here; save the file as UTF-8")
	}
	if len(text) > limits.PolicyBytes {
		return "", tooLarge()
	}
	for i, r := range text {
		switch {
		case r == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd"):
			return "", refuse(lineAt(text, i), "the byte 0x%02X is not UTF-8; save the file as UTF-8", text[i])
		case r == 0:
			return "", refuse(lineAt(text, i),
				"a zero byte: the file is not text, or is UTF-16 without a byte order mark; save it as UTF-8")
		case unicode.IsControl(r) && r != '\t' && r != '\n' && r != '\r', r == '\u2028', r == '\u2029':
			return "", refuse(lineAt(text, i), "the control character %U is not allowed; remove it", r)
		}
	}
	return text, nil
}

func tooLarge() error {
	return refuse(0, "the file is larger than %s, the limit for a policy", units.FormatMiB(limits.PolicyBytes>>20))
}

// fromUTF16 returns the text up to the first damage, and whether that is all of it.
func fromUTF16(data []byte, order binary.ByteOrder) (string, bool) {
	var text []byte
	for ; len(data) >= 2; data = data[2:] {
		r := rune(order.Uint16(data))
		if utf16.IsSurrogate(r) {
			if len(data) < 4 {
				break
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(data[2:]))); r == utf8.RuneError {
				break
			}
			data = data[2:]
		}
		text = utf8.AppendRune(text, r)
	}
	return string(text), len(data) == 0
}

func lineAt(text string, offset int) int {
	return 1 + strings.Count(plainText.Replace(text[:offset]), "\n")
}

// plainText undoes what editors and web pages do to line ends and spaces. YAML would take a
// non-breaking space for part of a key, and show an error in which nothing looks wrong.
var plainText = strings.NewReplacer(
	"\r\n", "\n", "\r", "\n",
	"\u00a0", " ", "\u2007", " ", "\u2009", " ", "\u202f", " ", "\u3000", " ",
	"\u200b", "", "\ufeff", "",
)
