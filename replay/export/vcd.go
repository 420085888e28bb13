package export

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"math"
	"math/bits"
	"strconv"

	"github.com/systole/systole/internal/number"
	"github.com/systole/systole/replay/internal/pegrid"
	"github.com/systole/systole/trace"
)

// maxLanes bounds the signals of a VCD file, each of which is declared and kept in memory.
const maxLanes = 1 << 21

// VCD writes a value change dump, in which a tick lasts [trace.Run.TickLength],
// or else a nanosecond.
//
// Each PE is a scope. In it a recurrence a has the signal a, a real or a bit
// vector, and the bit a_valid, which is set in the ticks that compute it.
// Injections and ejections are a_in and a_out. Where a PE has several values of
// a in one tick, the others are a_2, a_3 and so on. A resource of the host's is
// a scope with the counts arrivals, completions and jobs.
func VCD(ctx context.Context, w io.Writer, r *trace.Reader, opts Options) error {
	s, err := survey(ctx, r, opts)
	if err != nil {
		return err
	}
	s.total += s.values // one pass to declare and one to dump
	v := &vcd{selection: s, out: output{w: w}, queues: newQueues(s)}
	if err := v.queues.countEarlier(); err != nil {
		return err
	}
	if err := v.findSignals(); err != nil {
		return err
	}
	if err := v.writeHeader(); err != nil {
		return err
	}
	if err := v.writeChanges(); err != nil {
		return err
	}
	return s.finish()
}

type vcd struct {
	*selection
	out      output
	queues   *queues
	families []*family
	bySeries []*family
	counters [][3]code // of each queue: arrivals, completions and jobs
	codes    code      // how many are given out

	perTick uint64 // units of the timescale
	now     uint64
	stamped bool    // whether now has been written
	raised  []*lane // those whose valid bit is set
}

// A family is the values of one recurrence, kind and type, on every PE.
type family struct {
	familyKey
	pes     pegrid.Extent
	signals pegrid.Table[signal]
	// widened says that a host's value does not fit the type, so that all take 64 bits.
	widened bool
	// unknowns says that a value is unknown, which a real cannot be.
	unknowns bool
	lanes    int         // of the widest signal
	names    []laneNames // of each of those
}

// isReal reports whether the family's variables are reals, and not vectors.
func (f *family) isReal() bool { return !f.typ.IsInt() && !f.unknowns }

func (f *family) width() int {
	if f.widened || f.isReal() {
		return 64
	}
	return f.typ.Bits()
}

type familyKey struct {
	domain, re string
	kind       trace.Kind
	typ        trace.Type
}

// A signal is a family on one PE. It has a lane for each value of its busiest tick.
type signal struct {
	first  lane
	others []lane
	tick   uint64
	taken  int32 // lanes, in that tick
	lanes  int32 // 0 if the PE has none of the family
}

func (s *signal) lane(i int32) *lane {
	if i == 0 {
		return &s.first
	}
	return &s.others[i-1]
}

// A lane is two variables: a value, and the valid bit that has the next code.
type lane struct {
	code  code
	valid bool
	known bool   // whether bits has been written
	bits  uint64 // the latest value
	tick  uint64 // of that value
}

// take returns the number of the first lane that is free in a tick.
func (s *signal) take(tick uint64) int32 {
	if s.tick != tick {
		s.tick = tick
		s.taken = 0
	}
	s.taken++
	return s.taken - 1
}

// A code identifies a variable.
type code uint32

func (c code) append(b []byte) []byte {
	const first, base = '%', '~' - '%' + 1 // without # and $, which begin times and keywords
	for ; c >= base; c /= base {
		b = append(b, byte(first+c%base))
	}
	return append(b, byte(first+c))
}

// findSignals reads the values once to learn which lanes each PE needs.
func (v *vcd) findSignals() error {
	v.bySeries = make([]*family, len(v.reader.Series()))
	byKey := map[familyKey]*family{}
	for _, s := range v.series {
		if s.Kind.HasValue() {
			key := familyKey{s.Domain, s.Re, s.Kind, s.Type}
			if byKey[key] == nil {
				byKey[key] = &family{familyKey: key}
				v.families = append(v.families, byKey[key])
			}
			byKey[key].pes.Add(s.pes)
			v.bySeries[s.id] = byKey[key]
		}
	}
	for _, f := range v.families {
		f.signals = pegrid.New[signal](&f.pes)
	}
	lanes := 0
	return v.eachValueRow(func(row *trace.Row) error {
		f := v.bySeries[row.Series]
		format := number.Of(f.typ)
		for i, s := range f.signals.Along(row) {
			if value := row.Value(i); value.IsUnknown() {
				f.unknowns = true
			} else if !format.Fits(value.Bits()) {
				f.widened = true
			}
			if s.take(row.First.Tick) < s.lanes {
				continue
			}
			if s.lanes > 0 {
				s.others = append(s.others, lane{})
			}
			s.lanes++
			f.lanes = max(f.lanes, int(s.lanes))
			lanes++
		}
		if lanes > maxLanes {
			return fmt.Errorf("a VCD file of this trace would have more than %d signals: %s", maxLanes, narrowHint)
		}
		return nil
	})
}

// writeChanges merges the values with the queues' turns.
func (v *vcd) writeChanges() error {
	next, stop := iter.Pull2(v.queues.turns())
	defer stop()
	t, err, more := next()
	turnsThrough := func(tick uint64) error {
		for ; more && err == nil && t.tick <= tick; t, err, more = next() {
			v.moveTo(t.tick)
			t.queue.add(t.traffic)
			v.writeCounters(t.queue)
			if err := v.out.spill(); err != nil {
				return err
			}
		}
		return err
	}
	if err := v.eachValueRow(func(row *trace.Row) error {
		if err := turnsThrough(row.First.Tick); err != nil {
			return err
		}
		v.writeRow(row)
		return v.out.spill()
	}); err != nil {
		return err
	}
	if err := turnsThrough(math.MaxUint64); err != nil {
		return err
	}
	if v.now < math.MaxUint64/v.perTick {
		v.moveTo(v.now + 1) // gives the last tick its width
		v.stamp()
	}
	v.lowerStale()
	return v.out.flush()
}

// moveTo ends the present tick, unless it is the one given.
func (v *vcd) moveTo(tick uint64) {
	if tick == v.now {
		return
	}
	v.lowerStale()
	if v.now+1 < tick {
		v.now++
		v.stamped = false
		v.lowerStale()
	}
	v.now = tick
	v.stamped = false
}

// lowerStale clears the valid bits of the lanes that got no value in this tick.
func (v *vcd) lowerStale() {
	kept := v.raised[:0]
	for _, l := range v.raised {
		l.valid = l.tick == v.now
		if l.valid {
			kept = append(kept, l)
		} else {
			v.writeBit('0', l.code+1)
		}
	}
	v.raised = kept
}

func (v *vcd) writeRow(row *trace.Row) {
	v.moveTo(row.First.Tick)
	f := v.bySeries[row.Series]
	for i, s := range f.signals.Along(row) {
		l := s.lane(s.take(v.now))
		switch value := row.Value(i); {
		case value.IsUnknown():
			l.known = false
			v.writeUnknown(l.code)
		case !l.known || l.bits != value.Bits():
			l.known = true
			l.bits = value.Bits()
			v.writeValue(f, value, l.code)
		}
		l.tick = v.now
		if !l.valid {
			l.valid = true
			v.raised = append(v.raised, l)
			v.writeBit('1', l.code+1)
		}
	}
}

func (v *vcd) writeValue(f *family, value trace.Value, c code) {
	switch {
	case f.isReal():
		v.writeReal(value.Float(), c)
	case f.widened || value.IsInt():
		v.writeVector(value.Bits(), f.width(), c)
	default:
		v.writeVector(f.typ.Encode(value), f.width(), c)
	}
}

func (v *vcd) writeUnknown(c code) {
	v.stamp()
	v.out.b = append(c.append(append(v.out.b, "bx "...)), '\n')
}

func (v *vcd) writeCounters(q *queue) {
	for i, count := range [...]int64{q.arrivals, q.completions, q.jobs()} {
		if v.hasCounter(i) {
			v.writeVector(uint64(count), 64, v.counters[q.index][i])
		}
	}
}

// hasCounter reports whether the selected kinds suffice for one of a queue's counters.
func (v *vcd) hasCounter(i int) bool {
	arrivals, completions := v.selects(trace.Arrival), v.selects(trace.Completion)
	return [...]bool{arrivals, completions, arrivals && completions}[i]
}

func (v *vcd) stamp() {
	if !v.stamped {
		v.stamped = true
		v.out.b = append(strconv.AppendUint(append(v.out.b, '#'), v.now*v.perTick, 10), '\n')
	}
}

func (v *vcd) writeBit(bit byte, c code) {
	v.stamp()
	v.out.b = append(c.append(append(v.out.b, bit)), '\n')
}

func (v *vcd) writeVector(x uint64, width int, c code) {
	v.stamp()
	b := appendBinary(append(v.out.b, 'b'), x&(math.MaxUint64>>(64-width)))
	v.out.b = append(c.append(append(b, ' ')), '\n')
}

// appendBinary is strconv.AppendUint in base 2, eight digits at a step.
func appendBinary(b []byte, x uint64) []byte {
	digits := max(bits.Len64(x), 1)
	end := len(b) + digits
	for x <<= 64 - digits; len(b) < end; x <<= 8 {
		// The product has a copy of the byte every nine bits, so a different bit ends each of its bytes.
		spread := (x >> 56) * 0x8040201008040201 >> 7 & 0x0101010101010101
		b = binary.LittleEndian.AppendUint64(b, spread|0x3030303030303030)
	}
	return b[:end]
}

func (v *vcd) writeReal(x float64, c code) {
	v.stamp()
	b := strconv.AppendFloat(append(v.out.b, 'r'), x, 'g', -1, 64)
	v.out.b = append(c.append(append(b, ' ')), '\n')
}
