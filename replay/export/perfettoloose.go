package export

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/systole/systole/trace"
)

// A looseSlice is a slice that has yet to be given a track.
type looseSlice struct {
	period
	name       string
	args       sliceArgs
	id, parent trace.OpID // 0 unless it is an operation
}

type sliceArgs struct {
	Status  string            `json:"status,omitempty"`
	Seconds float64           `json:"seconds,omitempty"`
	Ticks   string            `json:"ticks,omitempty"`
	Begin   map[string]string `json:"begin,omitempty"` // tags
	End     map[string]string `json:"end,omitempty"`
}

// clip returns the part of some ticks, the last of them left out, that the export covers.
func (p *perfetto) clip(begin, end uint64) (period, bool) {
	lo, hi := p.origin, p.origin+min(p.span, ^p.origin)
	if window := p.opts.Filter.Ticks; window != nil {
		lo, hi = max(lo, window.First), min(hi-1, window.Last)+1
	}
	end = max(begin, end)
	if begin >= hi || end < lo || lo >= hi {
		return period{}, false
	}
	return p.between(max(begin, lo), min(end, hi)), true
}

// writeOperations places operations by their ticks, or by the clock if the
// host gave them none.
func (p *perfetto) writeOperations() error {
	ops, err := p.reader.Operations()
	if err != nil && !p.noteDamage(err) {
		return err
	}
	if len(ops) > 0 && !slices.ContainsFunc(ops, func(o trace.Operation) bool { return o.Begin.Tick|o.End.Tick != 0 }) {
		return p.writeLoose("operations (wall time)", slicesByClock(ops))
	}
	var loose []looseSlice
	for _, o := range ops {
		end := o.End.Tick
		if o.Status == trace.Unfinished && !o.Instant {
			end = p.ticks.Last + 1
		}
		if during, ok := p.clip(o.Begin.Tick, end); ok {
			loose = append(loose, operationSlice(&o, during))
		}
	}
	return p.writeLoose("operations", loose)
}

func slicesByClock(ops []trace.Operation) []looseSlice {
	first, last := ops[0].Begin.Time, ops[0].Begin.Time
	for _, o := range ops {
		first = slices.MinFunc([]time.Time{first, o.Begin.Time}, time.Time.Compare)
		last = slices.MaxFunc([]time.Time{last, o.Begin.Time, o.End.Time}, time.Time.Compare)
	}
	loose := make([]looseSlice, len(ops))
	for i, o := range ops {
		begin := o.Begin.Time.Sub(first)
		end := begin + max(o.Duration(), 0)
		if o.Status == trace.Unfinished && !o.Instant {
			end = last.Sub(first)
		}
		loose[i] = operationSlice(&o, period{int64(begin), int64(end)})
	}
	return loose
}

func operationSlice(o *trace.Operation, during period) looseSlice {
	s := looseSlice{
		period: during, name: o.Name, id: o.ID, parent: o.Parent,
		args: sliceArgs{Seconds: o.Duration().Seconds(), Begin: o.Begin.Tags, End: o.End.Tags},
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
	var loose []looseSlice
	for _, l := range p.reader.Info().Losses {
		if during, ok := p.clip(l.Ticks.First, l.Ticks.Last+1); ok && l.Events > 0 {
			name := fmt.Sprintf("%d events lost (%v)", l.Events, l.Cause)
			loose = append(loose, looseSlice{period: during, name: name, args: sliceArgs{Ticks: l.Ticks.String()}})
		}
	}
	if during, ok := p.clip(p.ticks.First, p.ticks.Last+min(^p.ticks.Last, 1)); ok {
		// Perfetto ignores the file's metadata.
		for _, caveat := range slices.Concat(p.caveats(), p.notes(p.reader.Info().Run.TickLength)) {
			loose = append(loose, looseSlice{period: during, name: caveat})
		}
	}
	return p.writeLoose("caveats", loose)
}

// writeLoose puts each slice on the first track that is free, or where it nests in its parent.
func (p *perfetto) writeLoose(title string, loose []looseSlice) error {
	if len(loose) == 0 {
		return nil
	}
	slices.SortStableFunc(loose, func(a, b looseSlice) int {
		return cmp.Or(cmp.Compare(a.begin, b.begin), cmp.Compare(b.end, a.end))
	})
	pid := p.newProcess(title)
	var stacks []*stack
	for _, s := range loose {
		i := slices.IndexFunc(stacks, func(t *stack) bool { return t.push(s) })
		if i < 0 {
			i = len(stacks)
			stacks = append(stacks, &stack{p.newThread(pid, title), []looseSlice{s}})
		}
		args, err := json.Marshal(s.args)
		if err != nil {
			return err
		}
		if s.begin == s.end { // some readers end an empty slice before they begin it
			p.open('i', stacks[i].thread, instant{nanos: s.begin}, s.name)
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
	open []looseSlice
}

// push opens a slice unless a reader would take it for part of one that is not
// its parent. Slices must be offered in order of beginning.
func (s *stack) push(next looseSlice) bool {
	for len(s.open) > 0 && s.open[len(s.open)-1].end <= next.begin {
		s.open = s.open[:len(s.open)-1]
	}
	if n := len(s.open); n > 0 && (s.open[n-1].end < next.end || s.open[n-1].id != next.parent) {
		return false
	}
	s.open = append(s.open, next)
	return true
}
