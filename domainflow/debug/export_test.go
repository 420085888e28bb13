package debug

import "testing"

// SetTableSize makes small traces take several rounds of pairing.
func SetTableSize(t *testing.T, events int) {
	old := tableSize
	tableSize = events
	t.Cleanup(func() { tableSize = old })
}
