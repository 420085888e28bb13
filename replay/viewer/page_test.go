package viewer

import (
	"bytes"
	"context"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/trace"
)

// An opener shows a trace in a tab.
type opener func(t *testing.T, r *trace.Reader, opts Options) *tab

// saved returns the address of a trace's HTML export.
func saved(t *testing.T, r *trace.Reader, opts HTMLOptions) string {
	t.Helper()
	var html bytes.Buffer
	if err := WriteHTML(t.Context(), &html, r, opts); err != nil && !trace.IsDamage(err) {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "run.html")
	if err := os.WriteFile(path, html.Bytes(), 0o666); err != nil {
		t.Fatal(err)
	}
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

func TestPage(t *testing.T) {
	t.Parallel()
	browser := startBrowser(t)
	served := func(t *testing.T, r *trace.Reader, opts Options) *tab { return visit(browser, t, serve(t, r, opts)) }
	fromFile := func(t *testing.T, r *trace.Reader, opts Options) *tab {
		return visit(browser, t, saved(t, r, HTMLOptions{Options: opts}))
	}
	for _, c := range []struct {
		name   string
		test   func(*testing.T, opener)
		inFile bool // whether to test the HTML export too
	}{
		{"step", testStep, false}, {"search", testSearch, true}, {"click", testClick, false}, {"diff", testDiff, true},
		{"markup", testMarkup, true}, {"non-finite", testNonFinite, false}, {"loss", testLoss, false}, {"damage", testDamage, true},
		{"host", testHost, true}, {"exact", testExact, false}, {"shapes", testShapes, false}, {"empty", testEmpty, true},
		{"one name on two PEs", testNamesakes, true}, {"search in a domain", testSearchInADomain, true},
		{"sparse ticks", testSparseTicks, false}, {"a journey over folds", testJourneyOverFolds, false},
		{"a journey in two places", testJourneyInTwoPlaces, false},
		{"diff under another mapping", testDiffUnderAnotherMapping, true},
		{"jobs", testJobs, true}, {"traffic", testTraffic, false},
		{"folds", testFolds, true},
		{"cut", testCutIsNotIdle, false}, {"damaged", testDamagedIsNotIdle, true}, {"filtered", testFilteredIsNotIdle, true},
		{"a pipeline's journeys", testPipelineJourneys, true}, {"a stopped run", testStoppedRun, true},
		{"reload", testReloadKeepsTickAndTheme, false}, {"controls", testControls, false}, {"a long journey", testLongJourney, true},
		{"next event", testNextEvent, true}, {"number types", testNumberTypes, true}, {"narrow", testNarrowWindow, false},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(t, served) })
		if c.inFile {
			t.Run(c.name+" in a file", func(t *testing.T) { c.test(t, fromFile) })
		}
	}
	t.Run("rerun", func(t *testing.T) { testRerun(browser, t) })
	t.Run("growing", func(t *testing.T) { testGrowing(browser, t) })
	t.Run("restart", func(t *testing.T) { testRestart(browser, t) })
	t.Run("filtered file", func(t *testing.T) { testFilteredFile(browser, t) })
}

func testStep(t *testing.T, show opener) {
	p := show(t, run(t, evolve), Options{Name: "evolve.dft"})
	p.isAt("0")
	p.sees("#summary", "Cycles 7", "PEs 9", "Compute events 54")
	p.sees("#operations", "run", "evolve")
	p.press(kb.ArrowRight, kb.ArrowRight, kb.ArrowRight, kb.ArrowLeft)
	p.isAt("2")
	p.search("[1][2]")
	p.sees("#pe", "At tick 2", "a(1,1,2) A(1,1) 2")
	p.click("#forward")
	p.sees("#pe", "At tick 3", "a(1,2,2) A(1,2) 12")
	p.press("d")
	p.sees("#pe", "PE [1][3]", "a(1,1,3) A(1,1) 3")
	p.press(kb.End, kb.ArrowRight)
	p.isAt("8")
	p.press(kb.Home)
	p.isAt("0")

	x, y := p.place("#chart", 0.1, 0.5)
	middle, _ := p.place("#chart", 0.52, 0.5)
	p.do(chromedp.DragAndDropXY(x, y, middle, y))
	p.isAt("4")
	evaluate[string](p, `document.querySelector("#speed").value = "30"`)
	p.press(" ")
	p.isAt("8")
	p.until(`document.querySelector("#play").ariaPressed === "false"`)

	p.press("u")
	p.sees("#legend", "Busy", "42.9%") // 3 ticks of 7
	if p.painted("#array", "hot") < 9*10_000 {
		t.Error("the heat map does not show nine PEs equally busy")
	}
	light := p.painted("#chart", "ink")
	p.press("t")
	p.until(`document.documentElement.dataset.theme === "dark"`)
	if dark := p.painted("#chart", "ink"); light == 0 || dark < light/2 {
		t.Errorf("the cursor has %d pixels in the light, and %d in the dark", light, dark)
	}
	p.press("?")
	p.sees("#keys", "Play or pause")
}

func testSearch(t *testing.T, show opener) {
	p := show(t, run(t, evolve), Options{})
	if p.painted("#array", "journey") > 0 {
		t.Error("a journey is drawn before any search")
	}
	p.search("A(1,1)")
	p.sees("#journey", "Journey of A(1,1)", "5 hops",
		"0 [1][1] in A(1,1) 0 1 [1][1] a(1,1,1) 1 2 [1][2] a(1,1,2) 2 3 [1][3] a(1,1,3) 3 4 [1][3] out Aprime(1,1) 3")
	if p.painted("#array", "journey") == 0 {
		t.Error("the journey is not drawn")
	}
	p.press("]")
	p.sees("#event", "a(1,1,1) = 1", "f(a(i,j,k-1))", "a(1,1,0) A(1,1) 0 0")
	p.press(kb.ArrowRight)
	p.until(`location.hash === "#tick=2&element=A(1,1)&value=a(1,1,1)&at=1&pe=1,1"`)
	p.do(chromedp.Reload())
	p.isAt("2")
	p.sees("#journey", "Journey of A(1,1)")
	p.sees("#event", "a(1,1,1) = 1")

	p.search("Aprime[2][3]")
	p.sees("#event", "Aprime(2,3) = 53", "Ejected at tick 7")
	p.sees("#journey", "Journey of A(2,3)")
	p.search("a(3, 3, 2)")
	p.sees("#event", "a(3,3,2) = 82")
	p.search("Z(9)")
	p.sees("#complaint", "nothing named Z")
	p.sees("#event", "a(3,3,2) = 82") // a mistake leaves the selection
	p.press(kb.Escape)
	p.sees("#summary", "This run")
}

func testClick(t *testing.T, show opener) {
	p := show(t, run(t, evolve), Options{})
	p.press(kb.ArrowRight, kb.ArrowRight, kb.ArrowRight, kb.ArrowRight)
	p.isAt("4")
	x, y := p.place("#array", 0.5, 0.5) // the middle of PE [2][2]; its first two lines are above
	p.do(chromedp.MouseClickXY(x, y-38))
	p.sees("#event", "a(2,2,2) = 42", "Computed at tick 4 on PE [2][2]")
	p.sees("#journey", "Journey of A(2,2)")
	p.do(chromedp.MouseClickXY(x, y-18))
	p.sees("#event", "b(2,2,2) = 4", "b(1,2,2)")
	p.click("#operands tbody tr")
	p.sees("#event", "b(1,2,2) = 2")
	p.isAt("3")

	p.do(chromedp.DragAndDropXY(x, y, x+160, y), chromedp.MouseClickXY(x, y))
	p.sees("#pe", "PE [2][1]")
	p.press("f", "+", "+")
	p.click("#array")
	p.sees("#pe h2", "PE [2][")
}

func testMarkup(t *testing.T, show opener) {
	identity := trace.Run{Name: markup, Program: markup, Tags: map[string]string{markup: markup}}
	r := open(t, record(t, trace.Options{Run: identity}, func(rec *trace.Recorder) {
		w := rec.Writer()
		rec.End(rec.Begin(markup, 0, trace.Moment{}), trace.Completed, trace.Moment{Tick: 1})
		for _, re := range []string{markup, "__proto__"} {
			w.Record(&trace.Event{Kind: trace.Compute, Domain: markup, Re: re, Element: trace.Element{Name: markup, Index: trace.At(1)}, Value: trace.Float(7)})
		}
		w.Record(&trace.Event{Kind: trace.Arrival, Resource: trace.Resource{Kind: markup, Name: markup}})
		_ = w.Close() // the recorder's Close repeats the error
	}))
	p := show(t, r, Options{Name: markup})
	for _, part := range []string{"h1", "#subtitle", "#summary", "#operations", "#legend"} {
		p.sees(part, markup)
	}
	p.click("#array")
	p.sees("#pe", markup)
	p.click("#pe tbody tr")
	p.sees("#event", markup+" = 7")
	p.sees("#journey", "Journey of "+markup+"(1)")
	p.press("r")
	p.sees("#resources", markup)
	if evaluate[bool](p, `Boolean(window.injected || document.querySelector("img") || document.scripts.length !== 2)`) {
		t.Error("a name was taken for markup")
	}
}

func testNonFinite(t *testing.T, show opener) {
	p := show(t, run(t, matmul, "c(2,1,2)=NaN"), Options{})
	p.sees("#notices", "3 values; the first is c(2,1,2) = NaN at tick 3")
	if p.painted("#array", "alarm") > 0 || p.painted("#chart", "alarm") == 0 {
		t.Error("at tick 0 only the chart should be marked")
	}
	p.click("#notices button")
	p.sees("#event", "c(2,1,2) = NaN")
	if p.painted("#array", "alarm") < 10_000 {
		t.Error("the PE does not stand out")
	}
}

func testLoss(t *testing.T, show opener) {
	r := open(t, lineTrace(t, 200, trace.Options{KeepLast: 32 << 10, RingBytes: 8 << 10}))
	p := show(t, r, Options{})
	p.sees("#notices", "events were lost (overwritten)")
	if p.painted("#chart", "doubt") == 0 {
		t.Error("the lost ticks are not marked")
	}
	beyondMargin := area{0.053, 1, 0, 1}
	if info := r.Info(); info.Losses[0].Ticks.Last < info.Ticks.First && p.paintedIn("#chart", "doubt", beyondMargin) > 0 {
		t.Error("ticks that lost nothing are marked")
	}
	p.press(kb.End)
	p.search("[42]")
	p.sees("#pe", "x(42,199) X(42) 199042.5")
	p.until(`document.querySelector("#flag").hidden`)

	var memory trace.Memory
	rec, _ := trace.NewRecorder(&memory, trace.Options{})
	w := rec.Writer()
	s := w.Stream(trace.Series{Kind: trace.Compute, Re: "x"})
	s.Float(0, 1)
	s.Float(1, 1, 7) // refused, for its coordinate
	s.Float(2, 1)
	if w.Close() == nil || rec.Close() == nil {
		t.Fatal("no event was refused")
	}
	p = show(t, open(t, memory.Bytes()), Options{})
	p.press(kb.ArrowRight)
	p.sees("#flag", "Events may be missing here")
}

func testDamage(t *testing.T, show opener) {
	file := lineTrace(t, 6, trace.Options{})
	p := show(t, open(t, file[:len(file)/2]), Options{})
	p.sees("#notices", "Cut short", trace.ErrTruncated.Error())
	p.search("X(7)")
	p.sees("#journey", "0 [7] x(7,0) 7.5 1 [7] x(7,1) 1007.5")
}

func testHost(t *testing.T, show opener) {
	p := show(t, hostTrace(t), Options{})
	p.sees("#chart-key", "jobs present")
	for tick, jobs := range []int{0, 1, 3, 3, 2, 1, 1, 0, 0, 1} {
		p.isAt(strconv.Itoa(tick))
		p.sees("#resources", "disk queue 75.0% 4 4 3 "+strconv.Itoa(jobs)) // busy for 9 ticks of 12
		p.press(kb.ArrowRight)
	}
	if p.painted("#resources canvas", "bar") == 0 {
		t.Error("the disk's history is not drawn")
	}
}

func testExact(t *testing.T, show opener) {
	p := show(t, open(t, recordEvents(t,
		trace.Event{Tick: math.MaxUint64 - 1, Kind: trace.Compute, Re: "n", Value: trace.Int(math.MaxInt64)},
		trace.Event{Tick: math.MaxUint64, Kind: trace.Compute, Re: "n", Value: trace.Int(math.MinInt64 + 1)},
	)), Options{})
	p.press("w", kb.ArrowRight)
	p.isAt("18446744073709551615")
	p.sees("#pe", "-9223372036854775807")
}

func testNamesakes(t *testing.T, show opener) {
	p := show(t, namesakes(t, 8), Options{Diff: namesakes(t, 9)})
	p.search("[1]")
	p.sees("#pe h2", "PE [1]")
	p.click("#pe tbody tr")
	p.sees("#event", "x = 8", "on PE [1]", "Want 9 in the other run")
}

func testSearchInADomain(t *testing.T, show opener) {
	p := show(t, simulate(t, "mlp", 2, domainflow.Mapping{}), Options{})
	p.search("final.s(2,1,1)")
	p.sees("#event", "s(2,1,1) = ", "on PE final [2][1]")
}

// testShapes clicks arrays of each shape, and one whose PEs are too small for shapes.
func testShapes(t *testing.T, show opener) {
	for _, c := range []struct {
		n            int
		mapping      domainflow.Mapping
		across, down float64
		pes, want    string
	}{
		{4, domainflow.Mapping{PE: "i-k,j-k"}, 0.46, 0.1, "37", "[-3][-2]"}, // on a square grid, [-3][0]
		{7, domainflow.Mapping{PE: "i,j", Array: []int{3, 3}}, 0.5, 0.2, "9", "[0][1]"},
		{5, domainflow.Mapping{PE: "i", Schedule: domainflow.Free}, 0.5, 0.5, "5", "[3]"},
		{57, domainflow.Mapping{PE: "i,j"}, 0.5, 0.515, "3,249", "[29][29]"},
	} {
		p := show(t, simulate(t, "matmul", c.n, c.mapping), Options{})
		p.sees("#summary", "PEs "+c.pes+" ")
		p.do(chromedp.MouseClickXY(p.place("#array", c.across, c.down)))
		p.sees("#pe h2", "PE "+c.want)
	}
	p := show(t, simulate(t, "mlp", 0, domainflow.Mapping{}), Options{})
	p.sees("#chart-key", "hidden final")
	p.search("X(1,1)")
	p.sees("#journey", "hidden [1][4]")
	p.search("final [2][3]")
	p.sees("#pe h2", "PE final [2][3]")
	p.search("H(1,1)")
	p.sees("#journey", "hidden [1][1] out H(1,1)", "final [1][1] in H(1,1)")
}

func testSparseTicks(t *testing.T, show opener) {
	var events []trace.Event
	for i := range uint64(3) {
		events = append(events, trace.Event{Tick: i * 1e9, Kind: trace.Compute, Re: "x"})
	}
	p := show(t, open(t, recordEvents(t, events...)), Options{})
	p.sees("#summary", "Click a value to see its journey") // a host's values have no operands
	if p.pixels("#chart", area{0.5, 0.55, 0.3, 0.9}, `data[i + 3] > 0 && data[i + 2] > data[i] + 50`) == 0 {
		t.Error("the chart has no blue bar for the event in the middle of the run")
	}
}

// testJourneyOverFolds follows a value along a line of three PEs, and back to the first.
func testJourneyOverFolds(t *testing.T, show opener) {
	var events []trace.Event
	for i := range int32(4) {
		events = append(events, trace.Event{
			Tick: uint64(i), Kind: trace.Compute, Re: "a", PE: trace.At(i % 3), Point: trace.At(i), Element: trace.Element{Name: "A", Index: trace.At(1)},
		})
	}
	p := show(t, open(t, recordEvents(t, events...)), Options{})
	p.search("A(1)")
	p.sees("#journey", "4 hops")
	p.press(kb.End)
	p.isAt("3")
	if p.paintedIn("#array", "journey", area{0.48, 0.52, 0.45, 0.55}) > 0 {
		t.Error("the way back strikes through the middle PE")
	}
	if p.paintedIn("#array", "journey", area{0.48, 0.52, 0.5, 1}) <= p.paintedIn("#array", "journey", area{0.48, 0.52, 0, 0.5}) {
		t.Error("the way back is not drawn below the middle PE")
	}
}

// testJourneyInTwoPlaces has an element that stays on each of two PEs, and never moves between them.
func testJourneyInTwoPlaces(t *testing.T, show opener) {
	var events []trace.Event
	for i := range int32(6) {
		events = append(events, trace.Event{
			Tick: uint64(i / 2), Kind: trace.Compute, Re: "a", PE: trace.At(i % 2), Point: trace.At(i), Element: trace.Element{Name: "A", Index: trace.At(1)},
		})
	}
	p := show(t, open(t, recordEvents(t, events...)), Options{})
	p.search("A(1)")
	p.sees("#journey", "6 hops")
	p.press(kb.End)
	p.isAt("2")
	if p.painted("#array", "journey") == 0 || p.paintedIn("#array", "journey", area{0.497, 0.503, 0, 1}) > 0 {
		t.Error("the PEs should be marked, with no arrow between them")
	}
}

func testEmpty(t *testing.T, show opener) {
	p := show(t, open(t, recordEvents(t)), Options{})
	p.sees("#empty", "no events")
	p.press(kb.ArrowRight, " ", "w", "]", "u", "+")
	p.search("A(1,1)")
	p.sees("#complaint", "nothing named A")
}

func testFilteredFile(browser context.Context, t *testing.T) {
	ticks := &trace.TickRange{First: 3, Last: 5}
	p := visit(browser, t, saved(t, run(t, evolve), HTMLOptions{Filter: trace.Filter{Ticks: ticks, PEs: []trace.CoordRange{{First: 1, Last: 1}}}}))
	p.isAt("3")
	p.sees("#notices", "the export was filtered to ticks 3:5, PEs 1")
	p.sees("#summary", "PEs 9 (3 shown)")
	p.search("a(1,1,3)")
	p.sees("#event", "a(1,1,3) = 3", "Not in the trace: a(1,1,2)")

	p = visit(browser, t, saved(t, hostTrace(t), HTMLOptions{Filter: trace.Filter{Ticks: ticks}}))
	p.isAt("3")
	p.until(`document.querySelector("#resources tbody tr").cells[6].textContent === "3"`)
}

// BenchmarkPage times the page on the 50 million events of a 256×256 array, up to the repaint.
func BenchmarkPage(b *testing.B) {
	browser, r := startBrowser(b), simulate(b, "matmul", 256, domainflow.Mapping{})
	p := visit(browser, b, serve(b, r, Options{}))
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			p.load(b, serve(b, r, Options{})+"#tick=384")
		}
	})
	b.Run("step", func(b *testing.B) {
		p.load(b, serve(b, r, Options{})+"#tick=384")
		for i := 0; b.Loop(); i++ {
			p.press([]string{kb.ArrowRight, kb.ArrowLeft}[i%2])
			p.settle()
		}
	})
}
