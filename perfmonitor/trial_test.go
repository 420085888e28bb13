package perfmonitor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/systole/systole/internal/testtool"
	"github.com/systole/systole/trace"
)

// steadyResult runs a trial under a fake clock. Its measurement cycles take 1, 2
// and 3 ms in the first iteration, and 4, 5 and 6 ms in the second.
func steadyResult(t *testing.T) (result *TrialResult) {
	synctest.Test(t, func(t *testing.T) {
		var err error
		result, err = Trial{
			Name: "matmul n=4", Iterations: 2, Warmup: 1, Measure: 3,
			Setup: func(context.Context, int) error { time.Sleep(time.Hour); return nil },
			Func: func(_ context.Context, c *Cycle) error {
				if c.Warmup {
					time.Sleep(time.Second)
					return nil
				}
				time.Sleep(time.Duration(3*(c.Iteration-1)+c.Index) * time.Millisecond)
				c.Report(10, "cycles")
				return nil
			},
		}.Run(t.Context())
		must(t, err)
	})
	return result
}

func TestTrialSummary(t *testing.T) {
	result := steadyResult(t)
	equal(t, "setup", result.Iterations[1].Setup, time.Hour)
	summary := result.Summary()
	if got, want := summary[0].StdDev, math.Sqrt(3.5)*1e6; math.Abs(got-want) > 1e-3 {
		t.Errorf("the standard deviation is %v, want %v", got, want)
	}
	summary[0].StdDev, summary[0].Mean = 0, math.Round(summary[0].Mean)
	equal(t, "summary", summary, []Summary{{"ns/op", 6, 3.5e6, 0, 1e6, 3.5e6, 6e6}, {"cycles", 6, 10, 0, 10, 10, 10}})
	equal(t, "median of one iteration", result.Iterations[1].Summary()[0].Median, 5e6)
	contains(t, written(t, result.WriteTable), "warm-up", "iteration 2, cycle 1    1s", "iteration 2, cycle 3   6ms      10", "3.5ms")

	result.Iterations = result.Iterations[:1]
	text, err := json.Marshal(result)
	must(t, err)
	var got struct {
		Summary    []Summary
		Iterations []struct{ Warmup, Measurement, Summary []any }
	}
	must(t, json.Unmarshal(text, &got))
	equal(t, "greatest time after a change", got.Summary[0].Max, 3e6)
	it := got.Iterations[0]
	equal(t, "parts", []int{len(it.Warmup), len(it.Measurement), len(it.Summary)}, []int{1, 3, 2})
}

func TestBenchmarkFormat(t *testing.T) {
	text := written(t, steadyResult(t).WriteBenchmarks)
	contains(t, text, fmt.Sprintf("\nBenchmarkMatmul_n=4-%d\t1\t2000000 ns/op\t10 cycles\n", runtime.GOMAXPROCS(0)))
	equal(t, "lines", strings.Count(text, "Benchmark"), 6)

	path := filepath.Join(t.TempDir(), "trial.txt")
	must(t, os.WriteFile(path, []byte(text), 0o666))
	out, err := exec.Command(testtool.Find(t, "benchstat"), path).CombinedOutput()
	must(t, err)
	contains(t, string(out), "Matmul_n=4", "3.500m", "10.00")
}

func TestTrialOrderAndFailures(t *testing.T) {
	broken := errors.New("broken")
	const first = "setup1 warm1.1 run1.1 run1.2 down "
	for _, test := range []struct {
		fail, cancel, calls, err string
		measured                 int
		status                   trace.Status
	}{
		{"", "", first + "setup2 warm2.1 run2.1 run2.2 down ", "", 4, trace.Completed},
		{"setup2", "", first + "setup2 ", "iteration 2: setup: broken", 2, trace.Failed},
		{"warm2.1", "", first + "setup2 warm2.1 down ", "iteration 2: warm-up cycle 1: broken", 2, trace.Failed},
		{"run2.2", "", first + "setup2 warm2.1 run2.1 run2.2 down ", "iteration 2: measurement cycle 2: broken", 3, trace.Failed},
		{"down", "", first, "iteration 1: teardown: broken", 2, trace.Failed},
		{"", "run1.1", "setup1 warm1.1 run1.1 down ", "iteration 1: context canceled", 1, trace.Cancelled},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		calls := ""
		step := func(name string) error {
			calls += name + " "
			switch name {
			case test.cancel:
				cancel()
			case test.fail:
				return broken
			}
			return nil
		}
		trial := Trial{
			Iterations: 2, Warmup: 1, Measure: 2,
			Setup:    func(_ context.Context, i int) error { return step(fmt.Sprint("setup", i)) },
			Teardown: func() error { return step("down") },
			Func: func(_ context.Context, c *Cycle) error {
				return step(fmt.Sprintf("%s%d.%d", map[bool]string{true: "warm", false: "run"}[c.Warmup], c.Iteration, c.Index))
			},
		}
		file := record(t, smallRing, func(rec *trace.Recorder, _ *trace.Writer) {
			trial.Recorder = rec
			result, err := trial.Run(ctx)
			equal(t, "errors", []string{errorText(err), result.Error}, []string{test.err, test.err})
			equal(t, "the cause is wrapped", errors.Is(err, broken), test.fail != "")
			equal(t, "cycles summarized", result.Summary()[0].N, test.measured)
			equal(t, "benchmark lines", strings.Count(written(t, result.WriteBenchmarks), "BenchmarkTrial"), test.measured)
		})
		cancel()
		equal(t, "calls", calls, test.calls)

		line, err := ReadTimeline(open(t, file), TimelineOptions{})
		must(t, err)
		equal(t, "status", line.Phases[0].Status, test.status)
		equal(t, "unfinished", line.Unfinished, 0)
		contains(t, written(t, line.WriteText), "\ntrial ", "\n  iteration 1", "\n    setup", "\n    warmup 1", "\n    measure 1")
	}
}

func TestTrialDefaultsAndMisuse(t *testing.T) {
	reporting := func(value float64, unit string) func(context.Context, *Cycle) error {
		return func(_ context.Context, c *Cycle) error { c.Report(value, unit); return nil }
	}
	result, err := Trial{Func: reporting(5, "ns/op")}.Run(t.Context())
	must(t, err)
	equal(t, "summary", result.Summary(), []Summary{{"ns/op", 1, 5, 0, 5, 5, 5}})

	for want, trial := range map[string]Trial{
		"no function":        {},
		"negative":           {Warmup: -1, Func: reporting(1, "x")},
		"one printable word": {Func: reporting(1, "two words")},
		"x is NaN":           {Func: reporting(math.NaN(), "x")},
	} {
		result, err := trial.Run(t.Context())
		contains(t, errorText(err), want)
		text, err := json.Marshal(result)
		must(t, err)
		contains(t, string(text), `"summary":[]`)
	}
}
