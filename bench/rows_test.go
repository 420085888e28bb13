package bench

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/systole/systole/trace"
)

// BenchmarkForwardedRows times a host that sends 64 rows of 64 in each tick, each
// moved one place along its line of elements, and the reading of its trace.
func BenchmarkForwardedRows(b *testing.B) {
	const rows, length, ticks = 64, 64, 1000
	line, r := make([]float64, ticks+rows+length), rand.New(rand.NewPCG(1, 2))
	for i := range line {
		line[i] = r.Float64()
	}
	var file bytes.Buffer
	record := func(b *testing.B) {
		file.Reset()
		rec, err := trace.NewRecorder(&file, trace.Options{})
		must(b, err)
		w := rec.Writer()
		s := w.Stream(eventSeries)
		for tick := range int32(ticks) {
			for i := range int32(rows) {
				k := tick - i
				s.Floats(uint64(tick), line[ticks-k:][:length], []int32{i, 0, i, 0, k, i, k}, []int32{0, 1, 0, 1, -1, 0, -1})
			}
		}
		must(b, w.Close())
		must(b, rec.Close())
	}
	b.Run("record", func(b *testing.B) {
		for b.Loop() {
			record(b)
		}
		report(b, rows*length*ticks)
		b.ReportMetric(float64(file.Len())/(rows*length*ticks), "B/event")
	})
	b.Run("read", func(b *testing.B) {
		record(b)
		r, err := trace.NewReader(bytes.NewReader(file.Bytes()), int64(file.Len()))
		must(b, err)
		for b.Loop() {
			events := 0
			for row, err := range r.Rows(trace.Filter{}) {
				if err != nil {
					b.Fatal(err)
				}
				events += row.Len()
			}
			if events != rows*length*ticks {
				b.Fatalf("read %d events", events)
			}
		}
		report(b, rows*length*ticks, "record")
	})
}

// BenchmarkReadSingles times the reading of events that were recorded one by one.
func BenchmarkReadSingles(b *testing.B) {
	const events = 1 << 18
	var file trace.Memory
	rec, err := trace.NewRecorder(&file, trace.Options{})
	must(b, err)
	w := rec.Writer()
	recordSingles(w.Stream(eventSeries), events)
	must(b, w.Close())
	must(b, rec.Close())
	r, err := file.Reader()
	must(b, err)
	for b.Loop() {
		next := 0.0
		for row, err := range r.Rows(trace.Filter{}) {
			if err != nil || row.First.Value.Float() != next {
				b.Fatalf("event %v: %v, %v", next, row, err)
			}
			next++
		}
		if next != events {
			b.Fatalf("read %v events", next)
		}
	}
	report(b, events)
}
