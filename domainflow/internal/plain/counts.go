package plain

import (
	"fmt"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
)

// firstReader returns the least point among those that read a value first, within a fold unless that is nil.
func (m *Model) firstReader(v Value, within *fold) (first poly.Vec, ok bool) {
	for _, p := range m.readers[v] {
		if (within == nil || m.foldOf(p) == within) && (!ok || m.tick(p) < m.tick(first)) {
			first, ok = p, true
		}
	}
	return first, ok
}

// Ticks returns the tick of a value's event, and the first in which it can be ejected.
func (m *Model) Ticks(v Value) (event, release int64) {
	p, read := m.firstReader(v, nil)
	switch {
	case m.equations[v] != nil:
		event, pe := m.Place(v.At)
		if m.unload > 0 && m.stationary[v.Rec] {
			return event, m.foldOf(v.At).end + m.unload - pe[0]
		}
		return event, event + 1
	case !read:
		return 0, 1
	}
	event, pe := m.Place(p)
	if m.isPreloaded(v) {
		event = m.foldOf(p).start - 1 - pe[0]
	}
	return event - 1, event
}

// An ejection is a write that stands.
type ejection struct {
	*ir.Output
	at       poly.Vec
	operands []Value
	tick     int64
	fold     *fold // of its latest operand
}

func (m *Model) ejections() []ejection {
	var all []ejection
	places := map[element]int{}
	for _, out := range m.domain.Outputs {
		for p := range out.Region.Points() {
			x, latest := ejection{Output: out, at: p}, int64(-1)
			for _, read := range out.Expr.Reads {
				v := Value{read.Rec, read.Index.Apply(p)}
				event, release := m.Ticks(v)
				x.operands, x.tick = append(x.operands, v), max(x.tick, release)
				if event > latest {
					latest, x.fold = event, m.home(v)
				}
			}
			written := element{out.Tensor, out.Index.Apply(p)}
			if place, seen := places[written]; seen {
				all[place] = x
				continue
			}
			places[written] = len(all)
			all = append(all, x)
		}
	}
	return all
}

// home returns the fold that computes a value or reads it first, or else the first fold.
func (m *Model) home(v Value) *fold {
	if m.equations[v] != nil {
		return m.foldOf(v.At)
	}
	if p, read := m.firstReader(v, nil); read {
		return m.foldOf(p)
	}
	return m.folds[0]
}

// inputs returns the injected values that have an event.
func (m *Model) inputs() (inputs []Value) {
	seen := map[Value]bool{}
	add := func(values []Value) {
		for _, v := range values {
			if m.equations[v] == nil && !seen[v] {
				seen[v], inputs = true, append(inputs, v)
			}
		}
	}
	for _, v := range m.values {
		add(m.operands(v))
	}
	for _, x := range m.ejections() {
		add(x.operands)
	}
	return inputs
}

// laterFolds returns the folds that read a value, other than its home.
func (m *Model) laterFolds(v Value) (folds []*fold) {
	for _, p := range m.readers[v] {
		if f := m.foldOf(p); f != m.home(v) && !slices.Contains(folds, f) {
			folds = append(folds, f)
		}
	}
	return folds
}

// A meter is the words of a resource, the ticks that have any, and the most in one.
type meter struct{ words, busy, peak int64 }

// peName names a PE among the meters.
func peName(pe poly.Vec) string { return fmt.Sprint("PE ", pe[:3]) }

// flowName names a flow among the meters.
func flowName(rec *ir.Recurrence, dependence poly.Vec) string {
	return fmt.Sprint(rec.Name, " along ", dependence[:poly.MaxRank])
}

// meters counts the ticks up to one at every PE, flow and port that has a word, and returns the most live values too.
func (m *Model) meters(through int64) (meters map[string]meter, peakLive int64) {
	words := map[string]map[int64]int64{}
	add := func(name string, tick int64) {
		if tick > through {
			return
		}
		if words[name] == nil {
			words[name] = map[int64]int64{}
		}
		words[name][tick]++
	}
	m.eachWord(add)
	meters = map[string]meter{}
	for name, byTick := range words {
		read := meter{busy: int64(len(byTick))}
		for _, n := range byTick {
			read.words += n
			read.peak = max(read.peak, n)
		}
		meters[name] = read
	}
	peakLive = meters["live"].peak
	delete(meters, "live")
	return meters, peakLive
}

func (m *Model) eachWord(add func(name string, tick int64)) {
	refetch := func(v Value) {
		for _, f := range m.laterFolds(v) {
			p, _ := m.firstReader(v, f)
			add("refetch", m.tick(p)-1)
		}
	}
	read := func(e *ir.Expr, tick int64) {
		for _, t := range e.Tensors {
			add(t.Tensor.Name+" read", tick)
		}
	}
	for _, f := range m.folds {
		for _, p := range f.points {
			tick, pe := m.Place(p)
			add(peName(pe), tick)
		}
	}
	for _, v := range m.values {
		made, last := m.tick(v.At), int64(-1)
		for _, p := range m.readers[v] {
			last = max(last, m.tick(p))
			if p != v.At && m.foldOf(p) == m.foldOf(v.At) {
				add(flowName(v.Rec, p.Sub(v.At)), made)
			}
		}
		for tick := made; tick <= last; tick++ {
			add("live", tick)
		}
		if m.laterFolds(v) != nil {
			add("spill", made)
		}
		refetch(v)
	}
	for _, v := range m.inputs() {
		event, _ := m.Ticks(v)
		if e := m.injection(v).Expr; len(e.Tensors) > 0 {
			read(e, event)
			refetch(v)
		}
	}
	for _, x := range m.ejections() {
		read(x.Expr, x.tick)
		add(x.Tensor.Name+" write", x.tick)
	}
}
