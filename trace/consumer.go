package trace

import (
	"fmt"
	"time"
)

// consume runs on its own goroutine, and sleeps while no ring has a block.
func (r *Recorder) consume(flushEvery time.Duration) {
	defer close(r.stopped)
	var due <-chan time.Time
	if flushEvery > 0 {
		ticker := time.NewTicker(flushEvery)
		defer ticker.Stop()
		due = ticker.C
	}
	for {
		select {
		case <-r.wake:
			r.drain()
		case <-due:
			r.askForChunks()
		case <-r.stop:
			r.drain()
			return
		}
	}
}

// askForChunks has each writer publish at its next event. It takes away the
// room that the event path checks anyway, so that timing costs an event nothing.
func (r *Recorder) askForChunks() {
	r.drain()
	r.mu.Lock()
	for _, w := range r.active {
		w.limit.Store(0)
	}
	r.mu.Unlock()
	r.sinkMu.Lock()
	defer r.sinkMu.Unlock()
	r.announceCloses(true)
}

// drain delivers every block published before the call. It takes one from each
// ring in turn, so that a busy writer cannot starve the others. Later blocks
// have left a signal on wake.
func (r *Recorder) drain() {
	r.mu.Lock()
	rings := r.rings
	r.mu.Unlock()
	for range ringBlocks {
		idle := true
		for _, g := range rings {
			if g.oldest() != nil {
				idle = false
				r.deliverOldest(g)
			}
		}
		if idle {
			return
		}
	}
}

func (r *Recorder) deliverOldest(g *ring) {
	r.sinkMu.Lock()
	defer r.sinkMu.Unlock()
	b := g.oldest()
	if b == nil || r.ended { // another goroutine came first
		return
	}
	// After a failure blocks are still released, so that no writer waits for good.
	defer g.release()
	series := r.seriesSoFar()
	var overwritten []header
	switch {
	case r.flight != nil:
		overwritten = r.flight.keep(b)
	case r.sink != nil && r.sinkErr() == nil:
		r.announceCloses(false)
		r.sink.block(b, series)
		r.failSink(r.sink.err)
	}
	held := r.flight != nil || r.sinkErr() == nil
	if r.onRow != nil && b.length > 0 && r.sinkErr() == nil {
		err := r.callBack(g, b, series)
		r.failSink(err)
		held = err == nil || r.sink != nil || r.flight != nil
	}
	r.count(b, held, overwritten)
}

// announceCloses tells followers which writers have closed. The caller holds sinkMu.
func (r *Recorder) announceCloses(timed bool) {
	if r.sink != nil && r.sinkErr() == nil {
		r.closes.write(r.sink, timed)
		r.failSink(r.sink.err)
	}
}

// discard empties the ring of a writer that has outlived the consumer.
func (r *Recorder) discard(g *ring) {
	r.sinkMu.Lock()
	defer r.sinkMu.Unlock()
	for b := g.oldest(); b != nil; b = g.oldest() {
		r.count(b, false, nil)
		g.release()
	}
}

// count accounts for a block, which the trace holds or has lost.
func (r *Recorder) count(b *block, held bool, overwritten []header) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range b.losses {
		r.counts.Lost += l.Events
	}
	if held {
		r.counts.add(&b.header.counts)
	} else {
		r.counts.Lost += b.header.events()
	}
	for i := range overwritten {
		r.counts.markLost(&overwritten[i].counts)
	}
}

// callBack decodes a block for Options.OnRow.
func (r *Recorder) callBack(g *ring, b *block, series seriesList) error {
	if g.live == nil {
		g.live = newDecoder(&Filter{})
	}
	d := g.live
	d.lookup = func(id uint64) *Series { return new(series.at(int(id))) }
	if d.group != b.header.group {
		d.startGroup(b.header.group)
	}
	d.load(&b.header, b.chunk()[headerSize:])
	for t := d.next(); t != nil; t = d.next() {
		for i := range t.Rows {
			if err := r.onRow(t.Row(i)); err != nil {
				return fmt.Errorf("trace: OnRow: %w", err)
			}
		}
	}
	return d.err
}
