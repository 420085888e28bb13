package perfmonitor

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/systole/systole/internal/terminal"
	"github.com/systole/systole/internal/words"
)

// timeUnit is the metric that every cycle has: its wall time.
const timeUnit = "ns/op"

// A TrialResult holds every cycle of a trial. It stores no summary, so that none
// can be stale: each is worked out from the cycles when asked for.
type TrialResult struct {
	Name       string            `json:"name"`
	Iterations []IterationResult `json:"iterations"`
	Error      string            `json:"error,omitempty"` // why the trial stopped early
}

// An IterationResult holds the cycles of one iteration.
type IterationResult struct {
	Index       int           `json:"index"`
	Setup       time.Duration `json:"setup_ns"`
	Warmup      []CycleResult `json:"warmup"`
	Measurement []CycleResult `json:"measurement"`
	Error       string        `json:"error,omitempty"`
}

// A CycleResult is the outcome of one call of a trial's function.
type CycleResult struct {
	Index    int                `json:"index"`
	Duration time.Duration      `json:"duration_ns"`
	Metrics  map[string]float64 `json:"metrics,omitempty"` // by unit
	Error    string             `json:"error,omitempty"`
}

// A Summary describes one metric over the measurement cycles that succeeded.
type Summary struct {
	Unit   string  `json:"unit"`
	N      int     `json:"n"` // the cycles that reported it
	Mean   float64 `json:"mean"`
	StdDev float64 `json:"stddev"` // of the sample; 0 if N is 1
	Min    float64 `json:"min"`
	Median float64 `json:"median"`
	Max    float64 `json:"max"`
}

// Summary summarizes the measurement cycles of all iterations: first the wall
// time, as "ns/op", and then the reported metrics by unit.
func (r *TrialResult) Summary() []Summary { return summarize(r.measurement()) }

// Summary is [TrialResult.Summary] for one iteration.
func (it *IterationResult) Summary() []Summary { return summarize(it.Measurement) }

func (r *TrialResult) measurement() []CycleResult {
	var cycles []CycleResult
	for _, it := range r.Iterations {
		cycles = append(cycles, it.Measurement...)
	}
	return cycles
}

func (c *CycleResult) metric(unit string) (float64, bool) {
	value, ok := c.Metrics[unit]
	if !ok && unit == timeUnit {
		return float64(c.Duration), true
	}
	return value, ok
}

// units returns the unit of time, and then the others that the cycles report.
func units(cycles ...CycleResult) []string {
	all := map[string]float64{}
	for _, c := range cycles {
		maps.Copy(all, c.Metrics)
	}
	delete(all, timeUnit)
	return append([]string{timeUnit}, slices.Sorted(maps.Keys(all))...)
}

func summarize(cycles []CycleResult) []Summary {
	summaries := []Summary{}
	for _, unit := range units(cycles...) {
		var sample []float64
		for _, c := range cycles {
			if value, ok := c.metric(unit); ok && c.Error == "" {
				sample = append(sample, value)
			}
		}
		if len(sample) > 0 {
			summaries = append(summaries, describe(unit, sample))
		}
	}
	return summaries
}

func describe(unit string, sample []float64) Summary {
	slices.Sort(sample)
	n := len(sample)
	s := Summary{Unit: unit, N: n, Min: sample[0], Median: sample[(n-1)/2]/2 + sample[n/2]/2, Max: sample[n-1]}
	// A running mean cannot overflow, and is exact when all values are equal.
	for i, x := range sample {
		s.Mean += x/float64(i+1) - s.Mean/float64(i+1)
	}
	for _, x := range sample {
		s.StdDev = math.Hypot(s.StdDev, x-s.Mean)
	}
	s.StdDev = clampFinite(ratio(s.StdDev, math.Sqrt(float64(n-1))))
	return s
}

// MarshalJSON writes the fields of r, and its summary as "summary".
func (r TrialResult) MarshalJSON() ([]byte, error) {
	type fields TrialResult
	return json.Marshal(struct {
		fields
		Summary []Summary `json:"summary"`
	}{fields(r), r.Summary()})
}

// MarshalJSON writes the iteration's fields, and its summary as "summary".
func (it IterationResult) MarshalJSON() ([]byte, error) {
	type fields IterationResult
	return json.Marshal(struct {
		fields
		Summary []Summary `json:"summary"`
	}{fields(it), it.Summary()})
}

// WriteTable writes the warm-up cycles, the measurement cycles and the summary,
// as three tables.
func (r *TrialResult) WriteTable(w io.Writer) error {
	p := new(page)
	p.linef("%s: %s", strings.TrimSpace("trial "+r.Name), words.PlainPlural(len(r.Iterations), "iteration"))
	p.table(r.cycleRows("warm-up", func(it IterationResult) []CycleResult { return it.Warmup }))
	p.table(r.cycleRows("measurement", func(it IterationResult) []CycleResult { return it.Measurement }))
	rows := [][]string{{"<summary", "n", "mean", "stddev", "min", "median", "max"}}
	for _, s := range r.Summary() {
		row := []string{metricHeading(s.Unit), strconv.Itoa(s.N)}
		for _, x := range []float64{s.Mean, s.StdDev, s.Min, s.Median, s.Max} {
			row = append(row, metricText(s.Unit, x))
		}
		rows = append(rows, row)
	}
	p.table(rows)
	if r.Error != "" {
		p.linef("stopped early: %s", r.Error)
	}
	return p.writeTo(w)
}

func (r *TrialResult) cycleRows(phase string, cyclesOf func(IterationResult) []CycleResult) [][]string {
	var all []CycleResult
	for _, it := range r.Iterations {
		all = append(all, cyclesOf(it)...)
	}
	columns, headings := units(all...), []string{"<" + phase}
	for _, unit := range columns {
		headings = append(headings, metricHeading(unit))
	}
	rows := [][]string{append(headings, "<error")}
	for _, it := range r.Iterations {
		for _, c := range cyclesOf(it) {
			row := []string{fmt.Sprintf("iteration %d, cycle %d", it.Index, c.Index)}
			for _, unit := range columns {
				text := "-"
				if value, ok := c.metric(unit); ok {
					text = metricText(unit, value)
				}
				row = append(row, text)
			}
			rows = append(rows, append(row, c.Error))
		}
	}
	return rows
}

func metricHeading(unit string) string {
	if unit == timeUnit {
		return "time"
	}
	return unit
}

func metricText(unit string, value float64) string {
	if unit == timeUnit && value >= 1000 && value < math.MaxInt64 {
		return words.Duration(time.Duration(value))
	} else if unit == timeUnit {
		return figure(value) + "ns"
	}
	return figure(value)
}

// WriteBenchmarks writes a line in the Go benchmark format for each measurement
// cycle that succeeded, for benchstat to compare.
func (r *TrialResult) WriteBenchmarks(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "goos: %s\ngoarch: %s\n", runtime.GOOS, runtime.GOARCH)
	name := fmt.Sprintf("Benchmark%s-%d", benchmarkName(r.Name), runtime.GOMAXPROCS(0))
	for _, c := range r.measurement() {
		if c.Error != "" {
			continue
		}
		text.WriteString(name + "\t1")
		for _, unit := range units(c) {
			value, _ := c.metric(unit)
			fmt.Fprintf(&text, "\t%s %s", strconv.FormatFloat(value, 'f', -1, 64), unit)
		}
		text.WriteByte('\n')
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// benchmarkName makes name one word that does not start in lower case.
func benchmarkName(name string) string {
	name = terminal.Escape(strings.Join(strings.Fields(name), "_"))
	if name == "" {
		return "Trial"
	}
	first, size := utf8.DecodeRuneInString(name)
	return string(unicode.ToUpper(first)) + name[size:]
}
