package export

import (
	"fmt"
	"strconv"

	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/trace"
)

// A queueWriter writes the host's jobs as asynchronous slices, which may
// overlap, and a counter of those at each resource.
type queueWriter struct {
	*perfetto
	queues *queues
	names  []string // of each queue, distinct in its domain
	window trace.TickRange
	pairer perfmonitor.Pairer
	begun  bool // whether the window has
}

func (p *perfetto) writeQueues() error {
	w := &queueWriter{perfetto: p, queues: newQueues(p.selection), window: p.ticks}
	if window := p.opts.Filter.Ticks; window != nil && window.First-p.origin < p.span {
		w.window = trace.TickRange{First: window.First, Last: max(window.First, p.ticks.Last)}
	}
	if len(w.queues.all) == 0 || !p.opts.Filter.Ticks.Contains(w.window.First) {
		return nil
	}
	w.nameQueues()
	if !p.selects(trace.Arrival) || !p.selects(trace.Completion) {
		return w.queues.eachTick(w.window, w.writeInstants)
	}
	// Jobs that arrived before the window may be present in it.
	if err := w.queues.eachTick(trace.TickRange{Last: w.window.Last}, w.writeTick); err != nil {
		return err
	}
	w.begin()
	for _, v := range w.pairer.Unpaired() {
		w.writeVisit(v)
	}
	return p.out.err
}

func (w *queueWriter) nameQueues() {
	taken := map[[2]string]bool{}
	for i, q := range w.queues.all {
		name := q.resource.String()
		if taken[[2]string{q.resource.Domain, name}] {
			name = fmt.Sprintf("%s (%s %d)", name, q.resource.Kind, i)
		}
		taken[[2]string{q.resource.Domain, name}] = true
		w.names = append(w.names, name)
	}
}

// writeInstants writes marks whose other halves are not selected.
func (w *queueWriter) writeInstants(tick uint64, marks []mark) error {
	for _, m := range marks {
		w.writeVisit(perfmonitor.Visit{
			Resource: m.queue.resource, Job: m.Job, HasJob: m.HasJob, Parent: m.Parent, HasParent: m.HasParent,
			Completion: tick, // which alone makes an instant
		})
	}
	w.advance(int64(len(marks)))
	return w.out.err
}

func (w *queueWriter) writeTick(tick uint64, marks []mark) error {
	if tick >= w.window.First {
		w.begin()
		w.advance(int64(len(marks)))
	}
	for i, m := range marks {
		e := trace.Event{Tick: tick, Kind: m.kind, Resource: m.queue.resource, Job: m.Job, HasJob: m.HasJob, Parent: m.Parent, HasParent: m.HasParent}
		if v, whole := w.pairer.Add(&e); whole {
			w.writeVisit(v)
		}
		m.queue.count(m.kind)
		if w.begun && endsTurn(marks, i) {
			w.writeCount(m.queue, tick)
		}
	}
	return w.out.err
}

// begin counts the jobs that are present as the window opens.
func (w *queueWriter) begin() {
	if w.begun {
		return
	}
	w.begun = true
	for _, q := range w.queues.all {
		if q.jobs() > 0 {
			w.writeCount(q, w.window.First)
		}
	}
}

func (w *queueWriter) openAt(phase byte, q *queue, tick uint64) {
	pid := w.domain(q.resource.Domain).pid
	w.open(phase, thread{pid, pid}, w.at(tick), w.names[q.index])
}

func (w *queueWriter) writeCount(q *queue, tick uint64) {
	w.openAt('C', q, tick)
	w.close(`,"args":{"jobs":%d}`, q.jobs())
	_ = w.out.spill() // the error is kept
}

// writeVisit writes the part of a visit that is in the window. One that never
// completed has no end, and one whose arrival is not known is an instant.
func (w *queueWriter) writeVisit(v perfmonitor.Visit) {
	if v.Completed && v.Completion < w.window.First {
		return
	}
	q := w.queues.byResource[v.Resource]
	const identity = `,"cat":"job","id2":{"local":"%d"}`
	id := w.nextID() // since a job may be at a resource twice at once
	if v.Arrived {
		w.openAt('b', q, max(v.Arrival, w.window.First))
	} else {
		w.openAt('n', q, v.Completion)
	}
	w.close(identity+"%s", id, visitArgs(&v))
	if v.Arrived && v.Completed {
		w.openAt('e', q, v.Completion)
		w.close(identity, id)
	}
	_ = w.out.spill() // the error is kept
}

// visitArgs returns the ids of a visit, and its whole latency, which a slice may round or clip.
func visitArgs(v *perfmonitor.Visit) []byte {
	if !v.HasJob {
		return nil
	}
	b := appendValue([]byte(`,"args":{"job":`), trace.Uint(v.Job))
	if v.HasParent {
		b = appendValue(append(b, `,"parent":`...), trace.Uint(v.Parent))
	}
	if v.Arrived && v.Completed {
		b = strconv.AppendUint(append(b, `,"ticks":`...), v.Latency(), 10)
	}
	return append(b, '}')
}
