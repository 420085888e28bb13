package debug

import (
	"bytes"
	"iter"
	"math"
	"unsafe"

	"github.com/systole/systole/perfmonitor/baseline"
	"github.com/systole/systole/trace"
)

// lockstep compares traces that have the same events in the same order, in one
// pass and mostly by comparing memory. It gives up as soon as they do not.
func (c *comparison) lockstep() bool {
	next, stop := iter.Pull(c.runs(c.other, nil))
	defer stop()
	var b *run
	var j int // the events of b that have been compared
	for a := range c.runs(c.lead, nil) {
		for i := 0; i < a.row.Len(); {
			if b == nil || j == b.row.Len() {
				b, _ = next()
				if b == nil {
					return c.cutShort(c.other)
				}
				j = 0
			}
			n := min(a.row.Len()-i, b.row.Len()-j)
			if a.keyAt(i) != b.keyAt(j) || n > 1 && a.keyStep != b.keyStep {
				return false
			}
			c.compareRuns(a, i, b, j, n)
			i, j = i+n, j+n
		}
	}
	if b == nil || j == b.row.Len() {
		b, _ = next()
	}
	return b == nil || c.cutShort(c.lead)
}

// cutShort reports whether s, which has ended before the other trace, had reason to.
func (c *comparison) cutShort(s *side) bool {
	c.partial = c.mayLackAny(s)
	return c.partial
}

// compareRuns compares n events of the lead from i on with those of the other trace from j on.
func (c *comparison) compareRuns(a *run, i int, b *run, j, n int) {
	c.compared += uint64(n)
	x, y := a.row.Bits()[i:i+n], b.row.Bits()[j:j+n]
	alike := a.class.typ.IsInt() == b.class.typ.IsInt() && a.placeAt(i) == b.placeAt(j) && (n == 1 || a.placeStep == b.placeStep)
	if alike && bytes.Equal(memoryOf(x), memoryOf(y)) {
		return
	}
	typ := typeOf(a.class.typ, b.class.typ)
	if c.first.reason != "" && a.row.First.Kind != trace.Eject {
		c.countRuns(a, i, b, j, n, typ)
		return
	}
	for k := range x {
		if alike && x[k] == y[k] {
			continue
		}
		if c.pair(a, i+k, b.row.Value(j+k), b.placeAt(j+k), typ) {
			c.first.events[c.index(c.other)] = new(b.row.Event(j + k))
		}
	}
}

// countRuns is compareRuns where the differences need only be counted. After a
// change of input that is every event, so it has to be quick.
func (c *comparison) countRuns(a *run, i int, b *run, j, n int, typ trace.Type) {
	if c.lead == c.got {
		a, i, b, j = b, j, a, i
	}
	x, y := a.row.Bits()[i:i+n], b.row.Bits()[j:j+n]
	isInt, margin := a.class.typ.IsInt(), c.opts.Tolerance
	sameSort := isInt == b.class.typ.IsInt()
	exact := sameSort && margin == baseline.Margin{}
	shift, shiftStep := a.placeAt(i)-b.placeAt(j), a.placeStep-b.placeStep
	var changed, retimed uint64
	for k := range x {
		switch same := sameSort && x[k] == y[k]; {
		case !same && exact && (isInt || !isNaN(x[k])),
			!same && !margin.Allows(a.row.Value(i+k), b.row.Value(j+k), typ):
			changed++
		case shift != 0:
			retimed++
		}
		shift += shiftStep
	}
	c.changed, c.retimed = c.changed+changed, c.retimed+retimed
}

func isNaN(bits uint64) bool { return bits&math.MaxInt64 > 0x7ff<<52 }

func memoryOf(words []uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 8*len(words))
}
