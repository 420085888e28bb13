package debug

import "testing"

// SetMaxLinks makes the tree of a small trace take several passes.
func SetMaxLinks(t *testing.T, links int) {
	old := maxLinks
	maxLinks = links
	t.Cleanup(func() { maxLinks = old })
}

// SetPartEvents makes small traces be compared in several parts at once.
func SetPartEvents(t *testing.T, events uint64) {
	old := partEvents
	partEvents = events
	t.Cleanup(func() { partEvents = old })
}

// SetTableSize makes small traces take several rounds of pairing.
func SetTableSize(t *testing.T, events int) {
	old := tableSize
	tableSize = events
	t.Cleanup(func() { tableSize = old })
}
