package export

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/systole/systole/trace"
)

// A span is a slice that has yet to be given a track.
type span struct {
	period
	name       string
	args       spanArgs
	id, parent trace.OpID // 0 unless it is an operation
}

type spanArgs struct {
	Status  string            `json:"status,omitempty"`
	Seconds float64           `json:"seconds,omitempty"`
	Ticks   string            `json:"ticks,omitempty"`
	Begin   map[string]string `json:"begin,omitempty"` // tags
	End     map[string]string `json:"end,omitempty"`
}

// clip returns the part of some ticks, the last of them left out, that the export covers.
func (p *perfetto) clip(begin, end uint64) (period, bool) {
	lo, hi := p.origin, p.origin+min(maxPerfettoTick, ^p.origin)
	if window := p.opts.Filter.Ticks; window != nil {
		lo, hi = max(lo, window.First), min(hi-1, window.Last)+1
	}
	end = max(begin, end)
	if begin >= hi || end < lo || lo >= hi {
		return period{}, false
	}
	return period{p.nanos(max(begin, lo)), p.nanos(min(end, hi))}, true
}

// writeOperations places operations by their ticks, or by the clock if the
// host gave them none.
func (p *perfetto) writeOperations() error {
	ops, err := p.reader.Operations()
	if err != nil && !p.noteDamage(err) {
		return err
	}
	if len(ops) > 0 && !slices.ContainsFunc(ops, func(o trace.Operation) bool { return o.Begin.Tick|o.End.Tick != 0 }) {
		return p.writeSpans("operations (wall time)", spansByClock(ops))
	}
	var spans []span
	for _, o := range ops {
		end := o.End.Tick
		if o.Status == trace.Unfinished && !o.Instant {
			end = p.ticks.Last + 1
		}
		if during, ok := p.clip(o.Begin.Tick, end); ok {
			spans = append(spans, operationSpan(&o, during))
		}
	}
	return p.writeSpans("operations", spans)
}

func spansByClock(ops []trace.Operation) []span {
	first, last := ops[0].Begin.Time, ops[0].Begin.Time
	for _, o := range ops {
		first = slices.MinFunc([]time.Time{first, o.Begin.Time}, time.Time.Compare)
		last = slices.MaxFunc([]time.Time{last, o.Begin.Time, o.End.Time}, time.Time.Compare)
	}
	spans := make([]span, len(ops))
	for i, o := range ops {
		begin := o.Begin.Time.Sub(first)
		end := begin + max(o.Duration(), 0)
		if o.Status == trace.Unfinished && !o.Instant {
			end = last.Sub(first)
		}
		spans[i] = operationSpan(&o, period{int64(begin), int64(end)})
	}
	return spans
}

func operationSpan(o *trace.Operation, during period) span {
	s := span{
		period: during, name: o.Name, id: o.ID, parent: o.Parent,
		args: spanArgs{Seconds: o.Duration().Seconds(), Begin: o.Begin.Tags, End: o.End.Tags},
	}
	if name := o.Begin.Tags["name"]; name != "" {
		s.name += " " + name
	}
	if !o.Instant {
		s.args.Status = o.Status.String()
	}
	return s
}

func (p *perfetto) writeLosses() error {
	var spans []span
	for _, l := range p.reader.Info().Losses {
		if during, ok := p.clip(l.Ticks.First, l.Ticks.Last+1); ok && l.Events > 0 {
			name := fmt.Sprintf("%d events lost (%v)", l.Events, l.Cause)
			spans = append(spans, span{period: during, name: name, args: spanArgs{Ticks: l.Ticks.String()}})
		}
	}
	if during, ok := p.clip(p.ticks.First, p.ticks.Last+1); ok {
		for _, caveat := range p.caveats() { // Perfetto shows metadata only to those who look for it
			spans = append(spans, span{period: during, name: caveat})
		}
	}
	return p.writeSpans("caveats", spans)
}

// writeSpans puts each span on the first track that is free, or where it nests in its parent.
func (p *perfetto) writeSpans(title string, spans []span) error {
	if len(spans) == 0 {
		return nil
	}
	slices.SortStableFunc(spans, func(a, b span) int {
		return cmp.Or(cmp.Compare(a.begin, b.begin), cmp.Compare(b.end, a.end))
	})
	pid := p.newProcess(title)
	var stacks []*stack
	for _, s := range spans {
		i := slices.IndexFunc(stacks, func(t *stack) bool { return t.push(s) })
		if i < 0 {
			i, stacks = len(stacks), append(stacks, &stack{p.newThread(pid, title), []span{s}})
		}
		args, err := json.Marshal(s.args)
		if err != nil {
			return err
		}
		if s.begin == s.end { // some readers end an empty slice before they begin it
			p.open('i', stacks[i].thread, s.begin, s.name)
			p.close(`,"s":"t","cat":%s,"args":%s`, appendString(nil, title), args)
		} else {
			p.openSlice(stacks[i].thread, s.period, title, s.name)
			p.close("%s", args)
		}
		if err := p.out.spill(); err != nil {
			return err
		}
	}
	return nil
}

// A stack is a track, and the slices open on it, outermost first.
type stack struct {
	thread
	open []span
}

// push opens a slice unless a reader would take it for part of one that is not
// its parent. Slices must be offered in order of beginning.
func (s *stack) push(next span) bool {
	for len(s.open) > 0 && s.open[len(s.open)-1].end <= next.begin {
		s.open = s.open[:len(s.open)-1]
	}
	if n := len(s.open); n > 0 && (s.open[n-1].end < next.end || s.open[n-1].id != next.parent) {
		return false
	}
	s.open = append(s.open, next)
	return true
}
