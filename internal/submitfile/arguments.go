package submitfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/roost-sched/roost/internal/lazy"
	"github.com/roost-sched/roost/internal/limits"
)

func isBlank(r rune) bool { return r == ' ' || r == '\t' || r == '\n' || r == '\r' }

// splitArguments reads either of HTCondor's syntaxes: the new one is in double quotes. A
// $$([expression]) stays in one piece, since it is filled in after the split and not before it.
func splitArguments(text string) ([]string, error) {
	if !strings.Contains(text, "$$([") {
		return splitWords(text)
	}
	const mark = "\x00" // a file holds no NUL
	var expressions []string
	words, err := splitWords(nodeExpression().ReplaceAllStringFunc(text, func(e string) string {
		expressions = append(expressions, e)
		return mark
	}))
	for i, word := range words {
		parts := strings.Split(word, mark)
		for k := 0; k < len(parts)-1 && len(expressions) > 0; k++ {
			if text[0] == '"' {
				expressions[0] = strings.ReplaceAll(expressions[0], `""`, `"`)
			}
			parts[k], expressions = parts[k]+expressions[0], expressions[1:]
		}
		words[i] = strings.Join(parts, "")
	}
	return words, err
}

var nodeExpression = lazy.Regexp(`\$\$\(\[(?s:.*?)(?:\]\)|$)`)

func splitWords(text string) ([]string, error) {
	if strings.HasPrefix(text, `"`) {
		return splitQuoted(text)
	}
	if strings.Count(text, `"`) != strings.Count(text, `\"`) {
		return nil, errors.New(`a double quote must be written \" here; to keep spaces in an argument, ` +
			`put the whole value in double quotes and the argument in single ones: "-m 'two words'"`)
	}
	return strings.FieldsFunc(strings.ReplaceAll(text, `\"`, `"`), isBlank), nil
}

// splitQuoted reads the new syntax of arguments and environment. Blanks separate words except
// inside single quotes, and a quote of either kind is doubled to stand for itself.
func splitQuoted(text string) ([]string, error) {
	var (
		words           []string
		word            []byte
		inWord, inQuote bool
	)
	endWord := func() {
		if inWord {
			words = append(words, string(word))
		}
		word, inWord = word[:0], false
	}
	for i := 1; i < len(text); i++ {
		c := text[i]
		doubled := i+1 < len(text) && text[i+1] == c
		switch {
		case doubled && (c == '"' || c == '\'' && inQuote):
			word, inWord = append(word, c), true
			i++
		case c == '"' && i < len(text)-1:
			return nil, fmt.Errorf(`%s follows the closing double quote; write "" for one inside the value`, quote(text[i+1:]))
		case c == '"' && inQuote:
			return nil, errors.New("a single quote is not closed")
		case c == '"':
			endWord()
			return words, nil
		case c == '\'':
			inQuote, inWord = !inQuote, true
		case isBlank(rune(c)) && !inQuote:
			endWord()
		default:
			word, inWord = append(word, c), true
		}
	}
	return nil, errors.New("the closing double quote is missing")
}

// checkLengths refuses an argument or variable that Linux would not pass to a program.
func checkLengths(words []string) error {
	for _, word := range words {
		if len(word) > limits.ArgumentBytes {
			return fmt.Errorf("%s is longer than %d bytes", quote(word), limits.ArgumentBytes)
		}
	}
	return nil
}
