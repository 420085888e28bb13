package bench

import (
	"context"
	"io"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	runtimetrace "runtime/trace"
	"sync"
	"testing"

	"github.com/puzpuzpuz/xsync/v4"

	"github.com/systole/systole/trace"
)

// A record is one event as a simulator would lay it out for itself: 48 bytes.
type record struct {
	tick    uint64
	value   float64
	series  int32
	pe      [2]int32
	point   [3]int32
	element [2]int32
}

const queueLength = 1 << 13

var eventSeries = trace.Series{Kind: trace.Compute, Re: "c", Element: "A", PERank: 2, PointRank: 3, ElementRank: 2}

// place walks a 256×256 array, a tick for each sweep.
func place(n int) (tick uint64, i, j, k int32) {
	return uint64(n >> 16), int32(n >> 8 & 255), int32(n & 255), int32(n >> 16)
}

func makeRecord(n int) record {
	tick, i, j, k := place(n)
	return record{tick, float64(n), 0, [2]int32{i, j}, [3]int32{i, j, k}, [2]int32{i, k}}
}

func recordSingles(s *trace.Stream, events int) {
	for n := range events {
		tick, i, j, k := place(n)
		s.Float(tick, float64(n), i, j, i, j, k, i, k)
	}
}

// BenchmarkEvent times one event with seven coordinates. Except for plain-stores
// and disabled, another goroutine takes the events while they are made.
func BenchmarkEvent(b *testing.B) {
	b.Run("plain-stores", benchPlainStores)
	b.Run("channel", benchChannel)
	b.Run("xsync-spsc", benchSPSC)
	b.Run("runtime-trace-log", benchRuntimeTrace)
	b.Run("single", func(b *testing.B) { benchRecorder(b, discard, 1, recordSingles) })
	b.Run("single-to-file", func(b *testing.B) { benchRecorder(b, toFile, 1, recordSingles) })
	b.Run("single-two-writers", func(b *testing.B) { benchRecorder(b, discard, 2, recordSingles) })
	b.Run("single-scattered", func(b *testing.B) {
		var at [1 << 12]int32
		for i, r := 0, rand.New(rand.NewPCG(1, 2)); i < len(at); i++ {
			at[i] = r.Int32()
		}
		benchRecorder(b, discard, 1, func(s *trace.Stream, events int) {
			for n := range events {
				x := at[n%len(at)]
				i, j, k := x&255, x>>8&255, x>>16&255
				s.Float(uint64(n>>16), float64(n), i, j, i, j, k, i, k)
			}
		})
	})
	b.Run("row-of-64", func(b *testing.B) {
		values := make([]float64, 64)
		benchRecorder(b, discard, 1, func(s *trace.Stream, events int) {
			for n := 0; n < events; n += len(values) {
				row := values[:min(len(values), events-n)]
				for i := range row {
					row[i] = float64(n + i)
				}
				tick, i, j, k := place(n)
				s.Floats(tick, row, []int32{i, j, i, j, k, i, k}, []int32{0, 1, 0, 1, 0, 0, 0})
			}
		})
	})
	b.Run("disabled", func(b *testing.B) {
		rec, err := trace.NewRecorder(io.Discard, trace.Options{Disabled: true})
		must(b, err)
		recordSingles(rec.Writer().Stream(eventSeries), b.N)
		if rec.Events().Total() != 0 {
			b.Fatal("a disabled recorder recorded")
		}
		report(b, 1, "channel")
	})
}

// discard starts a recorder whose consumer checksums and frames each chunk, and then drops it.
func discard(*testing.B) (*trace.Recorder, error) {
	return trace.NewRecorder(io.Discard, trace.Options{})
}

func toFile(b *testing.B) (*trace.Recorder, error) {
	return trace.Create(filepath.Join(b.TempDir(), "events.dft"), trace.Options{})
}

func benchRecorder(b *testing.B, start func(*testing.B) (*trace.Recorder, error), writers int, record func(s *trace.Stream, events int)) {
	rec, err := start(b)
	must(b, err)
	b.ResetTimer()
	var group sync.WaitGroup
	for i := range writers {
		w := rec.Writer()
		group.Go(func() {
			record(w.Stream(eventSeries), (b.N+i)/writers)
			_ = w.Close() // the recorder's Close repeats it
		})
	}
	group.Wait()
	must(b, rec.Close())
	b.StopTimer()
	if got := rec.Events(); got != (trace.EventCounts{Compute: uint64(b.N)}) {
		b.Fatalf("the sink got %+v, want %d events", got, b.N)
	}
	report(b, 1, "channel", "plain-stores")
}

func benchPlainStores(b *testing.B) {
	ring := make([]record, 1<<15)
	for n := range b.N {
		tick, i, j, k := place(n)
		r := &ring[n&(len(ring)-1)]
		r.tick, r.value, r.series = tick, float64(n), 0
		r.pe[0], r.pe[1], r.point[0], r.point[1], r.point[2], r.element[0], r.element[1] = i, j, i, j, k, i, k
	}
	if last := b.N - 1; ring[last&(len(ring)-1)] != makeRecord(last) {
		b.Fatal("the last record was not stored")
	}
	report(b, 1)
}

// benchQueue sends records to a goroutine that checks their order.
func benchQueue(b *testing.B, send func(record), receive func() record) {
	var group sync.WaitGroup
	arrived := 0
	group.Go(func() {
		for n := range b.N {
			if receive().value == float64(n) {
				arrived++
			}
		}
	})
	for n := range b.N {
		send(makeRecord(n))
	}
	group.Wait()
	if arrived != b.N {
		b.Fatalf("%d of %d events arrived", arrived, b.N)
	}
}

func benchChannel(b *testing.B) {
	c := make(chan record, queueLength)
	benchQueue(b, func(r record) { c <- r }, func() record { return <-c })
	report(b, 1)
}

func benchSPSC(b *testing.B) {
	q := xsync.NewSPSCQueue[record](queueLength)
	benchQueue(b, func(r record) {
		for !q.TryEnqueue(r) {
			runtime.Gosched()
		}
	}, func() record {
		for {
			if r, ok := q.TryDequeue(); ok {
				return r
			}
			runtime.Gosched()
		}
	})
	report(b, 1, "channel")
}

type byteCounter int

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}

// benchRuntimeTrace logs a fixed message, which spares it the cost of formatting an event.
func benchRuntimeTrace(b *testing.B) {
	const message = "c(1,1,2) on [1][1] = 2"
	var written byteCounter
	must(b, runtimetrace.Start(&written))
	for range b.N {
		runtimetrace.Log(context.Background(), "compute", message)
	}
	runtimetrace.Stop()
	if int(written) < b.N*len(message) {
		b.Fatalf("%d bytes cannot hold %d messages", written, b.N)
	}
	report(b, 1, "channel")
}
