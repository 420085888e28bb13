package viewer

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/trace"
)

func writeFile(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
}

func testRerun(browser context.Context, t *testing.T) {
	opts := Options{Path: filepath.Join(t.TempDir(), "run.dft"), DiffPath: filepath.Join(t.TempDir(), "good.dft")}
	good := simulation{program: matmul}.record(t)
	writeFile(t, opts.DiffPath, good)
	writeFile(t, opts.Path, simulation{program: matmul, faults: []string{"c(2,1,2)=19"}}.record(t))
	p := visit(browser, t, serve(t, nil, opts))
	p.sees("#event", "c(2,1,2) = 19")

	p.troubled.Store(true)
	writeFile(t, opts.Path, nil) // as a run begins
	p.sees("#notices", "Waiting for the trace")
	writeFile(t, opts.Path, good)
	p.sees("#notices", "No difference")
	p.sees("#event", "c(2,1,2) = 13")
	p.isAt("3")
	p.lacks("#notices", "Damaged", "Waiting")

	// Under another schedule the value is in another tick. A reload does not wait for the page to notice.
	p.until(`location.hash.includes("value=c(2,1,2)")`)
	slow := domainflow.Config{Mapping: domainflow.Mapping{Tau: []int64{1, 1, 2}}}
	writeFile(t, opts.Path, simulation{program: matmul, config: slow}.record(t))
	p.do(chromedp.Reload())
	p.sees("#subtitle", "τ (1,1,2)")
	p.sees("#event", "c(2,1,2) = 13")
	p.lacks("#notices", "Damaged")
}

func testGrowing(browser context.Context, t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.dft")
	rec, err := trace.Create(path, trace.Options{})
	if err != nil {
		t.Fatal(err)
	}
	w := rec.Writer()
	s := w.Stream(trace.Series{Kind: trace.Compute, Re: "x", PERank: 1})
	var next uint64
	runTo := func(last uint64) {
		for ; next <= last; next++ {
			s.Float(next, float64(100+next), 0)
		}
		_ = w.Flush() // Close repeats the error
	}
	runTo(4)
	p := visit(browser, t, serve(t, nil, Options{Path: path})+"#tick=7&pe=0")
	p.sees("#notices", "Still running")
	p.lacks("#notices", "Cut")
	p.isAt("4")
	runTo(9)
	p.sees("#last-tick", "of 9")
	p.sees("#pe", "At tick 7", "107")

	p.press(kb.End)
	p.isAt("8") // the last that is known to be whole
	runTo(20)
	if w.Close() != nil || rec.Close() != nil {
		t.Fatal(rec.Err())
	}
	p.sees("#pe", "At tick 20", "120")
	p.lacks("#notices", "running", "Cut")
}

func testRestart(browser context.Context, t *testing.T) {
	first := startServer(t, "127.0.0.1:0", run(t, evolve), Options{})
	p := visit(browser, t, first.address()+"#tick=2&pe=1,2")
	p.sees("#pe", "a(1,1,2) A(1,1) 2")
	p.troubled.Store(true)
	first.stop()
	p.press(kb.ArrowRight, kb.ArrowRight)
	p.sees("#notices", "No answer")
	p.press("s") // which needs no server
	p.sees("#pe", "PE [2][2]")
	p.settle()
	p.sees("#notices", "No answer")
	p.isAt("2")

	startServer(t, first.host, simulate(t, "matmul_int8", 2, domainflow.Mapping{}), Options{})
	p.sees("h1", "matmul_int8")
	p.isAt("2")
	p.sees("#pe", "PE [2][2]", "c(2,2,0) c(2,2,0) 0")
	p.lacks("#notices", "No answer")
}
