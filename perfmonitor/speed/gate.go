// Package speed holds a simulator's wall time and allocations to a stored baseline.
//
//	func BenchmarkCache(b *testing.B) {
//		speed.Gate(b, "testdata/cache.speed.json", speed.Options{Reference: speed.Standard},
//			func() (speed.Figures, error) {
//				cycles, err := simulate()
//				return speed.Figures{"cycles": float64(cycles)}, err
//			})
//	}
//
// With SYSTOLE_UPDATE=1 in the environment, [Gate] writes the file instead. Only a
// run that is clearly worse fails, and never a better one.
package speed

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/systole/systole/internal/golden"
	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/perfmonitor/baseline"
)

// A Workload runs a simulation once, from the start. It may return no figures.
type Workload func() (Figures, error)

// Figures are simulated results by unit, such as "cycles". They are reported, and
// a change is noted, but it is for package baseline to hold them still.
type Figures map[string]float64

// FiguresOf returns a snapshot's "cycles" and, if it counted the jobs that left the
// system, "jobs", "cycles/job" for their response time and, with ids, "p99-cycles".
func FiguresOf(s *perfmonitor.Snapshot) Figures {
	if s == nil {
		return nil
	}
	f := Figures{"cycles": float64(s.Cycles)}
	if s.System.Jobs > 0 {
		f["jobs"] = float64(s.System.Jobs)
		f["cycles/job"] = s.System.ResponseTime
	}
	for i := range s.Resources {
		if r := &s.Resources[i]; r.Kind == "system" && r.Latency != nil {
			f["p99-cycles"] = float64(r.Latency.P99)
		}
	}
	return f
}

// B is the part of [testing.B] that [Gate] uses.
type B interface {
	baseline.TB
	Context() context.Context
	Loop() bool
	ReportAllocs()
	ReportMetric(value float64, unit string)
}

// Gate is the whole body of a benchmark. It runs work in b's loop and reports its
// figures, and then fails b if [Check] finds it worse than the baseline at path.
// If $SYSTOLE_UPDATE is true, such as 1, the baseline is written instead.
func Gate(b B, path string, opts Options, work Workload) {
	b.Helper()
	b.ReportAllocs()
	for work != nil && b.Loop() {
		if _, err := work(); err != nil {
			b.Errorf("%s: the simulation failed: %v", path, err)
			return
		}
	}
	update, _ := golden.Update()
	opts.Update = opts.Update || update
	outcome, err := Check(b.Context(), path, opts, work)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !opts.Update:
		b.Errorf("%v; run the benchmark with SYSTOLE_UPDATE=1 to write the baseline", err)
		return
	case err != nil:
		b.Errorf("%v", err)
		return
	}
	for unit, value := range outcome.Figures {
		b.ReportMetric(value, unit)
	}
	for _, change := range outcome.Changes {
		if change.Quantity == Time {
			b.ReportMetric(change.Now/change.Was, "x-baseline")
		}
	}
	report := strings.ReplaceAll("\n"+outcome.String(), "\n", "\n    ")
	switch {
	case outcome.Updated:
		b.Logf("wrote %s", path)
	case outcome.Failed:
		b.Errorf("the run is worse than %s:%s\nif that is intended, run the benchmark with SYSTOLE_UPDATE=1", path, report)
	case len(outcome.Notes) > 0:
		b.Logf("the run passes %s:%s", path, report)
	}
}
