package trace

import (
	"cmp"
	"maps"
	"slices"
)

// A lossLedger sums losses by writer and cause, in bounded memory. The zero ledger is empty.
type lossLedger struct{ sums map[lossKey]Loss }

type lossKey struct {
	writer int
	cause  Cause
}

const maxLedgerEntries = 1000

func (g *lossLedger) add(l Loss) {
	if g.sums == nil {
		g.sums = map[lossKey]Loss{}
	}
	key := lossKey{l.Writer, l.Cause}
	if _, known := g.sums[key]; !known && len(g.sums) >= maxLedgerEntries {
		key.writer = SeveralWriters
	}
	sum := g.sums[key]
	sum.widen(l.Ticks)
	g.sums[key] = Loss{Cause: key.cause, Writer: key.writer, Ticks: sum.Ticks, Events: sum.Events + l.Events}
}

func (g *lossLedger) sorted() []Loss {
	return slices.SortedFunc(maps.Values(g.sums), func(a, b Loss) int {
		return cmp.Or(cmp.Compare(a.Writer, b.Writer), cmp.Compare(a.Cause, b.Cause))
	})
}
