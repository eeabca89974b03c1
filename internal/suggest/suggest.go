// Package suggest finds the word that someone probably meant to type.
package suggest

import (
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Closest returns the candidate that word is most likely a typo of, ignoring case, or false if none
// is close. Of equally close candidates the first wins.
func Closest(word string, candidates []string) (string, bool) {
	word = strings.ToLower(word)
	length := utf8.RuneCountInString(word)
	// Short words get little room, since any two of them are a few edits apart.
	room := min((length+1)/3, 3)
	best, found := "", false
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate)
		// The lengths bound the distance, which keeps a huge word cheap.
		if extra := utf8.RuneCountInString(lower) - length; extra > room || -extra > room {
			continue
		}
		distance := 1
		if !swapped(word, lower) {
			distance = levenshtein.ComputeDistance(word, lower)
		}
		if distance <= room {
			best, found, room = candidate, true, distance-1
		}
	}
	return best, found
}

// swapped reports whether a and b differ only in the order of two neighbouring letters. That is one
// slip of the fingers, but two edits to Levenshtein.
func swapped(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range len(a) - 1 {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}
