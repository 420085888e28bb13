package trace_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/systole/systole/trace"
)

// A call is one use of a stream: a block if it has one, else a row if it has a
// step, else a single event or a mark.
type call struct {
	series      *trace.Series
	tick        uint64
	bits        []uint64 // one for each event
	start, step []int32
	block       *blockCall
	ids         []uint64 // of a mark: its job, and then its parent
	byValue     bool     // a single event goes through Stream.Value
	unknown     bool     // and has no known value
}

// A script is the calls of one writer. The series of writer i are in domain(i),
// which is how the checker knows who sent an event.
type script []call

func domain(writer int) string { return fmt.Sprint("w", writer) }

// event works out event i of the call in the plainest way.
func (c *call) event(i int) trace.Event {
	s := c.series
	if s.Kind == trace.Arrival || s.Kind == trace.Completion {
		ids := append(slices.Clone(c.ids), 0, 0)
		return trace.Event{
			Tick: c.tick, Kind: s.Kind, Domain: s.Resource.Domain, PE: s.Resource.PE, Resource: s.Resource,
			Job: ids[0], Parent: ids[1], HasJob: len(c.ids) > 0, HasParent: len(c.ids) > 1,
		}
	}
	var all [4 * trace.MaxRank]int32
	copy(all[:], c.start)
	column := i
	for r := 0; c.block != nil && column >= c.block.rowLen(r); r++ {
		column -= c.block.rowLen(r)
		for j, d := range c.block.rowStep {
			all[j] += d
		}
	}
	for j, d := range c.step {
		all[j] += int32(column) * d
	}
	rest := all[:]
	take := func(rank int) trace.Coord {
		taken := trace.At(rest[:rank]...)
		rest = rest[rank:]
		return taken
	}
	e := trace.Event{Tick: c.tick, Kind: s.Kind, Domain: s.Domain, Re: s.Re, PE: take(s.PERank), Point: take(s.PointRank)}
	e.Element = trace.Element{Name: s.Element, Index: take(s.ElementRank)}
	e.To = trace.Element{Name: s.To, Index: take(s.ToRank)}
	if s.Element == "" {
		e.Element = trace.Element{Name: s.Re, Index: e.Point}
	}
	switch {
	case c.unknown:
		e.Value = trace.Unknown()
	case s.Type == trace.Uint64:
		e.Value = trace.Uint(c.bits[i])
	case s.Type.IsInt():
		e.Value = trace.Int(int64(c.bits[i]))
	default:
		e.Value = trace.Float(math.Float64frombits(c.bits[i]))
	}
	return e
}

func (c *call) send(w *trace.Writer) {
	ints, floats := make([]int64, len(c.bits)), make([]float64, len(c.bits))
	for i, bits := range c.bits {
		ints[i], floats[i] = int64(bits), math.Float64frombits(bits)
	}
	switch s, isInt := w.Stream(*c.series), c.series.Type.IsInt(); {
	case len(c.ids) == 2:
		s.MarkChild(c.tick, c.ids[0], c.ids[1])
	case len(c.ids) == 1:
		s.MarkJob(c.tick, c.ids[0])
	case !c.series.Kind.HasValue():
		s.Mark(c.tick)
	case c.block != nil:
		c.sendBlock(s)
	case c.byValue:
		s.Value(c.tick, c.event(0).Value, c.start...)
	case c.step == nil && isInt:
		s.Int(c.tick, ints[0], c.start...)
	case c.step == nil:
		s.Float(c.tick, floats[0], c.start...)
	case isInt:
		s.Ints(c.tick, ints, c.start, c.step)
	default:
		s.Floats(c.tick, floats, c.start, c.step)
	}
}

func (s script) send(w *trace.Writer) {
	for i := range s {
		s[i].send(w)
	}
}

func countEvents(scripts ...script) (n uint64) {
	for _, s := range scripts {
		for _, c := range s {
			n += uint64(len(c.bits))
		}
	}
	return n
}

// dice makes random scripts from a seed.
type dice struct{ *rand.Rand }

func newDice(seed int) dice { return dice{rand.New(rand.NewPCG(uint64(seed), 1))} }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// coord is mostly small, so that filters often match, and sometimes extreme.
func (d dice) coord() int32 {
	if d.IntN(12) == 0 {
		return pick(d, math.MinInt32, math.MaxInt32, math.MaxInt32-2, 1<<30, int32(d.Uint32()))
	}
	return d.Int32N(7) - 3
}

func (d dice) coords(n int) []int32 {
	list := make([]int32, n)
	for i := range list {
		list[i] = d.coord()
	}
	return list
}

func (d dice) values(n int) []uint64 {
	list := make([]uint64, n)
	for i := range list {
		list[i] = d.Uint64()
		if d.IntN(8) == 0 {
			list[i] = pick[uint64](d, 0, 1, 1<<63, 0x7ff<<52, 0x7ff<<52|1, math.MaxUint64)
		}
	}
	return list
}

func (d dice) rank() int { return pick(d, 0, 1, 1, 2, 2, 3, d.IntN(trace.MaxRank), trace.MaxRank) }

func (d dice) series(writer int, marksOnly bool) *trace.Series {
	if marksOnly || d.IntN(5) == 0 {
		return &trace.Series{Kind: pick(d, trace.Arrival, trace.Completion), Resource: trace.Resource{
			Domain: domain(writer), Kind: pick(d, "", "pe"), Name: pick(d, "", "disk"), PE: trace.At(d.coords(d.rank())...),
		}}
	}
	s := &trace.Series{
		Kind: pick(d, trace.Inject, trace.Compute, trace.Compute, trace.Eject), Domain: domain(writer),
		Re: pick(d, "a", "b", "\"é\\,{\n"), Type: d.numberType(),
		Element: pick(d, "", "A", "B"), PERank: d.rank(), PointRank: d.rank(),
	}
	if s.Element != "" {
		s.ElementRank = d.rank()
	}
	if s.Kind == trace.Eject {
		s.To, s.ToRank = "C", d.rank()
	}
	return s
}

// mixed returns calls of every sort. Many resemble the last one of their series,
// since that is what the coding makes use of.
func (d dice) mixed(writer, calls int) script {
	last, marksOnly := make([]call, pick(d, 1, 3, 8, 8, 400)), d.IntN(10) == 0
	for i := range last {
		s := d.series(writer, marksOnly)
		last[i] = call{series: s, start: make([]int32, s.PERank+s.PointRank+s.ElementRank+s.ToRank)}
	}
	var out script
	tick := pick[uint64](d, 0, 0, 0, 1<<63-20, math.MaxUint64-50)
	for range calls {
		if d.IntN(3) == 0 {
			tick += min(pick[uint64](d, 1, 1, 1, 1, 2, d.Uint64()>>d.IntN(400)), math.MaxUint64-tick)
		}
		c := &last[d.IntN(len(last))]
		c.tick = tick
		switch {
		case !c.series.Kind.HasValue():
			c.bits, c.tick = []uint64{0}, pick(d, tick, tick, tick+9, tick-9, d.Uint64())
			c.ids = []uint64{pick(d, d.Uint64N(4), d.Uint64()), pick(d, d.Uint64N(4), d.Uint64())}[:d.IntN(3)]
		case c.block != nil && d.IntN(4) > 0:
			d.slideBlock(c)
		case c.block == nil && c.bits != nil && d.IntN(2) == 0:
			d.slide(c)
		default:
			*c = d.freshCall(c.series, tick, len(c.start))
		}
		out = append(out, *c)
	}
	return out
}

// freshCall returns a single event, a row or a block of a series with so many coordinates.
func (d dice) freshCall(s *trace.Series, tick uint64, width int) call {
	c := call{series: s, tick: tick, start: d.coords(width), step: d.coords(width)}
	switch d.IntN(5) {
	case 0, 1:
		c.bits, c.step = d.valuesOf(s.Type, 1), nil
		c.byValue = d.IntN(2) == 0
		c.unknown = c.byValue && d.IntN(3) == 0
	case 2, 3:
		c.bits = d.valuesOf(s.Type, pick(d, 1, 2, 8, 9, 20, 70))
	default:
		c.block = d.block(width)
		c.bits = d.valuesOf(s.Type, c.block.count())
	}
	return c
}

func (d dice) numberType() trace.Type {
	named := trace.Type(d.IntN(int(trace.Posit32) + 1))
	return pick(d, named, named, trace.Int8, trace.Uint64, trace.IntType(2+d.IntN(63)), trace.UintType(1+d.IntN(64)))
}

// valuesOf mostly returns values that a type holds.
func (d dice) valuesOf(t trace.Type, n int) []uint64 {
	list := d.values(n)
	if d.IntN(8) == 0 {
		return list
	}
	mask := pick[uint64](d, math.MaxUint64, math.MaxUint64, math.MaxUint64, 1, 0) // some are equal by chance
	for i, bits := range list {
		list[i] = t.Decode(bits & mask).Bits()
	}
	if d.IntN(8) == 0 && n > 0 {
		list[d.IntN(n)] = d.Uint64() >> d.IntN(64)
	}
	return list
}

// slide moves a row along its own line, keeping the values that stay in it.
func (d dice) slide(c *call) {
	by := d.IntN(7) - 3
	bits, start := d.valuesOf(c.series.Type, len(c.bits)), make([]int32, len(c.start))
	for i := range bits {
		if j := i + by; j >= 0 && j < len(bits) && d.IntN(100) > 0 {
			bits[i] = c.bits[j]
		}
	}
	for i, x := range c.start {
		start[i] = x + 1
		if c.step != nil {
			start[i] = x + int32(by)*c.step[i]
		}
	}
	c.bits, c.start = bits, start
}

func (d dice) scripts(writers, calls int) []script {
	scripts := make([]script, writers)
	for i := range scripts {
		scripts[i] = d.mixed(i, calls)
	}
	return scripts
}

// forwarding imitates a systolic array. In each tick a window moves one place along
// each of four lines of elements, which now and then change, and a fifth row is all new.
func (d dice) forwarding(writer, ticks, width int) script {
	passed := &trace.Series{Kind: trace.Compute, Domain: domain(writer), Re: "a", Element: "A", PERank: 1, ElementRank: 2}
	summed := &trace.Series{Kind: trace.Inject, Domain: domain(writer), Re: "c", Type: trace.Int64, PointRank: 1}
	lines := [][]uint64{d.values(ticks + width), d.values(ticks + width), d.values(ticks + width), d.values(ticks + width)}
	var out script
	for tick := range ticks {
		for i, line := range lines {
			at, stride := tick, []int32{1, -1, 3, -2}[i]
			if i%2 == 1 {
				at = ticks - tick
			}
			if d.IntN(60) == 0 {
				line[at+d.IntN(width)]++
			}
			bits := append([]uint64(nil), line[at:at+width]...)
			out = append(out, call{series: passed, tick: uint64(tick), bits: bits, start: []int32{0, int32(i), stride * int32(at)}, step: []int32{1, 0, stride}})
		}
		out = append(out, call{series: summed, tick: uint64(tick), bits: d.values(width), start: []int32{0}, step: []int32{1}})
	}
	return out
}

// counting returns n single events, one a tick from 0.
func counting(writer, n int) script {
	series := &trace.Series{Kind: trace.Compute, Domain: domain(writer), Re: "n", Type: trace.Int64, PointRank: 1}
	out := make(script, n)
	for i := range out {
		out[i] = call{series: series, tick: uint64(i), bits: []uint64{uint64(i)}, start: []int32{int32(i)}}
	}
	return out
}
