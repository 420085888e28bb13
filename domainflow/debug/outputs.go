package debug

import (
	"cmp"
	"slices"

	"github.com/systole/systole/trace"
)

// outputs are the wrong outputs so far.
type outputs struct {
	count  uint64
	listed []wrongOutput
	// unmatched holds ejections with no partner, until the other trace writes their element from another value.
	unmatched map[trace.Element]unmatchedOutput
}

// maxUnmatched bounds the ejections that wait. Past it, one element may count as two wrong outputs.
const maxUnmatched = 1 << 18

type unmatchedOutput struct {
	side  *side
	value trace.Value
	typ   trace.Type
}

type wrongOutput struct {
	name   trace.Element
	values [2]*trace.Value // by side
}

func outputName(e trace.Event) trace.Element { return cmp.Or(e.To, e.Name()) }

// loneOutput takes an ejection with no partner. If the other trace ejects another
// recurrence or point to the same element, that is one output, and may well be right.
func (c *comparison) loneOutput(e trace.Event, u unmatchedOutput) {
	o := &c.outputs
	switch other, waiting := o.unmatched[e.To]; {
	case waiting && other.side != u.side:
		delete(o.unmatched, e.To)
		var values [2]trace.Value
		values[u.side.index] = u.value
		values[other.side.index] = other.value
		if !c.agree(values, typeOf(u.typ, other.typ)) {
			o.add(e.To, [2]*trace.Value{&values[wantSide], &values[gotSide]})
		}
	case waiting || e.To.IsZero() || len(o.unmatched) == maxUnmatched:
		o.addUnmatched(outputName(e), u)
	case o.unmatched == nil:
		o.unmatched = map[trace.Element]unmatchedOutput{e.To: u}
	default:
		o.unmatched[e.To] = u
	}
}

func (o *outputs) addUnmatched(name trace.Element, u unmatchedOutput) {
	var values [2]*trace.Value
	values[u.side.index] = new(u.value)
	o.add(name, values)
}

func (o *outputs) add(name trace.Element, values [2]*trace.Value) {
	o.count++
	if len(o.listed) >= maxListed && name.Compare(o.listed[maxListed-1].name) > 0 && o.count > 4*maxListed {
		return // the list has been trimmed, and this is past its end
	}
	o.listed = append(o.listed, wrongOutput{name, values})
	if len(o.listed) == 4*maxListed {
		o.trim()
	}
}

func (o *outputs) trim() {
	slices.SortFunc(o.listed, func(a, b wrongOutput) int { return a.name.Compare(b.name) })
	o.listed = o.listed[:min(len(o.listed), maxListed)]
}

// finish returns the number of wrong outputs, and the first by name.
func (o *outputs) finish() (count uint64, first []Pair) {
	for name, u := range o.unmatched {
		o.addUnmatched(name, u)
	}
	o.trim()
	for _, w := range o.listed {
		first = append(first, Pair{Name: w.name.String(), Want: w.values[wantSide], Got: w.values[gotSide]})
	}
	return o.count, first
}
