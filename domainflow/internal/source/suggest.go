package source

import "github.com/systole/systole/internal/suggest"

// Suggest returns "; did you mean X?" for the candidate nearest to name, or ""
// if none is near enough to be a slip of the hand.
func Suggest(name string, candidates []string) string { return suggest.Hint(name, candidates) }
