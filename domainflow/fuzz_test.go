package domainflow_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/trace"
)

// FuzzRun takes whatever compiles through a mapping, an engine and the recorder.
// Fuzz with -fuzzminimizetime 1x: nearly every early input finds new coverage, and by
// default the fuzzer stops for up to a minute to shrink each.
func FuzzRun(f *testing.F) {
	for i, k := range domainflow.Kernels() {
		var code []string
		for line := range strings.Lines(k.Source) {
			line, _, _ = strings.Cut(line, "//")
			code = append(code, strings.TrimSpace(line))
		}
		f.Add(strings.Join(code, "\n"), []string{"", "i-k,j", "[k]"}[i%3], uint8(i*37))
	}
	f.Fuzz(func(t *testing.T, text, pe string, choices uint8) {
		program, err := domainflow.Compile("fuzz", []byte(text), domainflow.LoadOptions{})
		if err != nil {
			return
		}
		m := domainflow.Mapping{PE: pe, Schedule: domainflow.Schedule(choices % 3)}
		m.Array = []int{2, 3}[:choices>>2%3]
		if len(m.Array) > 0 {
			m.Overlap, m.Unload = choices&64 != 0, choices&128 != 0
		}
		if choices&32 != 0 {
			m.Buffers = everyBuffer(16)
			m.Bandwidth = 2.5
		}
		plan, err := program.Plan(domainflow.Config{Mapping: m, MemoryLimit: 4 << 20})
		if err != nil {
			return
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		rec, err := trace.NewRecorder(nil, trace.Options{RingBytes: 1 << 16, OnRow: func(*trace.Row) error { return nil }})
		if err != nil {
			t.Fatal(err)
		}
		result, err := plan.Run(ctx, rec)
		if closeErr := rec.Close(); err == nil && (closeErr != nil || rec.Events() != result.Events) {
			t.Errorf("recorded %+v of %+v: %v", rec.Events(), result.Events, closeErr)
		} else if err != nil && ctx.Err() == nil && !isSourceError(err) {
			t.Error(err)
		}
		if energy, _ := result.Energy(domainflow.DefaultEnergyTable()); !(energy.Total() >= 0) {
			t.Errorf("the energy is %+v", energy)
		}
	})
}

// isSourceError reports whether err is the program's own fault, such as a division by zero.
func isSourceError(err error) bool {
	_, ok := errors.AsType[*domainflow.SourceError](err)
	return ok
}
