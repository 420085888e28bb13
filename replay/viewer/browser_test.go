package viewer

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/systole/systole/internal/testtool"
)

// patience is how long a loaded machine may take to meet a condition.
const patience = time.Minute

// startBrowser runs headless Chromium until the test ends.
func startBrowser(t testing.TB) context.Context {
	t.Helper()
	opts := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testtool.Find(t, "chromium", "chromium-browser", "google-chrome", "chrome")),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stopAllocator := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), opts...)
	t.Cleanup(stopAllocator)
	ctx, stop := chromedp.NewContext(ctx)
	t.Cleanup(stop)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	return ctx
}

// A tab is a page under test. Anything that it writes to the console fails the test.
type tab struct {
	t   testing.TB
	ctx context.Context
	// troubled excuses the requests that fail, in a test that takes the trace or the server away.
	troubled atomic.Bool
}

// visit loads a page in the browser's one tab, which is much quicker than opening another.
func visit(browser context.Context, t testing.TB, address string) *tab {
	t.Helper()
	ctx, unsubscribe := context.WithCancel(browser)
	p := &tab{t: t, ctx: ctx}
	const last = "the test is over"
	messages, drained := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(drained)
		for m, err := range messages {
			if err != nil || m.Text == last {
				return
			}
			if !p.troubled.Load() || !strings.HasPrefix(m.Text, "Failed to load resource") {
				t.Errorf("console: %v", m)
			}
		}
	}()
	t.Cleanup(func() {
		if _, err := chromedp.Run(ctx, chromedp.Evaluate[bool](`console.log("`+last+`"), true`)); err == nil {
			<-drained
		}
		unsubscribe()
		<-drained
	})
	p.do(chromedp.EmulateViewport(1280, 800))
	p.load(t, address)
	return p
}

// load shows a page until t ends. The page keeps asking its server whether the trace has changed,
// so it must be left before the server stops: start the server first.
func (p *tab) load(t testing.TB, address string) {
	t.Helper()
	p.t = t
	t.Cleanup(func() {
		p.t = t
		p.do(chromedp.Navigate("about:blank"))
	})
	p.do(chromedp.Navigate(address))
	p.settle()
}

func (p *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, actions...); err != nil {
		p.t.Fatal(err)
	}
}

func evaluate[T any](p *tab, expression string) T {
	p.t.Helper()
	v, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		p.t.Fatalf("%s: %v", expression, err)
	}
	return v
}

// until waits for a condition, which it tries at each repaint.
func (p *tab) until(condition string) {
	p.t.Helper()
	if !evaluate[bool](p, fmt.Sprintf(`(async () => {
		for (const start = Date.now(); Date.now() - start < %d; await new Promise(requestAnimationFrame)) if (%s) return true;
		return false;
	})()`, patience.Milliseconds(), condition)) {
		p.t.Fatalf("never true: %s\nthe page at %s says: %s", condition, evaluate[string](p, "location.hash"), evaluate[string](p, `document.body.innerText.replace(/\s+/g, " ")`))
	}
}

// settle waits until the page has its answers and has drawn them.
func (p *tab) settle() {
	p.t.Helper()
	p.until(`document.body?.ariaBusy === "false" && await new Promise(requestAnimationFrame)`)
}

func quote(s string) string {
	text, _ := json.Marshal(s)
	return string(text)
}

// sees waits until an element shows each of some texts. Any white space counts as one space.
func (p *tab) sees(selector string, texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		p.until(fmt.Sprintf(`((e) => e?.checkVisibility() && e.innerText.replace(/\s+/g, " ").includes(%s))(document.querySelector(%s))`, quote(text), quote(selector)))
	}
}

// lacks checks that an element shows none of some texts.
func (p *tab) lacks(selector string, texts ...string) {
	p.t.Helper()
	p.settle()
	shown := evaluate[string](p, fmt.Sprintf(`((e) => e?.checkVisibility() ? e.innerText : "")(document.querySelector(%s))`, quote(selector)))
	for _, text := range texts {
		if strings.Contains(shown, text) {
			p.t.Errorf("%s shows %q: %s", selector, text, shown)
		}
	}
}

func (p *tab) goTo(tick string) {
	p.t.Helper()
	evaluate[bool](p, fmt.Sprintf(`((box) => (box.value = %q, box.dispatchEvent(new Event("change"))))(document.querySelector("#tick"))`, tick))
	p.isAt(tick)
}

func (p *tab) isAt(tick string) {
	p.t.Helper()
	p.until(fmt.Sprintf(`document.body.dataset.tick === %q && document.querySelector("#tick").value === %[1]q`, tick))
}

func (p *tab) press(keys ...string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(strings.Join(keys, "")))
}

func (p *tab) search(text string) {
	p.t.Helper()
	p.press("/")
	p.until(`document.activeElement.id === "search"`)
	evaluate[bool](p, `document.activeElement.select(), true`) // KeyEvent types the slash even though the page has taken the key
	p.press(text, "\r")
}

// place returns a point of an element, given as shares of its width and height.
func (p *tab) place(selector string, across, down float64) (x, y float64) {
	p.t.Helper()
	p.settle()
	at := evaluate[[]float64](p, fmt.Sprintf(`((r) => [r.x + r.width * %v, r.y + r.height * %v])(document.querySelector(%s).getBoundingClientRect())`, across, down, quote(selector)))
	return at[0], at[1]
}

func (p *tab) click(selector string) {
	p.t.Helper()
	p.do(chromedp.MouseClickXY(p.place(selector, 0.5, 0.5)))
}

// An area is a part of a canvas, in shares of its width and height.
type area struct{ left, right, top, bottom float64 }

// pixels counts those in an area that meet a condition on their RGBA bytes, from data[i] on.
func (p *tab) pixels(selector string, a area, condition string) int {
	p.t.Helper()
	p.settle()
	return evaluate[int](p, fmt.Sprintf(`(() => {
		const canvas = document.querySelector(%s);
		const { width, height } = canvas;
		const pen = new OffscreenCanvas(width, height).getContext("2d");
		pen.drawImage(canvas, 0, 0);
		const { data } = pen.getImageData(width * %v, height * %v, width * %v, height * %v);
		let count = 0;
		for (let i = 0; i < data.length; i += 4) count += %s;
		return count;
	})()`, quote(selector), a.left, a.top, a.right-a.left, a.bottom-a.top, condition))
}

// painted counts the pixels of a canvas that have one of the style sheet's colours.
func (p *tab) painted(selector, colour string) int {
	p.t.Helper()
	return p.paintedIn(selector, colour, area{0, 1, 0, 1})
}

func (p *tab) paintedIn(selector, colour string, a area) int {
	p.t.Helper()
	p.settle()
	want := evaluate[string](p, fmt.Sprintf(`((canvas) => {
		canvas.style.color = "var(--%s)";
		return getComputedStyle(canvas).color.match(/\d+/g).join();
	})(document.querySelector(%s))`, colour, quote(selector)))
	return p.pixels(selector, a, `data[i + 3] > 200 && [`+want+`].every((x, c) => Math.abs(data[i + c] - x) < 3)`)
}
