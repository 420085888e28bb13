package perfmonitor_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/trace"
)

func ExamplePerfMonitor_Arrival() {
	m := perfmonitor.NewPerfMonitor("array")
	var tag perfmonitor.ResourceTag
	tag.GenerateUniqueIdentifier(perfmonitor.ResourceAddress{1, -2, 0})
	for tick := range uint64(11) {
		m.Arrival(tag, tick)
	}
	for tick := range uint64(10) {
		m.Completion(tag, tick+5)
	}
	flow := m.Observations[tag]
	fmt.Println(tag, flow, flow.HasJobFlowBalance())
	// Output: [1][-2][0] [11,14,10] false
}

func ExampleAnomaly() {
	m := &perfmonitor.PerfMonitor{OnAnomaly: func(a perfmonitor.Anomaly) { fmt.Println(a) }}
	disk := m.Handle(trace.Resource{Name: "disk"})
	disk.Completion(2)
	disk.Arrival(5)
	disk.Arrival(3)
	// Output:
	// disk: completion with no arrival at tick 2
	// disk: arrival out of order at tick 3, taken as 5
}

func ExampleFromTrace() {
	var file trace.Memory
	rec, err := trace.NewRecorder(&file, trace.Options{})
	if err != nil {
		log.Fatal(err)
	}
	m, w := perfmonitor.NewPerfMonitor("server"), rec.Writer()
	disk := m.Handle(trace.Resource{Name: "disk"})
	disk.Trace(w)
	for tick := uint64(0); tick < 1000; tick += 10 {
		disk.Arrival(tick)
		disk.Completion(tick + 4)
	}
	rec.SetTally(m.Snapshot().Tally())
	if err := errors.Join(w.Close(), rec.Close()); err != nil {
		log.Fatal(err)
	}

	r, err := file.Reader()
	if err != nil {
		log.Fatal(err)
	}
	s, err := perfmonitor.FromTrace(r, &trace.TickRange{First: 100, Last: 199})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(s.Cycles, s.Resources[0].Completions, s.Resources[0].Utilization)
	// Output: 100 10 0.4
}

func ExampleTimeline() {
	at := func(ms int, tags map[string]string) trace.Moment {
		return trace.Moment{Time: time.Unix(0, 0).Add(time.Duration(ms) * time.Millisecond), Tags: tags}
	}
	ops := []trace.Operation{
		{ID: 1, Name: "run", Begin: at(0, nil)},
		{ID: 2, Parent: 1, Name: "load", Status: trace.Completed, Begin: at(0, nil), End: at(30, map[string]string{"bytes_in": "4096"})},
		{ID: 3, Parent: 1, Name: "evolve", Begin: at(40, nil)},
		{ID: 4, Parent: 3, Name: "checkpoint", Instant: true, Status: trace.Completed, Begin: at(120, nil)},
	}
	if err := perfmonitor.NewTimeline(ops, perfmonitor.TimelineOptions{}).WriteText(os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// operation       begin  total  self  wall time                 notes
	// run                0s  120ms  10ms  ░░░░░░░░░░░░░░░░░░░░░░░░  NEVER ENDED bytes_in=4096
	//   load             0s   30ms  30ms  ██████··················  bytes_in=4096
	//   evolve         40ms   80ms  80ms  ········░░░░░░░░░░░░░░░░  NEVER ENDED
	//     checkpoint  120ms               ·······················◆
	//
	// 2 operations never ended; times run to the last that the trace records
}

func ExampleTrial() {
	var data []int
	trial := perfmonitor.Trial{
		Name: "sort", Iterations: 3, Warmup: 1, Measure: 5,
		Setup: func(context.Context, int) error {
			data = slices.Repeat([]int{3, 1, 2}, 1000)
			return nil
		},
		Func: func(_ context.Context, c *perfmonitor.Cycle) error {
			sorted := slices.Sorted(slices.Values(data))
			c.Report(float64(len(sorted)), "items")
			return nil
		},
	}
	result, err := trial.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for _, s := range result.Summary() {
		fmt.Println(s.Unit, s.N)
	}
	// Output:
	// ns/op 15
	// items 15
}
