package viewer

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/trace"
)

// seesFiguresOfStats holds the summary to the monitor's figures.
func (p *tab) seesFiguresOfStats(r *trace.Reader) {
	p.t.Helper()
	stats, err := perfmonitor.FromTrace(r, nil)
	if err != nil && !trace.IsDamage(err) {
		p.t.Fatal(err)
	}
	p.sees("#summary", fmt.Sprintf("Cycles %d ", stats.Cycles), fmt.Sprintf("PEs %d ", stats.System.PEs),
		fmt.Sprintf("Utilization %.1f%%", 100*stats.System.Utilization))
}

// halfWritten has two PEs that work in each of ticks 0 to 5, and chunks that end between the two.
// It also returns where in the file the first PE's event of each tick ends.
func halfWritten(t *testing.T) (file []byte, ends []int) {
	t.Helper()
	var memory trace.Memory
	rec, err := trace.NewRecorder(&memory, trace.Options{})
	if err != nil {
		t.Fatal(err)
	}
	w := rec.Writer()
	s := w.Stream(trace.Series{Kind: trace.Compute, Re: "x", PERank: 1})
	for tick := range uint64(6) {
		s.Float(tick, 1, 0)
		_ = w.Flush() // Close repeats the error
		ends = append(ends, len(memory.Bytes()))
		s.Float(tick, 2, 1)
	}
	if w.Close() != nil || rec.Close() != nil {
		t.Fatal(rec.Err())
	}
	return memory.Bytes(), ends
}

func testCutIsNotIdle(t *testing.T, show opener) {
	file, ends := halfWritten(t)
	r := open(t, file[:ends[3]])
	p := show(t, r, Options{})
	p.sees("#notices", "Events may be missing from tick 3 and later")
	p.sees("#summary", "in the events held")
	p.seesFiguresOfStats(r)
	p.sees("#legend", "idle")
	p.press(kb.End)
	p.search("[1]")
	p.sees("#pe", "Not known at tick 3: the trace is cut")
	p.sees("#legend", "not known")
	p.lacks("body", "Idle", "idle", "sound")
	if p.painted("#array", "doubt") == 0 || p.painted("#array", "idle") > 100 {
		t.Error("the PE is drawn as idle")
	}
	if p.paintedIn("#chart", "doubt", area{0.8, 1, 0, 1}) == 0 || p.paintedIn("#chart", "doubt", area{0, 0.7, 0, 1}) > 0 {
		t.Error("the chart should veil the last tick of the four, and no other")
	}
}

func testDamagedIsNotIdle(t *testing.T, show opener) {
	file, ends := halfWritten(t)
	file = bytes.Clone(file)
	file[ends[3]-1] ^= 1
	p := show(t, open(t, file), Options{})
	p.sees("#notices", "Events may be missing from ticks 2 to 3")
	p.search("[1]")
	p.goTo("2")
	p.sees("#pe", "Not known at tick 2: the trace is damaged in ticks 2 to 3")
	p.goTo("4")
	p.lacks("#pe", "damaged")
}

func testFilteredIsNotIdle(t *testing.T, show opener) {
	ejections := trace.Filter{Kinds: []trace.Kind{trace.Eject}}
	p := show(t, open(t, simulation{program: matmul, filter: ejections}.record(t)), Options{})
	p.search("[2][2]") // which computes in tick 4
	p.sees("#pe", "Not known at tick 4: recording was filtered to")
	p.lacks("#legend", "idle")

	lateTicks := trace.Filter{Ticks: &trace.TickRange{First: 5, Last: 6}}
	p = show(t, open(t, simulation{program: matmul, filter: lateTicks}.record(t)), Options{})
	p.search("[1][1]")
	p.sees("#pe", "Idle at tick 5")
}

func testStoppedRun(t *testing.T, show opener) {
	r := open(t, simulation{program: "matmul", n: 8, config: domainflow.Config{StopOnNonFinite: true}, faults: []string{"a(2,3,2)=NaN"}}.record(t))
	p := show(t, r, Options{})
	p.sees("#summary", "PEs 15 (6 more", "Utilization 46.7%") // 35 points in 5 cycles
	p.seesFiguresOfStats(r)
}

func TestGridTellsIdleFromNotKnown(t *testing.T) {
	file, ends := halfWritten(t)
	for tick, want := range map[uint64]string{2: "0:3 2 of 2 PEs active", 3: "at least 1 of 2 PEs active [0] [1] x = 1 ?"} {
		var out strings.Builder
		err := WriteGrid(t.Context(), &out, open(t, file[:ends[3]]), tick, trace.Filter{}, TextOptions{})
		if !trace.IsDamage(err) || !strings.Contains(strings.Join(strings.Fields(out.String()), " "), want) {
			t.Errorf("tick %d: error %v after\n%s", tick, err, &out)
		}
	}
}
