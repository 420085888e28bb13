package speed

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"
	"unicode"
)

const (
	// batchTime is the least that one timing lasts. A quicker workload is repeated.
	batchTime = 5 * time.Millisecond
	// Other work on the machine only ever adds time, so a sample is the quickest of
	// a few timings. One of longTime or more averages that out by itself.
	timingsPerSample = 3
	longTime         = 250 * time.Millisecond
)

// A batch is some runs of a workload, timed together.
type batch struct {
	work Workload
	runs int
}

// A cost is that of one run, on average over a batch.
type cost struct {
	nanoseconds, allocations, bytes float64
	figures                         Figures
}

func (b *batch) time() (c cost, err error) {
	var before, after runtime.MemStats
	runtime.GC() // so that no batch pays for the garbage of another
	scheduledBefore := readScheduler()
	runtime.ReadMemStats(&before)
	start := time.Now()
	for range b.runs {
		c.figures, err = b.work()
		if err != nil {
			return c, fmt.Errorf("the simulation failed: %w", err)
		}
	}
	wall := time.Since(start)
	runtime.ReadMemStats(&after)
	took := max(readScheduler().since(scheduledBefore).withoutQueueing(wall), time.Nanosecond)
	c.nanoseconds = float64(took) / float64(b.runs)
	c.allocations = float64(after.Mallocs-before.Mallocs) / float64(b.runs)
	c.bytes = float64(after.TotalAlloc-before.TotalAlloc) / float64(b.runs)
	return c, c.figures.validate()
}

// scheduled is how long the threads of the process have run, and how long they have
// been ready to but waited for a processor.
type scheduled struct{ running, queued time.Duration }

func (s scheduled) since(before scheduled) scheduled {
	return scheduled{s.running - before.running, max(s.queued-before.queued, 0)}
}

// withoutQueueing returns a wall time less what other processes took from it. Time
// spent asleep or blocked still counts. Several threads may have queued at once,
// so the result is never less than the time they ran.
func (s scheduled) withoutQueueing(wall time.Duration) time.Duration {
	return max(wall-s.queued, min(wall, s.running))
}

// lasting returns a batch that takes at least so long, and how long it took. It
// warms the workload up on the way.
func lasting(least time.Duration, work Workload) (*batch, time.Duration, error) {
	b := &batch{work, 1}
	if _, err := b.time(); err != nil {
		return nil, 0, err
	}
	for {
		c, err := b.time()
		took := time.Duration(c.nanoseconds * float64(b.runs))
		if err != nil || took >= least {
			return b, took, err
		}
		const mostGrowth = 10 // the clock may be too coarse to have seen the batch
		b.runs = min(int(1.1*float64(least)/c.nanoseconds)+1, mostGrowth*b.runs)
	}
}

// likeRuns returns the baseline's number of runs in a batch, unless that is far from
// what suits this machine. A batch starts on a collected heap, so a longer one pays
// for more collections in each run, and only batches of one size compare fairly.
func likeRuns(suited, baseline int) int {
	const far = 8
	if baseline < 1 || baseline/far > suited || suited/far > baseline {
		return suited
	}
	return baseline
}

// measure takes the samples of one attempt. Without a baseline, baselineRuns is 0.
func measure(ctx context.Context, opts Options, work Workload, baselineRuns int) (*record, error) {
	runs, took, err := lasting(batchTime, work)
	if err != nil {
		return nil, err
	}
	runs.runs = likeRuns(runs.runs, baselineRuns)
	var reference *batch
	if opts.Reference != nil {
		// Timings of a like length are interrupted alike.
		reference, _, _ = lasting(min(took, longTime), func() (Figures, error) { // it cannot fail
			opts.Reference()
			return nil, nil
		})
	}
	timings := timingsPerSample
	if took >= longTime {
		timings = 1
	}
	r := &record{Version: fileVersion, Name: opts.Name, Machine: machine(), Runs: runs.runs}
	for range opts.Samples {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := r.addSample(runs, reference, timings); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// addSample times the workload and the reference, if there is one, in turns.
func (r *record) addSample(runs, reference *batch, timings int) error {
	var costs, referenceCosts []cost
	for range timings {
		c, err := runs.time()
		if err != nil {
			return err
		}
		costs = append(costs, c)
		if reference != nil {
			c, _ := reference.time()
			referenceCosts = append(referenceCosts, c)
		}
	}
	c := quickest(costs)
	r.Figures = c.figures
	r.Nanoseconds = append(r.Nanoseconds, rounded(c.nanoseconds))
	r.Allocations = append(r.Allocations, rounded(c.allocations))
	r.Bytes = append(r.Bytes, rounded(c.bytes))
	if reference != nil {
		r.Reference = append(r.Reference, rounded(quickest(referenceCosts).nanoseconds))
	}
	return nil
}

func quickest(costs []cost) cost {
	return slices.MinFunc(costs, func(a, b cost) int { return cmp.Compare(a.nanoseconds, b.nanoseconds) })
}

// rounded keeps the digits of a sample that are worth storing.
func rounded(x float64) float64 {
	if x >= 1000 {
		return math.Round(x)
	}
	return math.Round(1000*x) / 1000
}

func machine() string {
	return fmt.Sprintf("%s/%s with %d processors", runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0))
}

func (f Figures) validate() error {
	for unit, value := range f {
		if unit == "" || strings.ContainsFunc(unit, unicode.IsSpace) {
			return fmt.Errorf("the unit %q is not one word", unit)
		}
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return fmt.Errorf("the figure %s is %v", unit, value)
		}
	}
	return nil
}
