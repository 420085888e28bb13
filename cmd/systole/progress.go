package main

import (
	"time"

	"github.com/schollz/progressbar/v3"
)

// progressDelay spares quick jobs a bar that would only flicker.
const progressDelay = 300 * time.Millisecond

// A progress is a bar on stderr. The nil progress shows nothing.
type progress struct {
	app   *app
	label string
	start time.Time
	bar   *progressbar.ProgressBar // nil until the job has lasted progressDelay
}

// startProgress returns a bar for a long job, or nil if stderr is no terminal.
// The caller finishes it before printing results.
func (a *app) startProgress(label string) *progress {
	if terminalWidth(a.stderr) == 0 {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.bar = &progress{app: a, label: label, start: time.Now()}
	return a.bar
}

// update says how far the job is. Any goroutine may call it.
func (p *progress) update(done, total int64) {
	if p == nil || total <= 0 || time.Since(p.start) < progressDelay {
		return
	}
	p.app.mu.Lock()
	defer p.app.mu.Unlock()
	if p.app.bar != p {
		return
	}
	if p.bar == nil {
		p.bar = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(p.app.stderr),
			progressbar.OptionSetDescription(p.label),
			progressbar.OptionSetWidth(30),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionClearOnFinish())
	}
	if p.bar.GetMax64() != total {
		p.bar.ChangeMax64(total)
	}
	_ = p.bar.Set64(min(done, total)) // a bar that cannot be drawn is no reason to stop
}

// finish takes the bar off the screen. It may be called again.
func (p *progress) finish() {
	if p == nil {
		return
	}
	p.app.mu.Lock()
	defer p.app.mu.Unlock()
	if p.app.bar == p {
		p.erase()
		p.app.bar = nil
	}
}

// erase clears the line until the next update. The caller holds app.mu.
func (p *progress) erase() {
	if p != nil && p.bar != nil {
		_ = p.bar.Clear()
	}
}
