package bench

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/domainflow/regress"
	"github.com/systole/systole/trace"
)

// debugSize gives a matrix product of 50 million events.
const debugSize = 256

// recordForDebugging does what "systole run matmul -o path" does, and returns how long that took.
func recordForDebugging(b *testing.B, path string, config domainflow.Config) time.Duration {
	b.Helper()
	_ = os.Remove(path) // freeing an old file is no part of the run
	start := time.Now()
	program, err := domainflow.Load("matmul", domainflow.LoadOptions{Params: map[string]float64{"N": debugSize}})
	if err != nil {
		b.Fatal(err)
	}
	plan, err := program.Plan(config)
	if err != nil {
		b.Fatal(err)
	}
	rec, err := trace.Create(path, trace.Options{Run: plan.Identity()})
	if err != nil {
		b.Fatal(err)
	}
	_, err = plan.Run(b.Context(), rec)
	if err := errors.Join(err, rec.Close()); err != nil {
		b.Fatal(err)
	}
	return time.Since(start)
}

// watchHeap samples the heap until the function it returns is called for the peak, in MiB.
func watchHeap() func() float64 {
	runtime.GC()
	done, result := make(chan struct{}), make(chan float64)
	go func() {
		sample, peak := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}, uint64(0)
		for ticks := time.Tick(5 * time.Millisecond); ; {
			metrics.Read(sample)
			peak = max(peak, sample[0].Value.Uint64())
			select {
			case <-ticks:
			case <-done:
				result <- float64(peak) / (1 << 20)
				return
			}
		}
	}()
	return func() float64 {
		close(done)
		return <-result
	}
}

// BenchmarkDebug measures each tool on a trace of 50 million events. The metric
// x-run is its time as a multiple of the time to simulate and record that trace.
func BenchmarkDebug(b *testing.B) {
	const n, events = debugSize, 3*debugSize*debugSize*debugSize + 4*debugSize*debugSize
	dir := b.TempDir()
	good, other := filepath.Join(dir, "good.dft"), filepath.Join(dir, "other.dft")
	runTime := time.Hour
	for range 3 {
		runTime = min(runTime, recordForDebugging(b, good, domainflow.Config{}))
	}
	open := func(b *testing.B, path string) *trace.Reader {
		r, err := trace.Open(path)
		if err != nil {
			b.Fatal(err)
		}
		return r
	}
	// measure times a tool from the opening of the file on.
	measure := func(b *testing.B, tool func(r *trace.Reader) (got any, ok bool, err error)) {
		peak := watchHeap()
		for b.Loop() {
			r := open(b, good)
			if got, ok, err := tool(r); errors.Join(err, r.Close()) != nil || !ok {
				b.Fatalf("got %+v, %v", got, err)
			}
		}
		b.ReportMetric(peak(), "heap-MiB")
		b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/runTime.Seconds(), "x-run")
		b.ReportMetric(events*float64(b.N)/b.Elapsed().Seconds(), "events/s")
	}

	b.Run("run", func(b *testing.B) {
		var total time.Duration
		for b.Loop() {
			total += recordForDebugging(b, other, domainflow.Config{})
		}
		b.ReportMetric(float64(total)/float64(b.N), "ns/op")
		b.ReportMetric(events*float64(b.N)/total.Seconds(), "events/s")
	})

	for _, c := range []struct {
		name    string
		element trace.Element
		hops    int
	}{
		{"follow/input", trace.Element{Name: "A", Index: trace.At(100, 100)}, n + 1},
		{"follow/output", trace.Element{Name: "C", Index: trace.At(100, 100)}, n + 2},
	} {
		b.Run(c.name, func(b *testing.B) {
			measure(b, func(r *trace.Reader) (any, bool, error) {
				hops := 0
				for _, err := range debug.Follow(r, c.element) {
					hops++
					if err != nil {
						return nil, false, err
					}
				}
				return hops, hops == c.hops, nil
			})
		})
	}

	b.Run("why/back", func(b *testing.B) {
		measure(b, func(r *trace.Reader) (any, bool, error) {
			x, err := debug.Why(r, trace.Element{Name: "C", Index: trace.At(n, n)}, debug.WhyOptions{Steps: debug.MaxSteps})
			return nil, err == nil && len(x.Steps) == n+1 && x.Steps[n].Operands[2].Source.Event != nil, err
		})
	})
	b.Run("why/forward", func(b *testing.B) {
		measure(b, func(r *trace.Reader) (any, bool, error) {
			x, err := debug.Why(r, trace.Element{Name: "A", Index: trace.At(1, 1)}, debug.WhyOptions{Forward: true})
			return nil, err == nil && x.Reach.Values == 1+n+n*n && x.Reach.Outputs[n-1].Event != nil, err
		})
	})

	fault, err := domainflow.ParseFault("c(100,100,100)=1e9")
	if err != nil {
		b.Fatal(err)
	}
	faults, remapped := []domainflow.Fault{fault}, domainflow.Mapping{Tau: []int64{1, 2, 1}, PE: "k,j"}
	for _, c := range []struct {
		name    string
		config  domainflow.Config
		changed uint64
	}{
		{"diff/fault", domainflow.Config{Faults: faults}, n - 100 + 2},
		{"diff/other-data", domainflow.Config{Seed: 99}, events - n*n}, // all but the zeros that start the sums
		{"diff/fault-and-other-mapping", domainflow.Config{Mapping: remapped, Faults: faults}, n - 100 + 2},
	} {
		b.Run(c.name, func(b *testing.B) {
			recordForDebugging(b, other, c.config)
			measure(b, func(want *trace.Reader) (any, bool, error) {
				got := open(b, other)
				defer got.Close()
				d, err := debug.Diff(want, got, debug.DiffOptions{})
				return d, err == nil && d.Compared == events && d.Changed == c.changed, err
			})
		})
	}

	b.Run("check", func(b *testing.B) {
		path, recipe := filepath.Join(dir, "matmul.json"), regress.Recipe{Program: "matmul", Params: map[string]float64{"N": n}}
		if err := regress.Save(b.Context(), path, recipe, regress.Options{}); err != nil {
			b.Fatal(err)
		}
		measure(b, func(*trace.Reader) (any, bool, error) {
			o, err := regress.Check(b.Context(), path, regress.Options{})
			return o, err == nil && !o.Changed() && o.Result.Work == 3*n*n*n, err
		})
	})
}
