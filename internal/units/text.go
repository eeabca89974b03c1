package units

import "fmt"

// Shorten keeps at most so many characters of a text, and marks a cut with dots.
func Shorten(text string, most int) string {
	if short := fmt.Sprintf("%.*s", most, text); short != text {
		return short + "..."
	}
	return text
}
