package export

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"

	"github.com/systole/systole/replay/internal/pegrid"
	"github.com/systole/systole/trace"
)

// A tick is a microsecond, and Perfetto counts nanoseconds.
const tickNanos = 1000

// maxPerfettoTick keeps every nanosecond distinct in a JSON reader's float64.
const maxPerfettoTick = 1 << 42

// Perfetto writes Chrome's trace event JSON, in which a tick lasts a microsecond.
//
// Each domain is a process with a counter of its active PEs, each PE a track,
// and each job a slice that holds its values. Several jobs of one tick share it
// equally. A resource of the host's has a counter of its jobs and a slice for
// each, paired first in, first out. Operations and losses have tracks of their own.
//
// Ticks too large for the format are counted from the first, which the
// metadata gives as first_tick.
func Perfetto(ctx context.Context, w io.Writer, r *trace.Reader, opts Options) error {
	s, err := survey(ctx, r, opts)
	if err != nil {
		return err
	}
	p := &perfetto{selection: s, out: output{w: w}, byDomain: map[string]*process{}}
	if s.ticks.Last >= maxPerfettoTick {
		p.origin = s.ticks.First
	}
	if s.ticks.Last-p.origin >= maxPerfettoTick {
		return fmt.Errorf("ticks %d:%d are more than the %d that Perfetto can tell apart: %s",
			s.ticks.First, s.ticks.Last, uint64(maxPerfettoTick), narrowHint)
	}
	if err := p.chooseFlows(); err != nil {
		return err
	}
	p.out.b = append(p.out.b, `{"traceEvents":[`...)
	for _, write := range []func() error{p.writeOperations, p.writeLosses, p.writeJobs, p.writeQueues, p.writeMetadata} {
		if err := write(); err != nil {
			return err
		}
	}
	return s.finish()
}

type perfetto struct {
	*selection
	out     output
	origin  uint64 // the tick at time 0
	started bool   // whether an event has been written
	ids     int    // of processes, tracks and arrows, given out so far

	byDomain map[string]*process
	flows    map[trace.Element]*flow // of the chosen elements
}

// A process is a group of tracks.
type process struct {
	pid    int
	pes    pegrid.Extent
	tracks pegrid.Table[*track]
	active int    // PEs that compute in the tick being gathered
	shown  int    // the last value of that counter
	until  uint64 // the tick after that value's
}

// A thread names a track.
type thread struct{ pid, tid int }

func (p *perfetto) nextID() int {
	p.ids++
	return p.ids
}

func (p *perfetto) nanos(tick uint64) int64 { return int64(tick-p.origin) * tickNanos }

func (p *perfetto) newProcess(name string) int {
	pid := p.nextID()
	p.describe(thread{pid, pid}, "process", name, pid)
	return pid
}

func (p *perfetto) newThread(pid int, name string) thread {
	t := thread{pid, p.nextID()}
	p.describe(t, "thread", name, t.tid)
	return t
}

func (p *perfetto) describe(t thread, what, name string, place int) {
	p.open('M', t, 0, what+"_name")
	p.close(`,"args":{"name":%s}`, appendString(nil, name))
	p.open('M', t, 0, what+"_sort_index")
	p.close(`,"args":{"sort_index":%d}`, place)
}

func (p *perfetto) domain(name string) *process {
	if p.byDomain[name] == nil {
		title := cmp.Or(name, p.reader.Info().Run.Name, "array")
		p.byDomain[name] = &process{pid: p.newProcess(title)}
	}
	return p.byDomain[name]
}

// open writes the keys that every event has. The caller adds the rest, and the brace.
func (p *perfetto) open(phase byte, t thread, nanos int64, name string) {
	b := p.out.b
	if p.started {
		b = append(b, ',')
	}
	p.started = true
	b = append(append(b, "\n{\"ph\":\""...), phase)
	b = strconv.AppendInt(append(b, `","pid":`...), int64(t.pid), 10)
	b = strconv.AppendInt(append(b, `,"tid":`...), int64(t.tid), 10)
	b = appendMicros(append(b, `,"ts":`...), nanos)
	p.out.b = appendString(append(b, `,"name":`...), name)
}

func (p *perfetto) close(format string, args ...any) {
	p.out.b = append(fmt.Appendf(p.out.b, format, args...), '}')
}

// A period is the nanoseconds from begin up to end.
type period struct{ begin, end int64 }

// clearance is the nanoseconds by which a part of a tick ends early. Readers
// round a fraction of a microsecond in a time and again in a duration, and must
// not find that a slice overlaps the next or outlasts the one around it.
const clearance = 2

// part returns the ith of n equal parts.
func (d period) part(i, n int) period {
	length := d.end - d.begin
	p := period{d.begin + length*int64(i)/int64(n), d.begin + length*int64(i+1)/int64(n)}
	if n > 1 && p.end-p.begin > clearance {
		p.end -= clearance
	}
	return p
}

// openSlice is open for a slice, up to the value of its args.
func (p *perfetto) openSlice(t thread, during period, category, name string) {
	p.open('X', t, during.begin, name)
	b := appendMicros(append(p.out.b, `,"dur":`...), during.end-during.begin)
	p.out.b = append(appendString(append(b, `,"cat":`...), category), `,"args":`...)
}

// writeQueues writes the host's jobs as asynchronous slices, which may overlap.
func (p *perfetto) writeQueues() error {
	queues, err := newQueues(p.selection)
	if err != nil {
		return err
	}
	names, taken := make([]string, len(queues.all)), map[[2]string]bool{}
	for i, q := range queues.all {
		res := q.resource
		name := res.String()
		if taken[[2]string{res.Domain, name}] {
			name = fmt.Sprintf("%s (%s %d)", name, res.Kind, i)
		}
		names[i] = name
		taken[[2]string{res.Domain, name}] = true
	}
	begun := make([]traffic, len(queues.all)) // the slices begun and ended
	write := func(t turn, present int64) error {
		q, name := t.queue, names[t.queue.index]
		pid := p.domain(q.resource.Domain).pid
		at := thread{pid, pid}
		p.writeTurn(at, name, t, present, &begun[q.index])
		q.add(t.traffic)
		if p.selects(trace.Arrival) && p.selects(trace.Completion) {
			p.open('C', at, p.nanos(t.tick), name)
			p.close(`,"args":{"jobs":%d}`, q.jobs())
		}
		return p.out.spill()
	}
	start := p.origin
	if window := p.opts.Filter.Ticks; window != nil && window.First-p.origin < maxPerfettoTick {
		start = window.First
	}
	for _, q := range queues.all {
		if q.jobs() > 0 {
			_ = write(turn{tick: start, queue: q}, q.jobs()) // the error is kept
		}
	}
	for t, err := range queues.turns() {
		if err == nil {
			err = write(t, 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeTurn begins a slice for each job that arrives or was present already,
// and ends the oldest for each that completes.
func (p *perfetto) writeTurn(at thread, name string, t turn, present int64, begun *traffic) {
	edge := func(phase byte, job int64) {
		p.open(phase, at, p.nanos(t.tick), name)
		p.close(`,"cat":"job","id2":{"local":"%d.%d"}`, t.queue.index, job)
		_ = p.out.spill() // the error is kept
	}
	for range t.arrivals + present {
		edge('b', begun.arrivals)
		begun.arrivals++
	}
	for range t.completions {
		if begun.jobs() == 0 { // its arrival was lost or filtered out
			edge('n', -1)
			continue
		}
		edge('e', begun.completions)
		begun.completions++
	}
}

func (p *perfetto) writeMetadata() error {
	run := p.reader.Info().Run
	text, err := json.Marshal(struct {
		Run       string   `json:"run"`
		Name      string   `json:"name,omitempty"`
		FirstTick uint64   `json:"first_tick,string"`
		Caveats   []string `json:"caveats,omitempty"`
	}{run.ID, run.Name, p.origin, p.caveats()})
	if err != nil {
		return err
	}
	p.out.b = fmt.Appendf(p.out.b, "\n],\n\"displayTimeUnit\":\"ns\",\n\"metadata\":%s}\n", text)
	return p.out.flush()
}

func appendMicros(b []byte, nanos int64) []byte {
	b = strconv.AppendInt(b, nanos/1000, 10)
	if n := nanos % 1000; n > 0 {
		b = append(b, '.', byte('0'+n/100), byte('0'+n/10%10), byte('0'+n%10))
	}
	return b
}

func appendString(b []byte, s string) []byte {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			text, _ := json.Marshal(s) // a string always marshals
			return append(b, text...)
		}
	}
	return append(append(append(b, '"'), s...), '"')
}
