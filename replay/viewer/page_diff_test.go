package viewer

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/trace"
)

func testDiff(t *testing.T, show opener) {
	p := show(t, run(t, matmul, "c(2,1,2)=19"), Options{Diff: run(t, matmul), DiffName: "good.dft"})
	p.isAt("3")
	p.sees("#notices", "First difference", "c(2,1,2) at tick 3: want 13 as in good.dft, got 19; 2 more")
	p.sees("#event", "Got 19 in this run Want 13 in good.dft", "c(2,1,1) agrees 8 8")
	p.sees("#event .bad", "19")
	p.press(".")
	p.sees("#event", "c(2,1,3) = 19", "c(2,1,2) differs 13 19")
	p.press(".")
	p.sees("#event", "C(2,1) = 19")
	p.press(".")
	p.sees("#complaint", "No later value differs")
	p.press(",")
	p.sees("#event", "c(2,1,3) = 19")
	p.sees("#outputs", "Wrong outputs1", "C(2,1) 13 19")
	p.click("#outputs tbody tr")
	p.sees("#event", "C(2,1) = 19")

	p.press(kb.Escape)
	p.goTo("3")
	if p.painted("#array", "alarm-ink") == 0 {
		t.Error("the PE that differs is not marked")
	}
	p.goTo("2")
	if p.painted("#array", "alarm-ink") > 0 {
		t.Error("a PE is marked before the first difference")
	}
	if p.paintedIn("#chart", "alarm-ink", area{0.5, 0.8, 0, 1}) == 0 || p.paintedIn("#chart", "alarm-ink", area{0, 0.4, 0, 1}) > 0 {
		t.Error("the chart should mark ticks 3 to 5 of the 7")
	}
}

func testDiffUnderAnotherMapping(t *testing.T, show opener) {
	slow := simulation{program: matmul, config: domainflow.Config{Mapping: domainflow.Mapping{Tau: []int64{2, 2, 3}, PE: "i,k"}}}
	p := show(t, run(t, matmul, "c(2,1,2)=19"), Options{Diff: open(t, slow.record(t))})
	p.sees("#event", "Got 19", "Want 13", "c(2,1,1) agrees 8 8")
	if p.painted("#array", "alarm-ink") == 0 {
		t.Error("the PE that differs is not marked")
	}
	show(t, run(t, matmul), Options{Diff: open(t, slow.record(t))}).sees("#notices", "No difference")
}

func TestADifferenceInTimingIsCalledThat(t *testing.T) {
	completedAt := func(tick uint64) *trace.Reader {
		q := trace.Resource{Name: "q"}
		return open(t, recordEvents(t, trace.Event{Kind: trace.Arrival, Resource: q}, trace.Event{Tick: tick, Kind: trace.Completion, Resource: q}))
	}
	r := completedAt(5)
	v, err := newSubject(t.Context(), r, r, trace.Filter{}, Options{Diff: completedAt(4)}).compare()
	if want := ": want tick 4 as in the other run, got tick 5"; err != nil || !strings.Contains(v.Text, want) {
		t.Errorf("got %+v and %v, want %q", v, err, want)
	}
}
