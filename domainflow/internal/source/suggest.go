package source

import (
	"slices"
	"strings"
)

// Suggest returns "; did you mean X?" for the candidate nearest to name, or ""
// if none is near enough to be a slip of the hand.
func Suggest(name string, candidates []string) string {
	const longest = 64 // bounds the cost of comparing
	if len(name) > longest {
		return ""
	}
	best, least := "", len(name)/3+2
	for _, c := range slices.Sorted(slices.Values(candidates)) {
		if c == name || len(c) > longest {
			continue
		}
		// Two names with nothing in common are not near, however short.
		if d := distance(strings.ToLower(name), strings.ToLower(c)); d < least && d < max(len(name), len(c)) {
			best, least = c, d
		}
	}
	if best == "" {
		return ""
	}
	return "; did you mean " + best + "?"
}

// distance counts the insertions, deletions, replacements and swaps of neighbours that turn a into b.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			if i == 0 || j == 0 {
				d[i][j] = i + j
				continue
			}
			d[i][j] = min(d[i-1][j], d[i][j-1], d[i-1][j-1]) + 1
			if a[i-1] == b[j-1] {
				d[i][j] = d[i-1][j-1]
			} else if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				d[i][j] = min(d[i][j], d[i-2][j-2]+1)
			}
		}
	}
	return d[len(a)][len(b)]
}
