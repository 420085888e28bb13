package bench

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/systole/systole/replay"
	"github.com/systole/systole/trace"
)

// BenchmarkFollow times a file that is read whole, and the same file followed
// while it grows in sixteen steps. Only the reading is timed, and not the copying.
func BenchmarkFollow(b *testing.B) {
	b.Run("singles", func(b *testing.B) { benchFollow(b, recordSingles) })
	b.Run("rows", func(b *testing.B) {
		benchFollow(b, func(s *trace.Stream, events int) {
			values := make([]float64, 256)
			for n := 0; n < events; n += len(values) {
				for x := range values {
					values[x] = float64(n + x)
				}
				tick, i, j, k := place(n)
				s.Floats(tick, values, []int32{i, j, i, j, k, i, k}, []int32{0, 1, 0, 1, 0, 0, 0})
			}
		})
	})
}

func benchFollow(b *testing.B, record func(s *trace.Stream, events int)) {
	const events, steps = 1 << 22, 16
	var file trace.Memory
	rec, err := trace.NewRecorder(&file, trace.Options{})
	must(b, err)
	w := rec.Writer()
	record(w.Stream(eventSeries), events)
	must(b, errors.Join(w.Close(), rec.Close()))
	data := file.Bytes()
	path := filepath.Join(b.TempDir(), "run.dft")

	// start writes the first step, and returns what writes the next.
	start := func(b *testing.B, step int) (grow func() error) {
		b.StopTimer()
		f, err := os.Create(path)
		must(b, err)
		rest := data
		grow = func() error {
			b.StopTimer()
			defer b.StartTimer()
			n, err := f.Write(rest[:min(step, len(rest))])
			rest = rest[n:]
			if len(rest) == 0 {
				return errors.Join(err, f.Close())
			}
			return err
		}
		must(b, grow())
		return grow
	}
	read := func(name string, step int, open func(*testing.B) (*trace.Reader, error)) {
		b.Run(name, func(b *testing.B) {
			for range b.N {
				grow := start(b, step)
				r, err := open(b)
				must(b, err)
				n := 0
				for row, err := range r.FollowRows(b.Context(), trace.Filter{}, grow) {
					if err != nil {
						b.Fatal(err)
					}
					n += row.Len()
				}
				if err := r.Close(); err != nil || n != events {
					b.Fatalf("%d events of %d: %v", n, events, err)
				}
			}
			report(b, events, "whole")
		})
	}
	read("whole", len(data), func(*testing.B) (*trace.Reader, error) { return trace.Open(path) })
	read("following", len(data)/steps+1, func(b *testing.B) (*trace.Reader, error) { return trace.Follow(b.Context(), path) })

	// A replay looks at a file ten times a second, so here it finds all but the last byte, and then that.
	toLines := func(name string, step int) {
		b.Run(name, func(b *testing.B) {
			for range b.N {
				grow := start(b, step)
				r, err := trace.Follow(b.Context(), path)
				must(b, err)
				if r.Growing() {
					must(b, grow())
				}
				done, err := replay.Write(b.Context(), io.Discard, r, replay.Options{Schema: replay.Compact})
				must(b, errors.Join(err, r.Close()))
				if done.Sent.Events != events {
					b.Fatalf("%d events of %d", done.Sent.Events, events)
				}
			}
			report(b, events, "replay-whole")
		})
	}
	toLines("replay-whole", len(data))
	toLines("replay-following", len(data)-1)
}
