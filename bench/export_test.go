package bench

import (
	"errors"
	"io"
	"testing"

	"github.com/systole/systole/replay/export"
	"github.com/systole/systole/trace"
)

func recorded(b *testing.B, fill func(*trace.Writer)) *trace.Reader {
	var file trace.Memory
	rec, err := trace.NewRecorder(&file, trace.Options{})
	must(b, err)
	w := rec.Writer()
	fill(w)
	must(b, errors.Join(w.Close(), rec.Close()))
	r, err := file.Reader()
	must(b, err)
	return r
}

// sweepArray records wavefronts that cross a square array, 16 values on each PE.
func sweepArray(w *trace.Writer, side int32) {
	s := w.Stream(trace.Series{Kind: trace.Compute, Re: "c", Type: trace.Int32, PERank: 2})
	values := make([]int64, side)
	for tick := range 2*side + 16 {
		for diagonal := max(tick-15, 0); diagonal <= min(tick, 2*side-2); diagonal++ {
			first := max(diagonal-side+1, 0)
			row := values[:min(diagonal, side-1)-first+1]
			for i := range row {
				row[i] = int64(tick)*977 + int64(i)
			}
			s.Ints(uint64(tick), row, []int32{first, diagonal - first}, []int32{1, -1})
		}
	}
}

// scatterJobs records jobs that are reported far out of the order of their ticks.
func scatterJobs(w *trace.Writer, jobs uint64) {
	disk := trace.Resource{Name: "disk"}
	arrivals := w.Stream(trace.Series{Kind: trace.Arrival, Resource: disk})
	completions := w.Stream(trace.Series{Kind: trace.Completion, Resource: disk})
	for i := range jobs {
		tick := i * 7919 % jobs * 4
		arrivals.Mark(tick)
		completions.Mark(tick + 3)
	}
}

// BenchmarkExportVCD gives the cost of an event in a trace ten times as large as a multiple of that in the small one.
func BenchmarkExportVCD(b *testing.B) {
	measure := func(fill func(*trace.Writer), baselines ...string) func(*testing.B) {
		return func(b *testing.B) {
			r := recorded(b, fill)
			for b.Loop() {
				must(b, export.VCD(b.Context(), io.Discard, r, export.Options{}))
			}
			report(b, int64(r.Info().Events.Total()), baselines...)
		}
	}
	b.Run("array", measure(func(w *trace.Writer) { sweepArray(w, 100) }))
	b.Run("array-x10", measure(func(w *trace.Writer) { sweepArray(w, 316) }, "array"))
	b.Run("jobs", measure(func(w *trace.Writer) { scatterJobs(w, 100_000) }))
	b.Run("jobs-x10", measure(func(w *trace.Writer) { scatterJobs(w, 1_000_000) }, "jobs"))
}
