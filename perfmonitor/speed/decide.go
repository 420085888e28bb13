package speed

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/perf/benchmath"

	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/trace"
)

// A Quantity is something that the gate holds, for one run of the workload.
type Quantity string

// The quantities.
const (
	Time        Quantity = "time" // in nanoseconds, or in runs of the reference
	Allocations Quantity = "allocations"
	Bytes       Quantity = "bytes allocated"
)

// A Change compares one quantity of a run with its baseline.
type Change struct {
	Quantity Quantity `json:"quantity"`
	// Was and Now are medians.
	Was      float64 `json:"was"`
	Now      float64 `json:"now"`
	Relative bool    `json:"relative,omitempty"` // to the reference
	// Limit is the baseline's median with the tolerance.
	Limit float64 `json:"limit"`
	// Worse says that Now is past Limit by more than noise explains.
	Worse bool `json:"worse"`
}

// String describes c, as in "time 2ms → 3ms (+50%): worse than the limit of 2.4ms".
func (c Change) String() string {
	text := fmt.Sprintf("%s %s → %s", c.Quantity, c.format(c.Was), c.format(c.Now))
	if c.Relative {
		text += " the reference"
	}
	if c.Was > 0 {
		text += fmt.Sprintf(" (%+.0f%%)", 100*(c.Now/c.Was-1))
	}
	if c.Worse {
		return text + ": worse than the limit of " + c.format(c.Limit)
	}
	return text
}

func (c Change) format(x float64) string {
	switch {
	case c.Relative:
		return fmt.Sprintf("%.4g×", x)
	case c.Quantity == Time:
		return words.Duration(time.Duration(x))
	}
	return fmt.Sprintf("%.0f", x)
}

// The runtime allocates a little by itself, so even a workload that allocated
// nothing gets this much.
const (
	spareAllocations = 0.5
	spareBytes       = 64
)

// significance bounds the chance that samples at the limit pass for worse in one attempt.
var significance = benchmath.Thresholds{CompareAlpha: 0.01}

// decide measures until an attempt passes, or there have been enough.
func decide(want *record, opts Options, measure func() (*record, error)) (*Outcome, error) {
	for attempt := 1; ; attempt++ {
		got, err := measure()
		if err != nil {
			return nil, err
		}
		if outcome := judge(want, got, opts); !outcome.Failed || attempt == attempts {
			return outcome, nil
		}
	}
}

// judge decides one attempt.
func judge(want, got *record, opts Options) *Outcome {
	timing := compare(Time, want.times(), got.times(), opts.Time, 0)
	timing.Relative = want.isRelative()
	o := &Outcome{Figures: got.Figures, Changes: []Change{
		timing,
		compare(Allocations, want.Allocations, got.Allocations, opts.Allocations, spareAllocations),
		compare(Bytes, want.Bytes, got.Bytes, opts.Allocations, spareBytes),
	}}
	o.Failed = slices.ContainsFunc(o.Changes, func(c Change) bool { return c.Worse })

	switch {
	case !timing.Worse && timing.Now > timing.Limit:
		o.Notes = append(o.Notes, "the time is past its limit, but the samples are too noisy to be sure; more of them would tell")
	case timing.Now*(1+opts.Time) < timing.Was:
		o.Notes = append(o.Notes, "the run is faster than its baseline; an update would hold the gain")
	}
	if want.Machine != got.Machine && !timing.Relative {
		o.Notes = append(o.Notes, fmt.Sprintf("the baseline is from %s and this is %s; one relative to a reference would travel better", want.Machine, got.Machine))
	}
	for _, unit := range slices.Sorted(maps.Keys(want.Figures)) {
		if now, ok := got.Figures[unit]; ok && now != want.Figures[unit] {
			o.Notes = append(o.Notes, fmt.Sprintf("the simulation itself has changed: %s %v → %v", unit, trace.Float(want.Figures[unit]), trace.Float(now)))
		}
	}
	return o
}

// compare holds samples to the wanted ones as they would be at the tolerance, by
// the Mann-Whitney U test, which assumes nothing about the noise.
func compare(q Quantity, want, got []float64, share, spare float64) Change {
	allow := func(x float64) float64 { return x*(1+share) + spare }
	allowed := make([]float64, len(want))
	for i, x := range want {
		allowed[i] = allow(x)
	}
	c := Change{Quantity: q, Was: median(want), Now: median(got)}
	c.Limit = allow(c.Was)
	test := benchmath.AssumeNothing.Compare(sample(allowed), sample(got))
	c.Worse = c.Now > c.Limit && test.P < test.Alpha
	return c
}

func sample(values []float64) *benchmath.Sample {
	return benchmath.NewSample(slices.Clone(values), &significance)
}

func median(values []float64) float64 {
	const confidence = 0.95 // of an interval that is not used
	return benchmath.AssumeNothing.Summary(sample(values), confidence).Center
}
