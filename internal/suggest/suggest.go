// Package suggest finds the name that a mistyped one was meant to be.
package suggest

import (
	"slices"
	"strings"

	"github.com/systole/systole/internal/words"
)

const (
	maxSlips  = 3
	maxListed = 16
	maxBytes  = 64 // of a name, which bounds the cost of comparing
)

// Nearest returns the known name that name is most likely a slip for. It allows
// one slip for every three letters or so, and any change of case. Of several
// that are as near it returns the first in sorted order.
func Nearest(name string, known []string) (best string, ok bool) {
	if len(name) > maxBytes {
		return "", false
	}
	typed := []rune(strings.ToLower(name))
	limit := min((len(typed)+1)/3, maxSlips)
	for _, candidate := range slices.Sorted(slices.Values(known)) {
		if len(candidate) > maxBytes {
			continue
		}
		if d := distance(typed, []rune(strings.ToLower(candidate))); d <= limit {
			best, ok = candidate, true
			limit = d - 1
		}
	}
	return best, ok
}

// Hint returns the end of a message that refuses name: "; did you mean X?" for
// the [Nearest] other name, or "" if there is none.
func Hint(name string, known []string) string {
	others := slices.DeleteFunc(slices.Clone(known), func(s string) bool { return s == name })
	if best, ok := Nearest(name, others); ok {
		return "; did you mean " + best + "?"
	}
	return ""
}

// Alternatives is [Hint], but where no name is near it lists a few of those
// known, as "; it has a, b and c".
func Alternatives(name string, known []string) string {
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	known = slices.DeleteFunc(known, func(s string) bool { return s == "" })
	if hint := Hint(name, known); hint != "" {
		return hint
	}
	if len(known) == 0 {
		return "; it has none"
	}
	return "; it has " + words.Some(known, maxListed)
}

// distance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func distance(a, b []rune) int {
	before, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		before, above, row = above, row, before
		row[0] = i + 1
		for j := range b {
			change := above[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, above[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], before[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
