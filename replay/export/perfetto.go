package export

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/systole/systole/replay/internal/pegrid"
	"github.com/systole/systole/trace"
)

// Perfetto writes Chrome's trace event JSON, in which a tick lasts
// [trace.Run.TickLength], or else a microsecond.
//
// Each domain is a process with a counter of its active PEs, each PE a track,
// and each job a slice that holds its values. Several jobs of one tick share it
// equally. A resource of the host's has a counter of its jobs and a slice for
// each, paired by id, or else first in, first out. Operations and losses have
// tracks of their own.
//
// Ticks too large for the format are counted from the first, and PEs' ticks
// shorter than a nanosecond are stretched. A slice among the caveats says so.
func Perfetto(ctx context.Context, w io.Writer, r *trace.Reader, opts Options) error {
	s, err := survey(ctx, r, opts)
	if err != nil {
		return err
	}
	p := &perfetto{selection: s, out: output{w: w}, byDomain: map[string]*process{}}
	p.clock, err = newClock(s)
	if err != nil {
		return err
	}
	if err := p.chooseFlows(); err != nil {
		return err
	}
	p.out.b = append(p.out.b, `{"traceEvents":[`...)
	p.numberDomains()
	for _, write := range []func() error{p.writeOperations, p.writeLosses, p.writeJobs, p.writeQueues, p.writeMetadata} {
		if err := write(); err != nil {
			return err
		}
	}
	return s.finish()
}

type perfetto struct {
	*selection
	clock
	out     output
	started bool // whether an event has been written
	ids     int  // of processes, tracks and arrows, given out so far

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
	p.open('M', t, instant{}, what+"_name")
	p.close(`,"args":{"name":%s}`, appendString(nil, name))
	p.open('M', t, instant{}, what+"_sort_index")
	p.close(`,"args":{"sort_index":%d}`, place)
}

// numberDomains gives a pipeline's domains the process ids from 1, in their order.
// Perfetto lists the busiest process first, whatever it is told, but shows each one's id.
func (p *perfetto) numberDomains() {
	for _, m := range p.reader.Info().Run.Mappings {
		if slices.ContainsFunc(p.series, func(s selectedSeries) bool { return s.Kind.HasValue() && s.Domain == m.Domain }) {
			p.domain(m.Domain)
		}
	}
}

func (p *perfetto) domain(name string) *process {
	if p.byDomain[name] == nil {
		title := cmp.Or(name, p.reader.Info().Run.Name, "array")
		p.byDomain[name] = &process{pid: p.newProcess(title)}
	}
	return p.byDomain[name]
}

// open writes the keys that every event has. The caller adds the rest, and the brace.
func (p *perfetto) open(phase byte, t thread, at instant, name string) {
	b := p.out.b
	if p.started {
		b = append(b, ',')
	}
	p.started = true
	b = append(append(b, "\n{\"ph\":\""...), phase)
	b = strconv.AppendInt(append(b, `","pid":`...), int64(t.pid), 10)
	b = strconv.AppendInt(append(b, `,"tid":`...), int64(t.tid), 10)
	b = at.appendMicros(append(b, `,"ts":`...))
	p.out.b = appendString(append(b, `,"name":`...), name)
}

func (p *perfetto) close(format string, args ...any) {
	p.out.b = append(fmt.Appendf(p.out.b, format, args...), '}')
}

// openSlice is open for a slice, up to the value of its args.
func (p *perfetto) openSlice(t thread, during period, category, name string) {
	p.open('X', t, instant{nanos: during.begin}, name)
	b := instant{nanos: during.end - during.begin}.appendMicros(append(p.out.b, `,"dur":`...))
	p.out.b = append(appendString(append(b, `,"cat":`...), category), `,"args":`...)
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

func appendString(b []byte, s string) []byte {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			text, _ := json.Marshal(s) // a string always marshals
			return append(b, text...)
		}
	}
	return append(append(append(b, '"'), s...), '"')
}
