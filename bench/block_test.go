package bench

import (
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/systole/systole/trace"
)

const (
	blockSide  = 32
	arrayTicks = 20000
)

// blockLanes are the values of a weight-stationary array: a moves one place
// along each row in a tick, b stays, and c is new.
type blockLanes struct {
	a, b []int8
	c    []int32
}

func newBlockLanes() *blockLanes {
	r := rand.New(rand.NewPCG(1, 2))
	l := &blockLanes{make([]int8, arrayTicks+blockSide*blockSide*2), make([]int8, blockSide*blockSide), make([]int32, 2*blockSide*blockSide)}
	for i := range l.a {
		l.a[i] = int8(r.Int32())
		l.b[i%len(l.b)] = int8(r.Int32())
		l.c[i%len(l.c)] = r.Int32()
	}
	return l
}

// record sends the three blocks of each tick.
func (l *blockLanes) record(b *testing.B, rec *trace.Recorder) {
	w := rec.Writer()
	stream := func(re, element string, typ trace.Type) *trace.Stream {
		return w.Stream(trace.Series{Kind: trace.Compute, Re: re, Element: element, Type: typ, PERank: 2, PointRank: 3, ElementRank: 2})
	}
	block := func(rowStep, step [2]int32) *trace.Block {
		return &trace.Block{
			Rows: blockSide, Len: blockSide, RowStride: blockSide + 1, Stride: 1, Start: make([]int32, 7),
			RowStep: []int32{1, 0, -1, 0, 1, rowStep[0], rowStep[1]}, Step: []int32{0, 1, -1, 1, 0, step[0], step[1]},
		}
	}
	sa, sb, sc := stream("a", "A", trace.Int8), stream("b", "B", trace.Int8), stream("c", "C", trace.Int32)
	ba, bb, bc := block([2]int32{-1, 1}, [2]int32{-1, 0}), block([2]int32{1, 0}, [2]int32{0, 1}), block([2]int32{-1, 0}, [2]int32{-1, 1})
	bb.RowStride = blockSide
	for tick := range arrayTicks {
		i := int32(tick)
		ba.Start[2], ba.Start[5], ba.Offset = i, i, arrayTicks-tick
		bb.Start[2] = i
		bc.Start[2], bc.Start[5], bc.Offset = i, i, tick*37%512
		trace.RecordBlock(sa, uint64(tick), ba, l.a)
		trace.RecordBlock(sb, uint64(tick), bb, l.b)
		trace.RecordBlock(sc, uint64(tick), bc, l.c)
	}
	must(b, w.Close())
	must(b, rec.Close())
	if got := rec.Events(); got != (trace.EventCounts{Compute: blockEvents}) {
		b.Fatalf("the sink got %+v", got)
	}
}

const blockEvents = 3 * blockSide * blockSide * arrayTicks

// BenchmarkBlock records and reads the ticks of a 32×32 array, without simulating it.
func BenchmarkBlock(b *testing.B) {
	lanes := newBlockLanes()
	b.Run("record", func(b *testing.B) {
		var size byteCounter
		for b.Loop() {
			size = 0
			rec, err := trace.NewRecorder(&size, trace.Options{})
			must(b, err)
			lanes.record(b, rec)
		}
		report(b, blockEvents)
		b.ReportMetric(float64(size)/blockEvents, "B/event")
	})
	path := filepath.Join(b.TempDir(), "blocks.dft")
	rec, err := trace.Create(path, trace.Options{})
	must(b, err)
	lanes.record(b, rec)
	r, err := trace.Open(path)
	must(b, err)
	defer r.Close()
	read := func(name string, want int, count func() int) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if got := count(); got != want {
					b.Fatalf("%d events, want %d", got, want)
				}
			}
			report(b, blockEvents, "record", "file")
		})
	}
	read("file", int(r.Info().Bytes), func() int {
		f, err := os.Open(path)
		must(b, err)
		defer f.Close()
		n, err := io.Copy(io.Discard, f)
		must(b, err)
		return int(n)
	})
	read("tiles", blockEvents, func() (n int) {
		for t, err := range r.Tiles(trace.Filter{}) {
			if err != nil {
				b.Fatal(err)
			}
			n += t.Count()
		}
		return n
	})
	rows := func(f trace.Filter) func() int {
		return func() (n int) {
			for row, err := range r.Rows(f) {
				if err != nil {
					b.Fatal(err)
				}
				n += row.Len()
			}
			return n
		}
	}
	read("rows", blockEvents, rows(trace.Filter{}))
	read("one-pe", 3*arrayTicks, rows(trace.Filter{PEs: []trace.CoordRange{{First: 5, Last: 5}, {First: 9, Last: 9}}}))
	read("one-element", blockSide, rows(trace.Filter{Elements: []trace.Element{{Name: "A", Index: trace.At(900, 7)}}}))
}

// BenchmarkSmallBlock times a call with one row of 4 values, one a tick.
func BenchmarkSmallBlock(b *testing.B) {
	series := trace.Series{Kind: trace.Compute, Re: "y", Type: trace.Int64, PERank: 1, PointRank: 2}
	values, start, step := []int64{1, 2, 3, 4}, []int32{0, 0, 0}, []int32{1, -1, 1}
	run := func(name string, record func(s *trace.Stream, tick uint64)) {
		b.Run(name, func(b *testing.B) {
			rec, err := discard(b)
			must(b, err)
			w := rec.Writer()
			s := w.Stream(series)
			for tick := range b.N {
				start[1] = int32(tick)
				record(s, uint64(tick))
			}
			must(b, w.Close())
			must(b, rec.Close())
			if got := rec.Events(); got.Compute != uint64(b.N*len(values)) {
				b.Fatalf("the sink got %+v", got)
			}
			report(b, int64(len(values)), "ints")
		})
	}
	run("ints", func(s *trace.Stream, tick uint64) { s.Ints(tick, values, start, step) })
	block := &trace.Block{Rows: 1, Len: len(values), Start: start, Step: step, Stride: 1}
	run("block", func(s *trace.Stream, tick uint64) { trace.RecordBlock(s, tick, block, values) })
}
