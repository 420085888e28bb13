package bench

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/domainflow/tensor"
	"github.com/systole/systole/trace"
)

// A workload is a kernel with its data, and the hand-written loop that does the same.
type workload struct {
	kernel string
	params map[string]float64
	config domainflow.Config
	output string
	work   int64 // compute events
	hand   func(*valueFile) []float64

	want []float64 // the loop's result, once it has run
}

func random[T int8 | int32 | float64](seed uint64, n int, draw func(*rand.Rand) T) []T {
	r, values := rand.New(rand.NewPCG(seed, 0)), make([]T, n)
	for i := range values {
		values[i] = draw(r)
	}
	return values
}

func normal(seed uint64, n int) []float64 { return random(seed, n, (*rand.Rand).NormFloat64) }

func floats[T int8 | int32 | int64 | float64](values []T) []float64 {
	result := make([]float64, len(values))
	for i, v := range values {
		result[i] = float64(v)
	}
	return result
}

func inputs(name1 string, data1 []float64, name2 string, data2 []float64) domainflow.Config {
	given := map[string]*tensor.Tensor{name1: tensor.FromFloats(data1)}
	if data2 != nil {
		given[name2] = tensor.FromFloats(data2)
	}
	return domainflow.Config{Inputs: given}
}

func matmul(n int) *workload {
	a, b := normal(1, n*n), normal(2, n*n)
	return &workload{
		kernel: "matmul", params: map[string]float64{"N": float64(n)}, config: inputs("A", a, "B", b), output: "C", work: 3 * int64(n*n) * int64(n),
		hand: func(f *valueFile) []float64 { return handMatmul(n, a, b, putProduct[float64, float64](f)) },
	}
}

func matmulInt8(n int) *workload {
	a, b := randomBytes(1, n*n), randomBytes(2, n*n)
	w := matmul(n)
	w.kernel, w.config = "matmul_int8", inputs("A", floats(a), "B", floats(b))
	w.hand = func(f *valueFile) []float64 { return floats(handMatmul(n, a, b, putProduct[int8, int32](f))) }
	return w
}

func fir(n, taps int) *workload {
	w, x := normal(1, taps), normal(2, n+taps-1)
	return &workload{
		kernel: "fir", params: map[string]float64{"N": float64(n), "K": float64(taps)}, config: inputs("W", w, "X", x), output: "Y", work: 3 * int64(n*taps),
		hand: func(f *valueFile) []float64 { return handFIR(w, x, f) },
	}
}

func heat(n, steps int) *workload {
	u := normal(1, n)
	w := &workload{
		kernel: "heat", params: map[string]float64{"N": float64(n), "T": float64(steps)}, config: inputs("U", u, "", nil), output: "V", work: int64(n * steps),
		hand: func(f *valueFile) []float64 { return handHeat(u, steps, f) },
	}
	return w.mapped(domainflow.Mapping{Tau: []int64{1, 0}, PE: "x"})
}

func editDistance(n int) *workload {
	draw := func(r *rand.Rand) int32 { return r.Int32N(4) }
	s, t := random(1, n, draw), random(2, n, draw)
	return &workload{
		kernel: "editdist", params: map[string]float64{"N": float64(n)}, config: inputs("S", floats(s), "T", floats(t)), output: "D", work: 3 * int64(n*n),
		hand: func(f *valueFile) []float64 { return []float64{float64(handEditDistance(s, t, f))} },
	}
}

func lu(n int) *workload {
	a := normal(1, n*n)
	for i := range n {
		a[i*n+i] += float64(2 * n)
	}
	return &workload{
		kernel: "lu", params: map[string]float64{"N": float64(n)}, config: inputs("A", a, "", nil), output: "U", work: int64(n*(n+1) + (n-1)*n*(2*n-1)/6),
		hand: func(*valueFile) []float64 { return handLU(n, a) },
	}
}

func (w workload) mapped(m domainflow.Mapping) *workload {
	w.config.Mapping = m
	return &w
}

func (w workload) withWorkers(n int) *workload {
	w.config.Workers = n
	return &w
}

// withFile times write, giving it a new path each time. The last file stays.
func withFile(b *testing.B, write func(path string)) string {
	path := filepath.Join(b.TempDir(), "out")
	timed(b, func() { write(path) }, func() { _ = os.Remove(path) }) // there is none at first
	return path
}

func (w *workload) benchHand(b *testing.B) {
	timed(b, func() { w.want = w.hand(nil) })
	w.check(b, w.simulate(b, "", trace.Options{}))
	report(b, w.work)
}

func (w *workload) benchBareValues(b *testing.B) {
	withFile(b, func(path string) { w.writeBareValues(b, path) })
	report(b, w.work)
}

func (w *workload) benchBareValuesToNull(b *testing.B) {
	timed(b, func() { w.writeBareValues(b, os.DevNull) })
	report(b, w.work)
}

func (w *workload) writeBareValues(b *testing.B, path string) {
	file, err := os.Create(path)
	must(b, err)
	f := newValueFile(file)
	w.want = w.hand(f)
	must(b, f.flush())
	must(b, file.Close())
	if f.values != w.work {
		b.Fatalf("the loop wrote %d values, want %d", f.values, w.work)
	}
}

// simulate does all that `systole run` does: it loads, plans and runs, and traces to path unless that is empty.
func (w *workload) simulate(b *testing.B, path string, opts trace.Options) *domainflow.Result {
	program, err := domainflow.Load(w.kernel, domainflow.LoadOptions{Params: w.params})
	must(b, err)
	plan, err := program.Plan(w.config)
	must(b, err)
	opts.Run, opts.Disabled = plan.Identity(), path == ""
	rec, err := trace.Create(path, opts)
	must(b, err)
	result, err := plan.Run(b.Context(), rec)
	must(b, err)
	must(b, rec.Close())
	if rec != nil && opts.Filter.IsZero() && rec.Events() != result.Events {
		b.Fatalf("the sink got %+v, want %+v", rec.Events(), result.Events)
	}
	return result
}

func (w *workload) check(b *testing.B, result *domainflow.Result) {
	if w.want == nil {
		w.want = w.hand(nil)
	}
	out := result.Outputs[w.output]
	if got := append(floats(out.Ints), out.Floats...); !slices.Equal(got, w.want) || result.Work != w.work {
		b.Fatalf("the simulator's %d values do not give the result of the loop's %d", result.Work, w.work)
	}
}

func (w *workload) benchCounters(b *testing.B) {
	var result *domainflow.Result
	timed(b, func() { result = w.simulate(b, "", trace.Options{}) })
	w.check(b, result)
	report(b, w.work, "hand", "counters")
}

func (w *workload) benchTracedToNull(b *testing.B) {
	var result *domainflow.Result
	timed(b, func() { result = w.simulate(b, os.DevNull, trace.Options{}) })
	w.check(b, result)
	report(b, w.work, "bare-values-to-null")
}

func (w *workload) benchTraced(b *testing.B) {
	var result *domainflow.Result
	path := withFile(b, func(path string) { result = w.simulate(b, path, trace.Options{}) })
	w.check(b, result)
	info := verify(b, path)
	if info.Events != result.Events {
		b.Fatalf("the trace holds %+v, want %+v", info.Events, result.Events)
	}
	b.ReportMetric(float64(info.Bytes)/float64(info.Events.Total()), "B/event")
	report(b, w.work, "bare-values", "channel", "channel-of-batches")
}

func verify(b *testing.B, path string) trace.Info {
	r, err := trace.Open(path)
	must(b, err)
	defer r.Close()
	info, err := r.Verify()
	must(b, err)
	return info
}
