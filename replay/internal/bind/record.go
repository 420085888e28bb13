package bind

import (
	"cmp"
	"container/heap"

	"github.com/systole/systole/trace"
)

// Describe lists what a trace of the samples holds.
func (m *Model) Describe() []trace.Probe {
	probes := make([]trace.Probe, len(m.Probes))
	for i, p := range m.Probes {
		probes[i] = trace.Probe{Domain: p.Domain, Re: p.Re, Kind: p.Kind}
		for _, t := range p.Taps {
			if t.Signal != "" {
				probes[i].Signals = append(probes[i].Signals, trace.Signal{PE: t.PE, Name: t.Signal})
			}
		}
	}
	return probes
}

// Record writes each sample, at its own tick, as the event that it is paired
// with. A surplus sample is an event with no lattice point.
func (m *Model) Record(w *trace.Writer) error {
	due := agenda{byTick: map[uint64]*appointment{}}
	for _, p := range m.Probes {
		for _, t := range p.Taps {
			if pair := m.newPairer(p, t, p.Offset); pair.next() {
				due.add(pair)
			}
		}
	}
	streams := make([]*trace.Stream, len(m.series))
	for len(due.ticks) > 0 {
		if err := cmp.Or(m.ctx.Err(), w.Err()); err != nil {
			return err
		}
		now := due.take()
		for _, pair := range now.pairers {
			more := true
			for more && pair.tick == now.tick {
				m.recordPair(w, streams, pair)
				more = pair.next()
			}
			if more {
				due.add(pair)
			}
		}
		due.spare = now
	}
	return m.rack.Err()
}

func (m *Model) recordPair(w *trace.Writer, streams []*trace.Stream, pair *pairer) {
	e := &pair.event
	declared := &m.series[e.series]
	switch typ := TypeFor(declared.Type, pair.value); {
	case pair.surplus:
		s := trace.Series{Kind: declared.Kind, Domain: declared.Domain, Re: declared.Re, Type: typ, PERank: len(e.pe)}
		w.Stream(s).Value(pair.tick, pair.value, e.pe...)
	case typ != declared.Type:
		s := *declared
		s.Type = typ
		w.Stream(s).Value(pair.tick, pair.value, e.place...)
	default:
		if streams[e.series] == nil {
			streams[e.series] = w.Stream(*declared)
		}
		streams[e.series].Value(pair.tick, pair.value, e.place...)
	}
}

// TypeFor returns declared if a series of that type can keep v, and otherwise the type of v.
func TypeFor(declared trace.Type, v trace.Value) trace.Type {
	if v.IsUnknown() || declared.Value(v.Bits()) == v {
		return declared
	}
	return v.Type()
}

// An agenda holds pairers by the tick of their next pair. Most share a few
// ticks, so it is much cheaper than a heap of the pairers themselves.
type agenda struct {
	byTick map[uint64]*appointment
	ticks  tickHeap
	latest *appointment // that was added to
	spare  *appointment
}

type appointment struct {
	tick    uint64
	pairers []*pairer
}

func (a *agenda) add(p *pairer) {
	if a.latest == nil || a.latest.tick != p.tick {
		a.latest = a.byTick[p.tick]
	}
	if a.latest == nil {
		a.latest = cmp.Or(a.spare, new(appointment))
		a.spare = nil
		*a.latest = appointment{p.tick, a.latest.pairers[:0]}
		a.byTick[p.tick] = a.latest
		heap.Push(&a.ticks, a.latest)
	}
	a.latest.pairers = append(a.latest.pairers, p)
}

// take removes the earliest appointment.
func (a *agenda) take() *appointment {
	first := heap.Pop(&a.ticks).(*appointment)
	delete(a.byTick, first.tick)
	a.latest = nil
	return first
}

type tickHeap []*appointment

func (h tickHeap) Len() int           { return len(h) }
func (h tickHeap) Less(i, j int) bool { return h[i].tick < h[j].tick }
func (h tickHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *tickHeap) Push(a any)        { *h = append(*h, a.(*appointment)) }

func (h *tickHeap) Pop() any {
	old := *h
	*h = old[:len(old)-1]
	return old[len(old)-1]
}
