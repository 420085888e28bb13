package debug

import "slices"

// forgiveReordering clears the moves of arrivals and completions that were paired
// by their order, where both traces have the same ticks after all. A host may
// report them in any order.
func (c *comparison) forgiveReordering() {
	suspects := make([]bool, len(c.classes))
	for _, k := range c.lead.classes {
		if !k.kind.HasValue() && k.byOrder && c.scores[k.number].moved > 0 {
			suspects[k.number] = true
		}
	}
	if !slices.Contains(suspects, true) {
		return
	}
	var sums [2][]uint64
	for i, s := range c.sides() {
		sums[i] = make([]uint64, len(c.classes))
		for r := range c.rows(s, suspects, nil) {
			sums[i][r.class.number] += mix(scramble(r.tick), 0)
		}
	}
	for i, suspect := range suspects {
		if suspect && sums[wantSide][i] == sums[gotSide][i] {
			c.scores[i] = score{compared: c.scores[i].compared}
		}
	}
}
