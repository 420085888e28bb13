package viewer

import (
	"fmt"
	"math"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/trace"
)

// stationary has one value that stays on one PE for some ticks.
func stationary(t *testing.T, ticks int32) *trace.Reader {
	t.Helper()
	var events []trace.Event
	for i := range ticks {
		events = append(events, trace.Event{
			Tick: uint64(i), Kind: trace.Compute, Re: "a", PE: trace.At(0), Point: trace.At(i), Element: trace.Element{Name: "A", Index: trace.At(1)},
		})
	}
	return open(t, recordEvents(t, events...))
}

func testPipelineJourneys(t *testing.T, show opener) {
	p := show(t, simulate(t, "mlp", 0, domainflow.Mapping{}), Options{})
	p.goTo("7")
	p.search("H(1,1)")
	p.sees("#event h2", "H(1,1) = 0.25")
	p.sees("#journey", "Journey of H(1,1)", "11 hops") // 6 in the hidden layer, and 5 in the next
	p.search("x(2,2,1)")
	p.sees("#journey", "Journey of X(2,1)", "5 hops")
	p.lacks("#journey", "final")
	p.search("hidden [3][1]")
	p.goTo("4")
	p.sees("#pe", "s(3,1,2)")
	evaluate[bool](p, `document.querySelector('#pe td[title="s(3,1,2)"]').click(), true`)
	p.sees("#journey", "Journey of B1(1)", "11 hops", "out H(3,1)")
}

func testReloadKeepsTickAndTheme(t *testing.T, show opener) {
	p := show(t, stationary(t, 20_000), Options{})
	p.press("t", " ")
	p.until(`new URLSearchParams(location.hash.slice(1)).get("tick") > 50 && document.querySelector("#play").ariaPressed === "true"`)
	p.do(chromedp.Reload())
	p.until(`document.body?.dataset.tick > 50 && document.documentElement.dataset.theme === "dark"`)
	evaluate[bool](p, `localStorage.clear(), true`)

	// A row that is pressed stays until it is released, though the run plays on.
	p.search("[0]")
	p.sees("#pe", "A(1)")
	x, y := p.place("#pe tbody tr", 0.5, 0.5)
	p.press(" ")
	left := chromedp.ButtonLeft
	p.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, x, y, left, chromedp.ClickCount(1)))
	p.until(`document.body.dataset.tick > ` + evaluate[string](p, "document.body.dataset.tick"))
	p.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, x, y, left, chromedp.ClickCount(1)))
	p.sees("#event", "Computed at tick")
}

func testControls(t *testing.T, show opener) {
	p := show(t, simulate(t, "matmul", 8, domainflow.Mapping{}), Options{})
	p.search("[8][1]")
	p.search("[9][9]")
	p.sees("#complaint", "There is no PE [9][9] here. The PEs are [1][1] to [8][8].")
	p.sees("#pe h2", "PE [8][1]")

	p.press("+", "+", "+", kb.Escape)
	p.click("#array")
	p.sees("#pe h2", "PE [8][1]")

	evaluate[bool](p, `document.querySelector("#speed").focus(), true`)
	p.press(kb.ArrowDown)
	p.until(`document.activeElement === document.body`)
	p.press(kb.ArrowRight)
	p.isAt("1")
}

func testLongJourney(t *testing.T, show opener) {
	p := show(t, stationary(t, mostHops+2), Options{})
	p.search(fmt.Sprintf("a(%d)", mostHops))
	p.sees("#journey", "2,002 hops", "2,000 earlier")
	for _, c := range []struct {
		key  string
		tick int
	}{{"[", mostHops - 1}, {"]", mostHops}, {"]", mostHops + 1}} {
		p.press(c.key)
		p.sees("#event", fmt.Sprintf("a(%d) = 0", c.tick))
	}
}

func testNextEvent(t *testing.T, show opener) {
	at := func(tick uint64, pe int32) trace.Event {
		return trace.Event{Tick: tick, Kind: trace.Compute, Re: "x", PE: trace.At(pe)}
	}
	arrival := trace.Event{Tick: 500, Kind: trace.Arrival, Resource: trace.Resource{Name: "q"}}
	p := show(t, open(t, recordEvents(t, at(3, 0), at(600, 1), at(1e12, 0), arrival)), Options{})
	for _, c := range [][2]string{{"n", "500"}, {"n", "600"}, {"n", "1000000000000"}, {"p", "600"}, {"wp", "3"}, {"n", "1000000000000"}} {
		p.press(c[0]) // w selects the first PE
		p.isAt(c[1])
	}
}

func testNumberTypes(t *testing.T, show opener) {
	source := &trace.Source{
		File: "rtl.vcd", TimeUnit: "ns", Clock: []trace.Cadence{{Ticks: trace.TickRange{Last: 9}, Start: 5, Period: 10}},
		Probes: []trace.Probe{{Re: "n", Kind: trace.Compute, Signals: []trace.Signal{{PE: trace.At(0), Name: "tb.u0.acc"}, {PE: trace.At(1), Name: "tb.u1.acc"}}}},
	}
	p := show(t, open(t, record(t, trace.Options{Run: trace.Run{Source: source}}, func(rec *trace.Recorder) {
		w := rec.Writer()
		stream := func(re string, typ trace.Type) *trace.Stream {
			return w.Stream(trace.Series{Kind: trace.Compute, Re: re, Type: typ, PERank: 1, PointRank: 1})
		}
		stream("n", trace.IntType(6)).Value(0, trace.Int(-3), 0, 0)
		stream("u", trace.Uint64).Value(0, trace.Uint(math.MaxUint64), 0, 0)
		stream("f", trace.Float8E4M3FN).Value(0, trace.Float(-1.5), 0, 0)
		stream("n", trace.IntType(6)).Value(1, trace.Unknown(), 1, 1)
		_ = w.Close() // the recorder's Close repeats the error
	})), Options{})
	p.search("n(0)")
	p.sees("#event", "n(0) = -3", "Type int6", "Bits 11 1101", "Signal tb.u0.acc", "Time 5 ns")
	p.sees("#pe", "18446744073709551615")
	p.search("f(0)")
	p.sees("#event", "Type float8_e4m3fn", "Bits 1011 1100") // sign, exponent 7, half
	p.sees("#notices", "Unknown (x or z)", "1 value; the first is n(1) = x at tick 1")
	p.lacks("#notices", "Not finite")
	p.click("#notices button")
	p.sees("#event", "n(1) = x", "Signal tb.u1.acc", "Time 15 ns")
	p.sees("#pe", "n(1) n(1) x")
	p.lacks("#event", "Bits")
}

func testNarrowWindow(t *testing.T, show opener) {
	p := show(t, run(t, evolve), Options{})
	p.do(chromedp.EmulateViewport(420, 700))
	x, y := p.place("#array", 0.5, 0.5)
	p.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseWheel, x, y, func(e *input.DispatchMouseEventParams) { e.DeltaX, e.DeltaY = 1, 120 }))
	p.until(`scrollY > 0 && document.documentElement.scrollWidth <= innerWidth`)
}
