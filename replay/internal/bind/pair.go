package bind

import (
	"math"

	"github.com/systole/systole/trace"
)

// A pairer walks the samples of a tap beside its events.
type pairer struct {
	tap *Tap
	// These repeat what the probe and the tap say, to spare each sample a miss of the cache.
	timed, lostSamples bool

	event  eventHead
	sample sampleHead

	// The current pair is the event and these. A surplus sample has no event.
	tick    uint64
	value   trace.Value
	surplus bool

	offset  int64
	ahead   bool   // in a timed probe, whether sample is one that has yet to take hold
	holding bool   // and whether value does
	taken   uint64 // in another, the samples read
}

func (m *Model) newPairer(p *Probe, t *Tap, offset int64) *pairer {
	w := &pairer{tap: t, timed: p.Timed, lostSamples: t.LostSamples(), event: m.playEvents(t), sample: sampleHead{head: t.samples.Play()}, offset: offset}
	if p.Timed {
		w.ahead = w.sample.next()
	}
	return w
}

// next moves to the next pair, and reports whether there is one.
func (w *pairer) next() bool {
	if w.timed {
		return w.nextTimed()
	}
	return w.nextCounted()
}

func (w *pairer) nextTimed() bool {
	for w.event.next() {
		w.tick = w.event.tick + uint64(w.offset)
		if wrapped := w.tick < w.event.tick != (w.offset < 0); wrapped {
			continue
		}
		for w.ahead && w.sample.tick <= w.tick {
			w.value = w.sample.value
			w.holding = w.sample.present
			w.ahead = w.sample.next()
		}
		if w.holding {
			return true
		}
	}
	return false
}

func (w *pairer) nextCounted() bool {
	t := w.tap
	for w.sample.next() {
		n := w.taken
		w.taken++
		if w.lostSamples && n >= t.firstGap && n < t.lastGap {
			continue // between two gaps, there is no telling which event it is
		}
		if w.lostSamples && n == t.lastGap {
			for range t.Events() - (t.Samples() - t.lastGap) - t.firstGap {
				w.event.next()
			}
		}
		w.tick = w.sample.tick
		w.value = w.sample.value
		w.surplus = !w.event.next()
		return true
	}
	return false
}

// LostSamples reports whether a tap has too few samples, and a gap may be why.
func (t *Tap) LostSamples() bool { return t.gapped && t.Samples() < t.Events() }

// DismissIdleGaps forgets the gaps of the taps whose samples agree better with
// the model if none was lost there, as when dumping was off only for a reset.
func (m *Model) DismissIdleGaps() error {
	for _, p := range m.Probes {
		for _, t := range p.Taps {
			if !t.LostSamples() {
				continue
			}
			if err := m.loadValues(); err != nil {
				return err
			}
			withGaps := m.score(p, t, 0)
			t.gapped = false
			t.gapped = m.score(p, t, 0).agreed <= withGaps.agreed
		}
	}
	return nil
}

// A score says how well samples agree with the model.
type score struct {
	paired, agreed uint64
	// until is the model's tick of the first event that does not agree.
	until uint64
}

func (m *Model) score(p *Probe, t *Tap, offset int64) score {
	s := score{until: math.MaxUint64}
	w := m.newPairer(p, t, offset)
	for w.next() && !w.surplus {
		s.paired++
		if !w.value.IsUnknown() && gist(w.value) == gist(w.event.value) {
			s.agreed++
		} else {
			s.until = min(s.until, w.event.tick)
		}
	}
	return s
}

// gist is what two values must share to count as agreeing when samples are
// lined up. It forgives a float its last bits, since simulators print 16 digits.
func gist(v trace.Value) uint64 {
	switch {
	case v.IsInt():
		return v.Bits()
	case math.IsNaN(v.Float()):
		return math.MaxUint64
	}
	return (v.Bits() + 0x80) >> 8
}

// Unsampled counts the events of a timed probe that fall outside its samples.
func (m *Model) Unsampled(p *Probe) (events uint64) {
	for _, t := range p.Taps {
		events += t.Events() - m.score(p, t, p.Offset).paired
	}
	return events
}
