package trace_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/systole/systole/trace"
)

// A flow is how far the elements on an array move in a tick.
type flow struct{ down, along int }

var (
	stationary = flow{0, 0}
	alongRows  = flow{0, 1}
	flows      = []flow{stationary, alongRows, {0, -1}, {1, 0}, {-1, 0}, {1, 1}}
)

// array imitates a square array over which a plane of elements flows. It fills
// from a corner as a wavefront does, so its first ticks have two trapezoids.
func (d dice) array(ticks, side int, typ trace.Type, f flow) script {
	series := &trace.Series{Kind: trace.Compute, Domain: domain(0), Re: "a", Type: typ, Element: "A", PERank: 2, ElementRank: 2}
	plane := map[[2]int]uint64{}
	var out script
	add := func(tick, first int, b *blockCall) {
		c := call{series: series, tick: uint64(tick), block: b, step: []int32{0, 1, -1, 0}}
		b.stride, b.rowStep, b.lane = 1, []int32{1, 0, -1, 1}, 0
		for r := range b.rows {
			for column := range b.rowLen(r) {
				at := [2]int{first + r - tick*f.down, column - tick*f.along}
				if _, ok := plane[at]; !ok {
					plane[at] = typ.Decode(d.Uint64()).Bits()
				}
				if c.bits == nil {
					c.start = []int32{int32(first), 0, int32(-at[0] - at[1]), int32(at[0])}
				}
				c.bits = append(c.bits, plane[at])
			}
		}
		out = append(out, c)
	}
	for tick := range ticks {
		full := min(max(tick+2-side, 0), side)
		if full > 0 {
			add(tick, 0, &blockCall{rows: full, length: side})
		}
		if rest := min(tick+1, side) - full; rest > 0 {
			add(tick, full, &blockCall{rows: rest, length: tick + 1 - full, taper: -1})
		}
	}
	return out
}

// storedBytes returns the bytes of values in a file, and those of its records.
func storedBytes(data []byte) (values, records int) {
	for _, p := range split(data) {
		if p.Type == typeEvents {
			values += int(p.Values)
			records += len(p.payload) - int(p.Values)
		}
	}
	return values, records
}

func TestBlocksStoreForwardedValuesOnce(t *testing.T) {
	const ticks, side = 150, 16
	for i, f := range flows {
		typ := []trace.Type{trace.Int8, trace.Float32, trace.Float64, trace.Posit16, trace.IntType(20)}[i%5]
		t.Run(fmt.Sprint(f, typ), func(t *testing.T) {
			s := newDice(i).array(ticks, side, typ, f)
			data := record(t, trace.Options{}, s)
			sent{scripts: []script{s}}.check(t, data)
			checkBySpec(t, data, sent{scripts: []script{s}})
			// Each direction of flow brings in a side of new values a tick. As the array
			// fills, and when the memo starts afresh, a few more blocks are stored whole.
			fresh := ticks*side*(f.down*f.down+f.along*f.along) + side*side
			most := (fresh + 12*side*side) * ((typ.Bits() + 7) / 8)
			if values, records := storedBytes(data); values > most || records > 10*len(s) {
				t.Errorf("%d bytes of values, want at most %d; %d bytes for %d records", values, most, records, len(s))
			}
		})
	}
}

func TestLargeBlocksAreSplit(t *testing.T) {
	d := newDice(1)
	s := d.array(1, 1, trace.Int16, stationary)
	for _, b := range []blockCall{{rows: 5000, length: 1}, {rows: 2, length: 4100, taper: -4100}, {rows: 70, length: 1, taper: 1}} {
		b.stride, b.rowStep = 1, s[0].block.rowStep
		c := s[0]
		c.block, c.bits = &b, d.valuesOf(trace.Int16, b.count())
		s = append(s, c, c)
	}
	for _, ring := range []int{tinyRing, 64 << 10, 64 << 20} {
		sent{scripts: []script{s}}.check(t, record(t, trace.Options{RingBytes: ring}, s))
	}
}

func TestValuesTakeTheirOwnWidth(t *testing.T) {
	const n = 100
	for typ, size := range map[trace.Type]int{
		trace.IntType(4): 1, trace.UintType(1): 1, trace.Uint8: 1, trace.IntType(9): 2, trace.IntType(24): 3, trace.UintType(48): 6,
		trace.Float4E2M1FN: 1, trace.Float8E4M3FN: 1, trace.Posit8: 1, trace.Float16: 2, trace.BFloat16: 2, trace.Posit16: 2,
		trace.Float32: 4, trace.Posit32: 4, trace.Float64: 8, trace.Uint64: 8,
	} {
		d := newDice(1)
		row := call{series: &trace.Series{Kind: trace.Inject, Domain: domain(0), Re: "x", Type: typ}, step: []int32{}}
		var s script
		for range n {
			bits := typ.Decode(d.Uint64()).Bits()
			row.bits = append(row.bits, bits)
			s = append(s, call{series: row.series, bits: []uint64{bits}, byValue: !typ.IsInt()})
		}
		block := row
		block.block = &blockCall{rows: 10, length: n / 10, stride: 1}
		s = append(s, row, block)
		data := record(t, trace.Options{}, s)
		sent{scripts: []script{s}}.check(t, data)
		checkBySpec(t, data, sent{scripts: []script{s}})
		if values, _ := storedBytes(data); values != 3*n*size {
			t.Errorf("%d values of %v take %d bytes, want %d each", 3*n, typ, values, size)
		}
	}
}

func TestValuesOutsideTheirTypeAreKept(t *testing.T) {
	for typ, value := range map[trace.Type]trace.Value{
		trace.Int8: trace.Int(-2000), trace.IntType(4): trace.Int(100), trace.Uint8: trace.Int(-1), trace.Int32: trace.Int(1 << 31),
		trace.Float32: trace.Float(0.1), trace.Float16: trace.Float(1e6), trace.Posit8: trace.Float(math.Inf(1)),
	} {
		series := &trace.Series{Kind: trace.Compute, Domain: domain(0), Re: "x", Type: typ}
		one, row := []uint64{value.Bits()}, []uint64{0, value.Bits(), 0, 0}
		s := script{
			{series: series, bits: []uint64{0}}, {series: series, bits: one, byValue: true}, {series: series, bits: one},
			{series: series, bits: row, step: []int32{}}, {series: series, bits: row, block: &blockCall{rows: 2, length: 2, stride: 1}},
		}
		sent{scripts: []script{s}}.check(t, record(t, trace.Options{}, s))
	}
}

func TestMisshapenBlocksAreRefused(t *testing.T) {
	one := []int32{0}
	for _, c := range []struct {
		change func(b *trace.Block)
		want   string
		lost   uint64
	}{
		{func(b *trace.Block) { b.Offset = 1 }, "outside its 6 values", 6},
		{func(b *trace.Block) { b.Offset = -1 }, "outside its 6 values", 6},
		{func(b *trace.Block) { b.Stride = -1 }, "outside its 6 values", 6},
		{func(b *trace.Block) { b.Taper = 1 }, "outside its 6 values", 7},
		{func(b *trace.Block) { b.Stride = math.MinInt }, "outside its 6 values", 6},
		{func(b *trace.Block) { b.Rows, b.Offset = 1, math.MaxInt }, "outside its 6 values", 3},
		{func(b *trace.Block) { b.RowStep = nil }, "0 steps for 1 coordinates", 6},
		{func(b *trace.Block) { b.Start = nil }, "0 coordinates, but the series has 1", 6},
		{func(b *trace.Block) { b.Taper = -4 }, "2 rows, of 3 to -1 events", 0},
		{func(b *trace.Block) { b.Rows = -1 }, "-1 rows", 0},
		{func(b *trace.Block) { b.Rows, b.Len = math.MaxInt, math.MaxInt }, "too large", 0},
	} {
		var file trace.Memory
		rec := newRecorder(t, &file, trace.Options{})
		w := rec.Writer()
		s := w.Stream(trace.Series{Kind: trace.Compute, Re: "x", Type: trace.Int8, PERank: 1})
		b := trace.Block{Rows: 2, Len: 3, Start: one, RowStep: one, Step: one, RowStride: 3, Stride: 1}
		trace.RecordBlock(s, 0, &b, make([]int8, 6))
		trace.RecordBlock(s, 0, &trace.Block{}, []int8{})
		ok(t, w.Err())
		c.change(&b)
		trace.RecordBlock(s, 0, &b, make([]int8, 6))
		trace.RecordBlock(s, 0, nil, []int8{})
		wantError(t, errors.Join(w.Close(), rec.Close()), c.want)
		if info, err := open(t, file.Bytes()).Verify(); err != nil || info.Events != (trace.EventCounts{Compute: 6, Lost: c.lost}) {
			t.Errorf("%s: the trace has %+v, %v", c.want, info.Events, err)
		}
	}
}

func TestFiltersCutTheBlocksOfAnArray(t *testing.T) {
	for i, f := range flows {
		d := newDice(i)
		s := d.array(20, 6, trace.Int8, f)
		r := open(t, record(t, trace.Options{}, s))
		for range 20 {
			filter := d.filter(s)
			want := sent{scripts: []script{s}, keep: selects(filter)}
			_, err := want.compare(t, r.Events(filter))
			ok(t, err)
			want.check(t, record(t, trace.Options{Filter: filter}, s))
		}
	}
}

func TestTilesDescribeTheirRows(t *testing.T) {
	eachSeed(t, 20, func(t *testing.T, d dice, opts trace.Options, scripts []script) {
		filter := pick(d, trace.Filter{}, trace.Filter{PEs: []trace.CoordRange{{First: -1, Last: 9}}})
		r, c := open(t, record(t, opts, scripts...)), sent{scripts: scripts, keep: selects(filter)}.checker()
		for tile, err := range r.Tiles(filter) {
			ok(t, err)
			described := call{
				series: &r.Series()[tile.Series], tick: tile.Tick, start: tile.Start, step: tile.Step, bits: make([]uint64, tile.Count()),
				block: &blockCall{rows: tile.Rows, length: tile.Len, taper: tile.Taper, rowStep: tile.RowStep},
			}
			n := 0
			for i := range tile.Rows {
				for e := range tile.Row(i).Events() {
					want := described.event(n)
					if c.see(t, e) != tile.Writer || e.Tick != want.Tick || e.PE != want.PE || e.Point != want.Point || e.Element != want.Element {
						t.Fatalf("event %d of %+v is %s", n, tile, e.AppendJSON(nil))
					}
					n++
				}
			}
			if n != tile.Count() {
				t.Fatalf("a tile of %d has %d events", tile.Count(), n)
			}
		}
		c.end(t)
	})
}

// lastTile records a script of blocks, and reads the last one back.
func lastTile(t *testing.T, s script) *trace.Tile {
	t.Helper()
	left := len(s)
	for tile, err := range open(t, record(t, trace.Options{}, s)).Tiles(trace.Filter{}) {
		ok(t, err)
		left--
		if left == 0 {
			return tile // which stays good, since no other is asked for
		}
	}
	t.Fatalf("%d of %d blocks are missing", left, len(s))
	return nil
}

func TestTilesCompare(t *testing.T) {
	last := func(change func(c *call)) *trace.Tile {
		s := newDice(1).array(12, 4, trace.Int16, alongRows)
		change(&s[len(s)-1])
		return lastTile(t, s)
	}
	original := last(func(*call) {})
	for name, c := range map[string]struct {
		change       func(c *call)
		places, bits bool
	}{
		"nothing":   {func(*call) {}, true, true},
		"the type":  {func(c *call) { c.series = new(*c.series); c.series.Type = trace.Int32 }, true, true},
		"a value":   {func(c *call) { c.bits[10]++ }, true, false},
		"the start": {func(c *call) { c.start[0]++ }, false, true},
		"the step":  {func(c *call) { c.step[1]++ }, false, true},
		"the slant": {func(c *call) { c.block.rowStep[1]++ }, false, true},
		"the shape": {func(c *call) { c.block.rows, c.block.length = 2, 8 }, false, false},
	} {
		other := last(c.change)
		if got := []bool{original.SamePlaces(other), original.SameBits(other)}; !slices.Equal(got, []bool{c.places, c.bits}) {
			t.Errorf("after a change of %s, SamePlaces and SameBits give %v", name, got)
		}
		if _, counted := original.CountDifferentBits(other); counted != (name != "the shape") {
			t.Errorf("after a change of %s, CountDifferentBits succeeds: %v", name, counted)
		}
	}
}

func TestTilesCountDifferentBits(t *testing.T) {
	types := []trace.Type{trace.Float16, trace.Float32, trace.Float64}
	for bits := 4; bits <= 64; bits += 4 {
		types = append(types, trace.IntType(bits), trace.UintType(bits))
	}
	d := newDice(1)
	for trial := range 6 * len(types) {
		typ := types[trial%len(types)]
		s := d.array(1+d.IntN(30), 1+d.IntN(19), typ, pick(d, flows...))
		original := lastTile(t, s)

		c, want := &s[len(s)-1], 0
		oneIn := pick(d, 1, 2, 50)
		for i, word := range c.bits {
			if d.IntN(oneIn) == 0 {
				c.bits[i] = typ.Decode(typ.Encode(typ.Value(word)) ^ 1<<d.IntN(typ.Bits())).Bits()
			}
			if c.bits[i] != word {
				want++
			}
		}
		other := lastTile(t, s)
		if got, counted := original.CountDifferentBits(other); !counted || got != want || original.SameBits(other) != (want == 0) {
			t.Errorf("%v, trial %d: counted %d (%v) of %d changes; SameBits gives %v", typ, trial, got, counted, want, original.SameBits(other))
		}
	}
}

// A new sheet of the memo is all zeros, but a chunk has to store values to earn it.
func TestZerosEarnTheirMemo(t *testing.T) {
	series := &trace.Series{Kind: trace.Compute, Domain: domain(0), Re: "a", Element: "A", ElementRank: 2}
	for _, rows := range []int{1, 8} {
		b := &blockCall{rows: rows, length: 32, stride: 1, rowStep: []int32{1, 0}}
		c := call{series: series, bits: make([]uint64, b.count()), start: []int32{0, 0}, step: []int32{0, 1}, block: b}
		sent{scripts: []script{{c, c}}}.check(t, record(t, trace.Options{}, script{c, c}))
	}
}
