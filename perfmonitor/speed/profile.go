package speed

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/systole/systole/internal/golden"
)

const (
	profileTime     = time.Second // a hundred samples
	listedFunctions = 5
)

// A Function is one that a profile found running.
type Function struct {
	Name string `json:"name"`
	// Share is its part of the processor time, without the functions that it calls.
	Share float64 `json:"share"`
}

// profile runs work under the CPU profiler, and keeps the result.
func (o *Outcome) profile(ctx context.Context, work Workload) error {
	var data bytes.Buffer
	if err := runProfiled(ctx, &data, work); err != nil {
		return err
	}
	p, err := profile.ParseData(data.Bytes())
	if err != nil {
		return err
	}
	o.Hottest = hottest(p)
	dir, err := golden.NewKeepFolder()
	if err != nil {
		return err
	}
	path := filepath.Join(dir, "cpu.pprof")
	if err := os.WriteFile(path, data.Bytes(), 0o666); err != nil {
		return err
	}
	o.Profile = path
	return nil
}

func runProfiled(ctx context.Context, data *bytes.Buffer, work Workload) error {
	if err := pprof.StartCPUProfile(data); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	for start := time.Now(); time.Since(start) < profileTime && ctx.Err() == nil; {
		if _, err := work(); err != nil {
			return err
		}
	}
	return nil
}

// running returns the function that a sample found at work, if it is known. On a
// busy machine many samples land in the runtime's preemption of that function.
func running(s *profile.Sample) string {
	for _, place := range s.Location {
		if len(place.Line) > 0 && place.Line[0].Function.Name != "runtime.asyncPreempt" {
			return place.Line[0].Function.Name
		}
	}
	return ""
}

func hottest(p *profile.Profile) []Function {
	samples := map[string]int64{}
	var total int64
	for _, s := range p.Sample {
		total += s.Value[0]
		if name := running(s); name != "" {
			samples[name] += s.Value[0]
		}
	}
	names := slices.SortedFunc(maps.Keys(samples), func(a, b string) int {
		return cmp.Or(cmp.Compare(samples[b], samples[a]), cmp.Compare(a, b))
	})
	var functions []Function
	for _, name := range names[:min(len(names), listedFunctions)] {
		functions = append(functions, Function{name, float64(samples[name]) / float64(total)})
	}
	return functions
}
