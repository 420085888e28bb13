package bind

import (
	"encoding/binary"

	"github.com/systole/systole/replay/internal/spill"
	"github.com/systole/systole/trace"
)

// A Tap is a probe on one PE.
type Tap struct {
	PE trace.Coord
	// Signal names what is sampled, if it has a name.
	Signal string

	events     eventTape
	values     spill.Tape // of those, if they are needed
	samples    spill.Tape
	lastSample uint64 // its tick

	// Samples before the first gap count from the model's first event. Those from
	// the last gap on can be counted back from its last.
	gapped            bool
	firstGap, lastGap uint64 // numbers of samples before them
}

// Events returns the number of the model's events.
func (t *Tap) Events() uint64 { return t.events.count }

// Samples returns the number of samples of a probe that is not timed.
func (t *Tap) Samples() uint64 { return t.samples.Len() }

// Add takes a sample. Ticks must not go back. In a timed probe, the value holds until the next.
func (t *Tap) Add(tick uint64, v trace.Value) {
	b := t.samples.Begin(binary.MaxVarintLen64 + 1 + spill.MaxValue)
	b = append(binary.AppendUvarint(b, tick-t.lastSample), 1)
	t.samples.End(spill.AppendValue(b, v))
	t.lastSample = tick
}

// Pause says that nothing is sampled from a tick on, until the next [Tap.Add].
// If the run goes on, samples may be lost.
func (p *Probe) Pause(tick uint64, runGoesOn bool) {
	for _, t := range p.Taps {
		switch {
		case p.Timed:
			t.samples.Append(append(binary.AppendUvarint(nil, tick-t.lastSample), 0))
			t.lastSample = tick
		case runGoesOn:
			if !t.gapped {
				t.firstGap = t.Samples()
			}
			t.gapped = true
			t.lastGap = t.Samples()
		}
	}
}

// A sampleHead reads the samples of a tap.
type sampleHead struct {
	head    spill.Head
	tick    uint64
	value   trace.Value
	present bool // false for a pause
}

func (h *sampleHead) next() bool {
	record := h.head.Unread()
	if len(record) == 0 {
		return false
	}
	ticks, n := binary.Uvarint(record)
	h.tick += ticks
	h.present = record[n] == 1
	rest := record[n+1:]
	if h.present {
		h.value, rest = spill.CutValue(rest)
	}
	h.head.Skip(len(record) - len(rest))
	return true
}
