package bench

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"unsafe"

	"golang.org/x/sync/errgroup"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/trace"
)

// BenchmarkMatmul256 has a PE for each of the 256×256 sums, and 50.3 million compute
// events. The channels and our recorder write from a second goroutine.
func BenchmarkMatmul256(b *testing.B) {
	w := matmul(256)
	b.Run("hand", w.benchHand)
	b.Run("bare-values", w.benchBareValues)
	b.Run("channel", func(b *testing.B) { benchRelayToFile(b, w, 256, byChannel) })
	b.Run("channel-of-batches", func(b *testing.B) { benchRelayToFile(b, w, 256, byBatches) })
	b.Run("counters", w.benchCounters)
	b.Run("traced", w.benchTraced)
	b.Run("folded-32x32", w.mapped(domainflow.Mapping{Array: []int{32, 32}}).benchCounters)
	b.Run("filtered-element", func(b *testing.B) {
		benchFiltered(b, w, trace.Filter{Elements: []trace.Element{{Name: "A", Index: trace.At(1, 1)}}}, 257)
	})
	b.Run("filtered-pe", func(b *testing.B) {
		benchFiltered(b, w, trace.Filter{PEs: []trace.CoordRange{{First: 9, Last: 9}, {First: 9, Last: 9}}}, 3*256+2)
	})
	b.Run("filtered-tick", func(b *testing.B) { benchFiltered(b, w, trace.Filter{Ticks: &trace.TickRange{}}, 3) })
	b.Run("read-rows", func(b *testing.B) { benchRead(b, w, sumRows) })
	b.Run("read-events", func(b *testing.B) { benchRead(b, w, sumEvents) })
}

func BenchmarkMatmul512(b *testing.B) {
	w := matmul(512)
	b.Run("hand", w.benchHand)
	b.Run("counters", w.benchCounters)
}

// BenchmarkKernels traces other programs of about 50 million events.
func BenchmarkKernels(b *testing.B) {
	for _, w := range []*workload{fir(1<<18, 64), heat(8192, 6144), editDistance(4096), matmulInt8(256)} {
		b.Run(w.kernel, func(b *testing.B) {
			b.Run("bare-values", w.benchBareValues)
			b.Run("traced", w.benchTraced)
		})
	}
}

// BenchmarkGeneral runs the general engine. B/op is all that it allocates.
func BenchmarkGeneral(b *testing.B) {
	for _, w := range []*workload{lu(128), matmul(128).mapped(domainflow.Mapping{Schedule: domainflow.Free})} {
		b.Run(w.kernel, func(b *testing.B) {
			b.Run("hand", w.benchHand)
			b.Run("counters", w.benchCounters)
		})
	}
}

func BenchmarkExplore(b *testing.B) {
	for _, array := range [][]int{nil, {32, 32}} {
		b.Run(fmt.Sprint("array", array), func(b *testing.B) {
			for b.Loop() {
				program, err := domainflow.Load("matmul", domainflow.LoadOptions{Params: map[string]float64{"N": 256}})
				must(b, err)
				designs, err := program.Explore(b.Context(), domainflow.ExploreOptions{Array: array})
				must(b, err)
				if len(designs) < 4 {
					b.Fatalf("only %d designs", len(designs))
				}
			}
		})
	}
}

// A relay takes records to a goroutine that writes them. It returns the way to
// send one, and the way to finish.
type relay func(out io.Writer) (send func(record), finish func() error)

func bytesOf(records []record) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&records[0])), len(records)*int(unsafe.Sizeof(record{})))
}

// byChannel sends each record by itself.
func byChannel(file io.Writer) (func(record), func() error) {
	events := make(chan record, queueLength)
	var group errgroup.Group
	group.Go(func() error {
		out, one := bufio.NewWriterSize(file, 256<<10), make([]record, 1)
		for one[0] = range events {
			_, _ = out.Write(bytesOf(one)) // Flush repeats it
		}
		return out.Flush()
	})
	return func(r record) { events <- r }, func() error {
		close(events)
		return group.Wait()
	}
}

// byBatches sends 4,096 records at a time, in eight batches that it reuses.
func byBatches(file io.Writer) (func(record), func() error) {
	const batches, length = 8, 4096
	full, empty := make(chan []record, batches), make(chan []record, batches)
	for range batches {
		empty <- make([]record, 0, length)
	}
	var group errgroup.Group
	group.Go(func() (failure error) {
		for batch := range full {
			_, err := file.Write(bytesOf(batch))
			failure = cmp.Or(failure, err)
			empty <- batch[:0]
		}
		return failure
	})
	batch := <-empty
	send := func(r record) {
		if len(batch) == length {
			full <- batch
			batch = <-empty
		}
		batch = append(batch, r)
	}
	return send, func() error {
		full <- batch
		close(full)
		return group.Wait()
	}
}

// benchRelayToFile is the hand-written loop sending each compute event to a goroutine that writes it.
func benchRelayToFile(b *testing.B, w *workload, n int, start relay) {
	const size = int64(unsafe.Sizeof(record{}))
	path := withFile(b, func(path string) {
		file, err := os.Create(path)
		must(b, err)
		send, finish := start(file)
		handMatmul(n, w.config.Inputs["A"].Floats, w.config.Inputs["B"].Floats, func(tick, row, column int, as, bs, cs []float64) {
			for x := range cs {
				i, j := int32(row+1), int32(column+x+1)
				k := int32(tick) + 2 - i - j
				send(record{uint64(tick), as[x], 0, [2]int32{i, j}, [3]int32{i, j, k}, [2]int32{i, k}})
				send(record{uint64(tick), bs[x], 1, [2]int32{i, j}, [3]int32{i, j, k}, [2]int32{k, j}})
				send(record{uint64(tick), cs[x], 2, [2]int32{i, j}, [3]int32{i, j, k}, [2]int32{i, j}})
			}
		})
		must(b, finish())
		must(b, file.Close())
	})
	info, err := os.Stat(path)
	must(b, err)
	if info.Size() != w.work*size {
		b.Fatalf("the file holds %d events, want %d", info.Size()/size, w.work)
	}
	report(b, w.work)
}

func benchFiltered(b *testing.B, w *workload, filter trace.Filter, want uint64) {
	path := withFile(b, func(path string) { w.simulate(b, path, trace.Options{Filter: filter}) })
	if got := verify(b, path).Events.Total(); got != want {
		b.Fatalf("the trace holds %d events, want %d", got, want)
	}
	report(b, w.work, "counters")
}

// benchRead reads a whole trace and touches every value.
func benchRead(b *testing.B, w *workload, sum func(*testing.B, *trace.Reader) (events, bits uint64)) {
	path := filepath.Join(b.TempDir(), "run.dft")
	want := w.simulate(b, path, trace.Options{}).Events.Total()
	for b.Loop() {
		r, err := trace.Open(path)
		must(b, err)
		if events, bits := sum(b, r); events != want || bits == 0 {
			b.Fatalf("read %d events, want %d", events, want)
		}
		must(b, r.Close())
	}
	report(b, w.work, "traced")
}

func sumRows(b *testing.B, r *trace.Reader) (events, bits uint64) {
	for row, err := range r.Rows(trace.Filter{}) {
		if err != nil {
			b.Fatal(err)
		}
		var sum uint64
		for _, value := range row.Bits() {
			sum += value
		}
		events, bits = events+uint64(row.Len()), bits+sum
	}
	return events, bits
}

func sumEvents(b *testing.B, r *trace.Reader) (events, bits uint64) {
	for e, err := range r.Events(trace.Filter{}) {
		if err != nil {
			b.Fatal(err)
		}
		events, bits = events+1, bits+e.Value.Bits()
	}
	return events, bits
}
