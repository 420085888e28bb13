package bench

import (
	"bytes"
	"io"
	"testing"
	"time"

	"github.com/systole/systole/trace"
)

// BenchmarkTimedFlush times one event with and without Options.FlushEvery, at a
// rate far above any that a follower needs.
func BenchmarkTimedFlush(b *testing.B) {
	for _, c := range []struct {
		name  string
		every time.Duration
	}{{"untimed", 0}, {"every-10ms", 10 * time.Millisecond}} {
		b.Run(c.name, func(b *testing.B) {
			benchRecorder(b, func(*testing.B) (*trace.Recorder, error) {
				return trace.NewRecorder(io.Discard, trace.Options{FlushEvery: c.every})
			}, 1, recordSingles)
			report(b, 1, "untimed")
		})
	}
}

// BenchmarkShortLivedWriter times a writer that records one event and closes.
func BenchmarkShortLivedWriter(b *testing.B) {
	run := func(b *testing.B, sink io.Writer, opts trace.Options) {
		rec, err := trace.NewRecorder(sink, opts)
		must(b, err)
		for n := range b.N {
			w := rec.Writer()
			w.Stream(eventSeries).Float(uint64(n), 1, 0, 0, 0, 0, 0, 0, 0)
			must(b, w.Close())
		}
		must(b, rec.Close())
		if got := rec.Events(); got.Compute+got.Lost != uint64(b.N) {
			b.Fatalf("the sink got %+v, want %d events", got, b.N)
		}
		report(b, 1)
	}
	b.Run("to-sink", func(b *testing.B) { run(b, io.Discard, trace.Options{}) })
	b.Run("keep-last-1MiB", func(b *testing.B) {
		var file bytes.Buffer
		run(b, &file, trace.Options{KeepLast: 1 << 20})
		b.ReportMetric(float64(file.Len()), "file-bytes")
	})
}
