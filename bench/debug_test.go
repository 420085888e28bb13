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

// A debugged is a run, and its trace for the tools to read.
type debugged struct {
	kernel string
	params map[string]float64
	config domainflow.Config
	events uint64

	good, other string // files
	runTime     time.Duration
}

// prepare writes the good trace, and takes the best of three runs as the baseline.
func (d *debugged) prepare(b *testing.B) {
	dir := b.TempDir()
	d.good = filepath.Join(dir, "good.dft")
	d.other = filepath.Join(dir, "other.dft")
	d.runTime = time.Hour
	for range 3 {
		d.runTime = min(d.runTime, d.record(b, d.good, d.config))
	}
	b.Run("run", func(b *testing.B) {
		var total time.Duration
		for b.Loop() {
			total += d.record(b, d.other, d.config)
		}
		b.ReportMetric(float64(total)/float64(b.N), "ns/op")
		b.ReportMetric(float64(d.events)*float64(b.N)/total.Seconds(), "events/s")
	})
}

// record does what "systole run -o path" does, and returns how long that took.
func (d *debugged) record(b *testing.B, path string, config domainflow.Config) time.Duration {
	b.Helper()
	_ = os.Remove(path) // freeing an old file is no part of the run
	start := time.Now()
	program, err := domainflow.Load(d.kernel, domainflow.LoadOptions{Params: d.params})
	must(b, err)
	plan, err := program.Plan(config)
	must(b, err)
	rec, err := trace.Create(path, trace.Options{Run: plan.Identity()})
	must(b, err)
	_, err = plan.Run(b.Context(), rec)
	must(b, errors.Join(err, rec.Close()))
	return time.Since(start)
}

// measure times a tool from the opening of the good trace on. The metric x-run is
// its time as a multiple of the time to simulate and record that trace.
func (d *debugged) measure(b *testing.B, tool func(r *trace.Reader) (got any, ok bool, err error)) {
	peak := watchHeap()
	for b.Loop() {
		r, err := trace.Open(d.good)
		must(b, err)
		if got, ok, err := tool(r); errors.Join(err, r.Close()) != nil || !ok {
			b.Fatalf("got %+v, %v", got, err)
		}
	}
	b.ReportMetric(peak(), "heap-MiB")
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/d.runTime.Seconds(), "x-run")
	b.ReportMetric(float64(d.events)*float64(b.N)/b.Elapsed().Seconds(), "events/s")
}

func (d *debugged) follow(b *testing.B, name, element string, hops int) {
	b.Run("follow/"+name, func(b *testing.B) {
		e, err := trace.ParseElement(element)
		must(b, err)
		d.measure(b, func(r *trace.Reader) (any, bool, error) {
			n := 0
			for _, err := range debug.Follow(r, e) {
				n++
				if err != nil {
					return nil, false, err
				}
			}
			return n, n == hops, nil
		})
	})
}

func (d *debugged) why(b *testing.B, name, value string, opts debug.WhyOptions, right func(*debug.Explanation) bool) {
	b.Run("why/"+name, func(b *testing.B) {
		e, err := trace.ParseElement(value)
		must(b, err)
		d.measure(b, func(r *trace.Reader) (any, bool, error) {
			x, err := debug.Why(r, e, opts)
			if err != nil {
				return nil, false, err
			}
			return x.Reach, right(x), nil
		})
	})
}

// diff compares the good trace with that of another run, in which from least to most events change.
func (d *debugged) diff(b *testing.B, name string, config domainflow.Config, least, most uint64) {
	b.Run("diff/"+name, func(b *testing.B) {
		d.record(b, d.other, config)
		d.measure(b, func(want *trace.Reader) (any, bool, error) {
			got, err := trace.Open(d.other)
			must(b, err)
			defer got.Close()
			x, err := debug.Diff(want, got, debug.DiffOptions{})
			return x, err == nil && x.Compared == d.events && least <= x.Changed && x.Changed <= most, err
		})
	})
}

func withFault(b *testing.B, config domainflow.Config, text string) domainflow.Config {
	fault, err := domainflow.ParseFault(text)
	must(b, err)
	config.Faults = []domainflow.Fault{fault}
	return config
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

// BenchmarkDebug measures each tool on a matrix product of 50 million events.
func BenchmarkDebug(b *testing.B) {
	const n = 256
	d := debugged{kernel: "matmul", params: map[string]float64{"N": n}, events: 3*n*n*n + 4*n*n}
	d.prepare(b)
	d.follow(b, "input", "A(100,100)", n+1)
	d.follow(b, "output", "C(100,100)", n+2)
	d.why(b, "back", "C(256,256)", debug.WhyOptions{Steps: debug.MaxSteps}, func(x *debug.Explanation) bool {
		return len(x.Steps) == n+1 && x.Steps[n].Operands[2].Source.Event != nil
	})
	d.why(b, "forward", "A(1,1)", debug.WhyOptions{Forward: true}, func(x *debug.Explanation) bool {
		return x.Reach.Values == 1+n+n*n && x.Reach.Outputs[n-1].Event != nil
	})

	const fault, changed = "c(100,100,100)=1e9", n - 100 + 2
	remapped := domainflow.Config{Mapping: domainflow.Mapping{Tau: []int64{1, 2, 1}, PE: "k,j"}}
	d.diff(b, "fault", withFault(b, d.config, fault), changed, changed)
	d.diff(b, "other-data", domainflow.Config{Seed: 99}, d.events-n*n, d.events-n*n) // all but the zeros that start the sums
	d.diff(b, "fault-and-other-mapping", withFault(b, remapped, fault), changed, changed)

	b.Run("check", func(b *testing.B) {
		path := filepath.Join(b.TempDir(), "matmul.json")
		must(b, regress.Save(b.Context(), path, regress.Recipe{Program: d.kernel, Params: d.params}, regress.Options{}))
		d.measure(b, func(*trace.Reader) (any, bool, error) {
			o, err := regress.Check(b.Context(), path, regress.Options{})
			return o, err == nil && !o.Changed() && o.Result.Work == 3*n*n*n, err
		})
	})
}

// BenchmarkDebugLayer measures each tool on a network layer that is folded onto
// 32×32 PEs, with 322 million events.
func BenchmarkDebugLayer(b *testing.B) {
	const m, n, k = 2916, 64, 576
	d := debugged{
		kernel: "matmul_int8",
		params: map[string]float64{"M": m, "N": n, "K": k},
		config: domainflow.Config{Mapping: domainflow.Mapping{PE: "k,j", Array: []int{32, 32}}},
		events: 3*m*n*k + m*k + k*n + 2*m*n,
	}
	d.prepare(b)
	d.follow(b, "input", "A(2000,300)", n+1)
	d.follow(b, "weight", "B(300,40)", m+1)
	d.follow(b, "output", "C(2000,40)", k+2)
	d.follow(b, "value", "c(2000,40,300)", k+2)
	d.why(b, "back", "C(2916,64)", debug.WhyOptions{Steps: debug.MaxSteps}, func(x *debug.Explanation) bool {
		return len(x.Steps) == k+1 && x.Steps[k].Operands[2].Source.Event != nil
	})
	d.why(b, "forward", "A(1,1)", debug.WhyOptions{Forward: true}, func(x *debug.Explanation) bool {
		return x.Reach.Values == 1+n+n*k && x.Reach.Outputs[n-1].Event != nil
	})
	d.why(b, "forward-from-a-weight", "B(1,1)", debug.WhyOptions{Forward: true}, func(x *debug.Explanation) bool {
		return x.Reach.Values == 1+m+m*k && x.Reach.Ejections == m
	})

	d.diff(b, "equal", d.config, 0, 0)
	d.diff(b, "early-fault", withFault(b, d.config, "c(1,1,1)^3"), k+1, k+1)
	d.diff(b, "late-fault", withFault(b, d.config, "c(2916,64,545)^3"), k-545+2, k-545+2)
	// A sum is spared wherever the weight meets a zero, which is about once in 256.
	d.diff(b, "wrong-weight", withFault(b, d.config, "b(0,1,1)^3"), m*k*9/10, 1+m+m*(k+1))
	stalled := d.config
	stalled.Bandwidth = 4
	d.diff(b, "fault-and-stalls", withFault(b, stalled, "c(1,1,1)^3"), k+1, k+1)
	outputStationary := d.config
	outputStationary.PE = "i,j"
	d.diff(b, "fault-and-other-mapping", withFault(b, outputStationary, "c(1,1,1)^3"), k+1, k+1)
	otherData := d.config
	otherData.Seed = 99
	d.diff(b, "other-data", otherData, d.events*9/10, d.events-m*n)
}
