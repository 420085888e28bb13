package wavefront

import (
	"sync"

	"github.com/systole/systole/domainflow/internal/lanes"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/sim"
)

// A depot holds the values that are on their way from one fold to another. Both
// folds visit the same slabs in the same order, so the values need no addresses.
// Any number of goroutines may use it at once.
type depot struct {
	mu     sync.Mutex
	queues map[queueKey]*queue
	spare  map[int][]*queue // by cell
}

// A queueKey names the values of one cell that one fold computes.
type queueKey struct{ cell, fold int }

type queue struct {
	sim.Queue
	cut     *poly.Cut // that it last held
	readers int       // the folds that have yet to finish with it
}

func newDepot() *depot { return &depot{queues: map[queueKey]*queue{}, spare: map[int][]*queue{}} }

// reserve makes room for the values of a cut.
func (d *depot) reserve(key queueKey, cut *poly.Cut, c *mapping.Cell, withElements bool) sim.Queue {
	d.mu.Lock()
	defer d.mu.Unlock()
	q := new(queue)
	if spare := d.spare[key.cell]; len(spare) > 0 {
		q = spare[len(spare)-1]
		d.spare[key.cell] = spare[:len(spare)-1]
	}
	if q.cut != cut {
		q.fit(sim.QueueLen(cut), lanes.KindOf(c.Rec.Type), withElements)
	}
	q.cut = cut
	for use := range c.Uses {
		if c.Fetches(use) {
			q.readers++
		}
	}
	d.queues[key] = q
	return q.Queue
}

func (q *queue) fit(n int64, k lanes.Kind, withElements bool) {
	if q.Values.Len < n {
		q.Values = lanes.NewBuffer(k, n)
	}
	if withElements && q.Elements.Len < n {
		q.Elements = lanes.NewBuffer(lanes.Int64, n)
	}
}

func (d *depot) queue(key queueKey) sim.Queue {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.queues[key].Queue
}

// release notes that a fold has finished with some queues.
func (d *depot) release(keys []queueKey) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, key := range keys {
		q := d.queues[key]
		q.readers--
		if q.readers == 0 {
			delete(d.queues, key)
			d.spare[key.cell] = append(d.spare[key.cell], q)
		}
	}
}
