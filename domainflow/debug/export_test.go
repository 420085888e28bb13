package debug

import "testing"

// SetMaxLinks makes the tree of a small trace take several passes.
func SetMaxLinks(t *testing.T, links int) {
	old := maxLinks
	maxLinks = links
	t.Cleanup(func() { maxLinks = old })
}

// SetSplitEvents makes small traces be compared in two parts at once.
func SetSplitEvents(t *testing.T, events uint64) {
	old := splitEvents
	splitEvents = events
	t.Cleanup(func() { splitEvents = old })
}

// SetTableSize makes small traces take several rounds of pairing.
func SetTableSize(t *testing.T, events int) {
	old := tableSize
	tableSize = events
	t.Cleanup(func() { tableSize = old })
}
