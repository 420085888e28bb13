package perfmonitor_test

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sync"

	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/trace"
)

func runAdder(path string) error {
	rec, err := trace.Create(path, trace.Options{})
	if err != nil {
		return err
	}
	w, m := rec.Writer(), perfmonitor.NewPerfMonitor("adder")
	sums := w.Stream(trace.Series{Kind: trace.Compute, Re: "sum", PointRank: 1})
	alu := m.Handle(trace.Resource{Name: "alu"})
	for i := range uint64(100) {
		sums.Float(4*i, float64(i*(i+1)/2), int32(i)) // tick, value, lattice point
		alu.Arrival(4 * i)
		alu.Completion(4*i + 3)
	}
	rec.SetTally(m.Snapshot().Tally())
	return errors.Join(w.Close(), rec.Close())
}

// A simulator that records its values and counts its jobs.
func Example() {
	dir, err := os.MkdirTemp("", "adder")
	check(err)
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "run.dft")
	check(runAdder(path))

	r, err := trace.Open(path)
	check(err)
	defer r.Close()
	s, err := perfmonitor.FromTrace(r, nil)
	check(err)
	fmt.Println(r.Info().Events.Compute, "values;", s.Resources[0].Busy, "busy ticks of", s.Cycles)
	// Output: 100 values; 300 busy ticks of 399
}

// Each goroutine has its own writer and handle, and one recorder and one monitor
// gather them all.
func Example_goroutines() {
	var file trace.Memory
	rec, err := trace.NewRecorder(&file, trace.Options{
		Filter: trace.Filter{Ticks: &trace.TickRange{First: 10, Last: 19}, Res: []string{"x"}},
	})
	check(err)
	m := perfmonitor.NewPerfMonitor("lanes")

	op := rec.Begin("evolve", 0, trace.Moment{Tags: map[string]string{"name": "lanes"}})
	var wg sync.WaitGroup
	for lane := range int32(2) {
		w, h := rec.Writer(), m.Handle(trace.Resource{Kind: "pe", PE: trace.At(lane)})
		wg.Go(func() {
			defer w.Close() // the recorder's Close repeats any error
			xs := w.Stream(trace.Series{Kind: trace.Compute, Re: "x", PERank: 1, PointRank: 2})
			for tick := range uint64(50) {
				// Three events on this PE, at the points (lane,0), (lane,1) and (lane,2).
				xs.Floats(tick, []float64{1, 2, 3}, []int32{lane, lane, 0}, []int32{0, 0, 1})
				h.Arrival(tick)
				h.Completion(tick + 1)
			}
		})
	}
	wg.Wait()
	rec.End(op, trace.Completed, trace.Moment{Tick: 50, Tags: map[string]string{"bytes_out": "2400"}})
	check(rec.Close())

	fmt.Println(rec.Events().Compute, "values;", m.Snapshot().System.PEs, "PEs")
	// Output: 60 values; 2 PEs
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
