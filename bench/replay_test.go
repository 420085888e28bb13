package bench

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/influxdata/line-protocol/v2/lineprotocol"

	"github.com/systole/systole/replay"
	"github.com/systole/systole/trace"
)

const (
	replayN      = 64
	replayEvents = 3 * replayN * replayN * replayN
)

// replayTrace has the computations of a matrix product. Its values are random,
// and so need all their digits.
func replayTrace(b *testing.B) *trace.Reader {
	var file trace.Memory
	rec, err := trace.NewRecorder(&file, trace.Options{})
	if err != nil {
		b.Fatal(err)
	}
	w, random := rec.Writer(), rand.New(rand.NewPCG(1, 2))
	row := func(re, element string, tick, n int32, start, step []int32) {
		values := make([]float64, max(n, 0))
		for i := range values {
			values[i] = random.NormFloat64()
		}
		series := trace.Series{Kind: trace.Compute, Re: re, Element: element, PERank: 2, PointRank: 3, ElementRank: 2}
		w.Stream(series).Floats(uint64(tick), values, start, step)
	}
	for tick := int32(1); tick <= 3*replayN-2; tick++ {
		for i := int32(1); i <= replayN; i++ {
			j := max(1, tick+2-i-replayN)
			k := tick + 2 - i - j
			n := min(replayN-j+1, k)
			row("a", "A", tick, n, []int32{i, j, i, j, k, i, k}, []int32{0, 1, 0, 1, -1, 0, -1})
			row("b", "B", tick, n, []int32{i, j, i, j, k, k, j}, []int32{0, 1, 0, 1, -1, -1, 1})
			row("c", "C", tick, n, []int32{i, j, i, j, k, i, j}, []int32{0, 1, 0, 1, -1, 0, 1})
		}
	}
	must(b, errors.Join(w.Close(), rec.Close()))
	r, err := file.Reader()
	must(b, err)
	return r
}

// encodePlainly writes the element schema the obvious way: one goroutine, one
// Encoder, and each event's strings made afresh. It does not look for collisions.
func encodePlainly(w io.Writer, r *trace.Reader) error {
	var enc lineprotocol.Encoder
	run := r.Info().Run.ID
	for e, err := range r.Events(trace.Filter{}) {
		if err != nil {
			return err
		}
		enc.StartLine(e.Element.String())
		enc.AddTag("kind", e.Kind.String())
		enc.AddTag("lp", e.Point.String())
		enc.AddTag("pe", e.PE.PEString())
		enc.AddTag("re", e.Re)
		enc.AddTag("run", run)
		value, _ := lineprotocol.FloatValue(e.Value.Float()) // all are finite
		enc.AddField("value", value)
		enc.EndLine(time.Unix(0, int64(e.Tick)))
		if err := enc.Err(); err != nil {
			return err
		}
		if len(enc.Bytes()) > 1<<16 {
			if _, err := w.Write(enc.Bytes()); err != nil {
				return err
			}
			enc.Reset()
		}
	}
	_, err := w.Write(enc.Bytes())
	return err
}

type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

// BenchmarkLineProtocol times a whole trace, from its bytes in memory to lines.
func BenchmarkLineProtocol(b *testing.B) {
	r := replayTrace(b)
	measure := func(name string, lines int, encode func(io.Writer) error) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				var got lineCounter
				if err := encode(&got); err != nil || int(got) != lines {
					b.Fatalf("%d lines of %d: %v", got, lines, err)
				}
			}
			events := float64(b.N) * replayEvents
			b.ReportMetric(events/b.Elapsed().Seconds(), "events/s")
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/events, "ns/event")
		})
	}
	measure("encoder-loop", replayEvents, func(w io.Writer) error { return encodePlainly(w, r) })
	for _, schema := range []replay.Schema{replay.Element, replay.Compact} {
		// One more line identifies the run.
		measure("systole-"+schema.String(), replayEvents+1, func(w io.Writer) error {
			_, err := replay.Write(b.Context(), w, r, replay.Options{Schema: schema})
			return err
		})
	}
}
