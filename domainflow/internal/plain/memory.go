package plain

import (
	"maps"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
)

type element struct {
	tensor *ir.Tensor
	index  poly.Vec
}

// A datum is an element of a tensor, or a computed value that passes between folds.
type datum struct {
	element
	value Value
}

func (d datum) operand() string {
	if d.tensor != nil {
		return d.tensor.Name
	}
	return d.value.Rec.Name
}

func (m *Model) bits(d datum) int64 {
	if d.tensor == nil {
		return int64(d.value.Rec.Type.Bits())
	}
	widest := 0
	for _, in := range m.domain.Injections {
		if in.Expr.ReadsTensor(d.tensor) {
			widest = max(widest, in.Rec.Type.Bits())
		}
	}
	if widest == 0 {
		widest = d.tensor.Feeds.Bits()
	}
	return int64(widest)
}

// users returns, for each datum, the places of the folds that take it in.
func (m *Model) users() map[datum]map[int]bool {
	users := map[datum]map[int]bool{}
	use := func(d datum, f *fold) {
		if users[d] == nil {
			users[d] = map[int]bool{}
		}
		users[d][f.place] = true
	}
	useElements := func(e *ir.Expr, p poly.Vec, f *fold) {
		for _, read := range e.Tensors {
			use(datum{element: element{read.Tensor, read.Index.Apply(p)}}, f)
		}
	}
	for _, v := range m.inputs() {
		for _, f := range append(m.laterFolds(v), m.home(v)) {
			useElements(m.injection(v).Expr, v.At, f)
		}
	}
	for _, v := range m.values {
		for _, f := range m.laterFolds(v) {
			origin := v
			for m.equations[origin] != nil && m.equations[origin].Expr.IsCopy() {
				origin = m.operands(origin)[0]
			}
			if m.equations[origin] == nil {
				useElements(m.injection(origin).Expr, origin.At, f)
			} else {
				use(datum{value: v}, f)
			}
		}
	}
	for _, x := range m.ejections() {
		useElements(x.Expr, x.at, x.fold)
	}
	return users
}

// bytes are what each fold reads from DRAM and writes there, and what each operand needs, if any.
type bytes struct {
	read, written []int64
	needs         map[string]int64
}

func (m *Model) traffic() bytes {
	users, waiting := m.users(), map[string][]int64{}
	for d, folds := range users {
		if waiting[d.operand()] == nil {
			waiting[d.operand()] = make([]int64, len(m.folds))
		}
		places := slices.Sorted(maps.Keys(folds))
		if d.tensor == nil {
			places = slices.Insert(places, 0, m.foldOf(d.value.At).place)
		}
		for boundary := places[0]; boundary < places[len(places)-1]; boundary++ {
			waiting[d.operand()][boundary] += m.bits(d)
		}
	}
	t := bytes{make([]int64, len(m.folds)), make([]int64, len(m.folds)), map[string]int64{}}
	for operand, bits := range waiting {
		if most := slices.Max(bits); most > 0 {
			t.needs[operand] = (most + 7) / 8
		}
	}
	for d, folds := range users {
		size, limited := m.Buffers[d.operand()]
		switch {
		case limited && t.needs[d.operand()] > size:
			for place := range folds {
				t.read[place] += m.bits(d)
			}
			if d.tensor == nil {
				t.written[m.foldOf(d.value.At).place] += m.bits(d)
			}
		case d.tensor != nil:
			t.read[slices.Min(slices.Collect(maps.Keys(folds)))] += m.bits(d)
		}
	}
	for _, x := range m.ejections() {
		t.written[x.fold.place] += int64(x.Tensor.Type.Bits())
	}
	for place := range m.folds {
		t.read[place] = (t.read[place] + 7) / 8
		t.written[place] = (t.written[place] + 7) / 8
	}
	return t
}

// stall makes the folds wait for the channel.
func (m *Model) stall() {
	m.bytes = m.traffic()
	if m.Bandwidth == 0 {
		return
	}
	var unstalled []int64
	for _, f := range m.folds {
		unstalled = append(unstalled, f.start-1-m.preload)
	}
	unstalled = append(unstalled, m.Cycles)
	var moved, start, length int64
	for place, f := range m.folds {
		quarters := 4 * (m.read[place] + m.written[place])
		moved = max(moved, start) + (quarters+m.Bandwidth-1)/m.Bandwidth
		after := start + length
		length = unstalled[place+1] - unstalled[place]
		start = max(after, moved-length)
		m.StallCycles = start - unstalled[place]
		f.offset += m.StallCycles
		f.start += m.StallCycles
		f.end += m.StallCycles
	}
	m.Cycles = start + length
}
