package mapping

import (
	"cmp"
	"iter"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/trace"
)

// A Demand is what a domain asks of its PEs, links and ports.
type Demand struct {
	Jobs
	Flows    []Flow // with a timetable
	Ports    []Port
	PeakLive int64 // the most computed values that wait for a reader in one tick
	Live     int64 // those that still wait at the end
}

// A Flow is the values of a recurrence that are read at one offset, within a fold.
type Flow struct {
	Rec        *ir.Recurrence
	Dependence poly.Vec
	Meter
}

type flowKey struct {
	rec        *ir.Recurrence
	dependence poly.Vec
}

// Flows returns the distinct dependences that take time, by recurrence, with nothing
// counted. A legal schedule leaves out only reads at the same point, and reads of
// nothing but inputs, which go from memory to their reader.
func (t *Timetable) Flows() (flows []Flow) {
	seen := map[flowKey]bool{}
	for _, rec := range t.Domain.Recurrences {
		for _, r := range t.readers[rec.Index] {
			if key := (flowKey{rec, r.offset}); t.Tau.Dot(r.offset) > 0 && !seen[key] {
				seen[key] = true
				flows = append(flows, Flow{Rec: rec, Dependence: r.offset})
			}
		}
	}
	return flows
}

// The names of the ports for values that pass between folds.
const (
	SpillPort   = "spill"
	RefetchPort = "refetch"
)

// A Port is a way between a domain and memory.
type Port struct {
	Name     string
	WordBits int64
	Writes   bool
	Meter
}

// Bytes returns the whole bytes that the port's words take.
func (p *Port) Bytes() int64 { return poly.CeilDiv(p.Words*p.WordBits, 8) }

// liveMeter counts values as they are made, and against that those that are read for the last time.
const liveMeter = 0

// A loader works out a domain's loads. Its meters are that of live values, the flows, and then the ports.
type loader struct {
	*Itinerary
	flows      []Flow
	flowMeters map[flowKey]int
	ports      []Port

	*loadBuilder
	known   map[loadKey]*load
	choices []byte
}

// A loadKey is a kind of fold and, for values that several folds read, whether it is their first and their last.
type loadKey struct {
	kind    *foldKind
	choices string
}

func (it *Itinerary) newLoader(b *loadBuilder) *loader {
	l := &loader{Itinerary: it, loadBuilder: b, known: map[loadKey]*load{}, flowMeters: map[flowKey]int{}}
	if it.Timetable != nil {
		l.flows = it.Timetable.Flows()
	}
	for i, f := range l.flows {
		l.flowMeters[flowKey{f.Rec, f.Dependence}] = 1 + i
	}
	for _, in := range it.Domain.Injections {
		l.readPorts(in.Expr)
	}
	for _, out := range it.Domain.Outputs {
		l.outputPorts(out)
	}
	l.port(SpillPort, trace.Float64, true)
	l.port(RefetchPort, trace.Float64, false)
	return l
}

// port returns the meter of the port with a name, adding it if it is new.
func (l *loader) port(name string, word trace.Type, writes bool) int {
	at := slices.IndexFunc(l.ports, func(p Port) bool { return p.Name == name })
	if at < 0 {
		at = len(l.ports)
		l.ports = append(l.ports, Port{Name: name, WordBits: int64(word.Bits()), Writes: writes})
	}
	return 1 + len(l.flows) + at
}

// readPorts returns a meter for each word that an expression reads from a tensor.
func (l *loader) readPorts(e *ir.Expr) (meters []int) {
	for _, read := range e.Tensors {
		meters = append(meters, l.port(read.Tensor.Name+" read", wordOf(read.Tensor, l.Domain), false))
	}
	return meters
}

// wordOf returns the type in which a domain reads a tensor.
func wordOf(t *ir.Tensor, d *ir.Domain) trace.Type {
	if t.Writer != nil && t.Writer != d {
		return t.Type
	}
	return t.Feeds
}

// outputPorts returns a meter for each word that an ejection moves.
func (l *loader) outputPorts(out *ir.Output) []int {
	return append(l.readPorts(out.Expr), l.port(out.Tensor.Name+" write", out.Tensor.Type, true))
}

func (l *loader) meters() int { return 1 + len(l.flows) + len(l.ports) }

// A turn is a load that begins in a tick, and then again so many times, evenly.
type turn struct {
	*load
	zero, repeats, pitch int64
}

// each yields the domain's turns in order.
func (l *loader) each(yield func(turn) bool) {
	if !yield(turn{load: l.pointwiseLoad()}) || l.Timetable == nil {
		return
	}
	t := l.Timetable
	forks := !t.abridged && slices.ContainsFunc(t.Cells, func(c Cell) bool { return c.Forks() })
	var last loadKey
	var load *load
	for i := range t.Folds {
		f := &t.Folds[i]
		key := loadKey{kind: f.kind}
		if forks {
			key.choices = l.choicesOf(f)
		}
		if key != last {
			last, load = key, l.known[key]
		}
		if load == nil {
			load = l.foldLoad(f)
			l.known[key] = load
		}
		if !yield(turn{load, t.Opens(f), f.repeats, f.pitch}) {
			return
		}
	}
}

func (l *loader) choicesOf(f *Fold) string {
	l.choices = l.choices[:0]
	for i := range l.Timetable.Cells {
		c := &l.Timetable.Cells[i]
		for j := 0; j < len(c.Uses) && c.Forks(); j++ {
			first, last := l.Timetable.usesOf(c, f.Index.Plus(-1, c.Uses[j].Hop))
			l.choices = append(l.choices, choice(first == j), choice(last == j))
		}
	}
	return string(l.choices)
}

func choice(yes bool) byte {
	if yes {
		return 'y'
	}
	return 'n'
}

// pointwiseLoad returns all that is planned point by point.
func (l *loader) pointwiseLoad() *load {
	addTo := func(meters []int, slab *poly.Slab) {
		for _, meter := range meters {
			l.add(meter, slab, 0, 1)
		}
	}
	for i := range l.Unread {
		slab := l.Slab(&l.Unread[i])
		addTo(l.readPorts(l.Operand(&l.Unread[i]).Injection.Expr), &slab)
	}
	var ports [][]int // by output
	for _, out := range l.Domain.Outputs {
		ports = append(ports, l.outputPorts(out))
	}
	for i := range l.Ejections {
		slab := l.Slab(&l.Ejections[i])
		addTo(ports[l.Ejections[i].Output], &slab)
	}
	if l.Timetable == nil {
		var meters []int // of the injection last asked about
		readsTensor := func(in *ir.Definition) bool {
			meters = l.readPorts(in.Expr)
			return meters != nil
		}
		l.Injections(readsTensor, func(_ *ir.Definition, slab *poly.Slab) { addTo(meters, slab) })
		l.addPulse(liveMeter, &pulse{pace: 1, ticks: int64(len(l.live)), listed: l.live})
	}
	return l.finish()
}

// foldLoad returns the load of a fold, with ticks from its opening.
func (l *loader) foldLoad(f *Fold) *load {
	t := l.Timetable
	zero := t.Opens(f)
	for i := range t.Cells {
		if c := &t.Cells[i]; c.Injection == nil {
			l.addComputed(f, c)
		}
	}
	for i := range t.Crossings {
		x := &t.Crossings[i]
		fetch := t.Fetch(f, x)
		switch {
		case x.Injection != nil && len(x.Injection.Expr.Tensors) == 0:
		case fetch.Injects:
			slabs, offset := x.injected(&fetch)
			for _, meter := range l.readPorts(x.Injection.Expr) {
				l.addAll(meter, slabs, offset-zero, 1)
			}
		default:
			l.addAll(l.port(RefetchPort, trace.Float64, false), x.pattern.Place(fetch.From[:]), fetch.Offset-zero, 1)
		}
	}
	for i := range t.Exits {
		x := &t.Exits[i]
		for _, meter := range l.outputPorts(x.Output) {
			l.addAll(meter, x.Ejections.Place(f.Index[:]), t.EjectionOffset(f, x)-zero, 1)
		}
	}
	return l.finish()
}

// addComputed adds the values of a cell that a fold makes, and those that it is the last to read.
func (l *loader) addComputed(f *Fold, c *Cell) {
	t := l.Timetable
	made, offset := c.pattern.Place(f.Index[:]), f.Offset-t.Opens(f)
	l.addAll(liveMeter, made, offset, 1)
	if c.Spills() {
		l.addAll(l.port(SpillPort, trace.Float64, true), made, offset, 1)
	}
	for i, use := range c.Uses {
		if meter, flows := l.flowMeters[flowKey{c.Rec, use.Offset}]; flows && use.Hop == (FoldIndex{}) {
			l.addAll(meter, made, offset, 1)
		}
		tile := f.Index.Plus(-1, use.Hop)
		if _, last := t.usesOf(c, tile); last == i {
			l.addAll(liveMeter, c.pattern.Place(tile[:]), offset+use.Delay+1, -1)
		}
	}
}

// Demand counts the ticks up to one. Tick Cycles+1 has the last ejections.
func (it *Itinerary) Demand(through int64) *Demand { return it.DemandWith(it.Jobs(through), through) }

// DemandWith is [Itinerary.Demand] for jobs that have been counted already.
func (it *Itinerary) DemandWith(jobs Jobs, through int64) *Demand {
	l := it.newLoader(new(loadBuilder))
	line := newTimeline(l.meters())
	for turn := range l.each {
		if turn.zero > through {
			break
		}
		line.begin(turn.load, turn.zero)
		line.repeat(turn.repeats, turn.pitch)
	}
	line.countUntil(through + 1)
	live := line.meters[liveMeter]
	d := &Demand{Jobs: jobs, Flows: l.flows, Ports: l.ports, PeakLive: live.crest, Live: live.Words}
	for i := range d.Flows {
		d.Flows[i].Meter = line.meters[1+i]
	}
	for i := range d.Ports {
		d.Ports[i].Meter = line.meters[1+len(d.Flows)+i]
	}
	return d
}

// AddEjections adds those of one tick to the demand of the ticks before it, for a run that fails after them.
func (it *Itinerary) AddEjections(d *Demand, tick int64) {
	l := it.newLoader(nil)
	words := make([]int64, l.meters())
	it.eachEjection(func(*ir.Output) bool { return true }, func(out *ir.Output, slab *poly.Slab) {
		if tick < slab.Lead || tick > slab.LastLead() || (tick-slab.Lead)%slab.Pace != 0 {
			return
		}
		for _, meter := range l.outputPorts(out) {
			words[meter] += slab.SliceCount((tick - slab.Lead) / slab.Pace)
		}
	})
	for i, n := range words[1+len(d.Flows):] {
		d.Ports[i].repeat(Meter{Words: n, Busy: min(n, 1), Peak: n}, 1)
	}
}

// Traffic returns the words through all ports, which is quicker than the whole [Itinerary.Demand].
func (it *Itinerary) Traffic() (words int64) {
	for i := range it.Unread {
		words += int64(it.Unread[i].length) * int64(len(it.Operand(&it.Unread[i]).Injection.Expr.Tensors))
	}
	for _, s := range it.Ejections {
		words += int64(s.length) * int64(1+len(it.Domain.Outputs[s.Output].Expr.Tensors))
	}
	t := it.Timetable
	for _, kind := range t.kinds {
		f := kind.example
		for _, x := range t.Exits {
			words += kind.folds * x.Ejections.Place(f[:]).Count() * int64(1+len(x.Expr.Tensors))
		}
		for _, x := range t.Crossings {
			from := f.Plus(-1, x.Hop)
			words += kind.folds * x.pattern.Place(from[:]).Count() * x.words()
		}
	}
	return words
}

// words returns what each value of a crossing moves. The first crossing of a cell
// stands for its spill too, or for the reads of its injection.
func (x *Crossing) words() int64 {
	isFirst := !slices.ContainsFunc(x.Uses[:x.use], func(u Use) bool { return x.Injection != nil || u.Hop != FoldIndex{} })
	switch {
	case x.Injection == nil && isFirst:
		return 2
	case x.Injection == nil:
		return 1
	case isFirst:
		return int64(len(x.Injection.Expr.Tensors))
	}
	return min(int64(len(x.Injection.Expr.Tensors)), 1)
}

// PeakLive returns the most values that are live in one tick in all the domains of a
// pipeline. Each is counted up to one of its own ticks.
func PeakLive(domains []*Itinerary, through []int64) int64 {
	type cursor struct {
		next func() (*load, int64, bool)
		load *load
		zero int64
	}
	var cursors []*cursor
	advance := func(c *cursor) {
		var more bool
		c.load, c.zero, more = c.next()
		if !more {
			cursors = slices.DeleteFunc(cursors, func(other *cursor) bool { return other == c })
		}
	}
	var builder loadBuilder
	var end int64
	for i, it := range domains {
		next, stop := iter.Pull2(it.newLoader(&builder).liveLoads(through[i]))
		defer stop()
		cursors = append(cursors, &cursor{next: next})
		advance(cursors[len(cursors)-1])
		end = max(end, it.Start+through[i]+1)
	}
	line := newTimeline(1)
	for len(cursors) > 0 {
		c := slices.MinFunc(cursors, func(a, b *cursor) int { return cmp.Compare(a.zero, b.zero) })
		line.begin(c.load, c.zero)
		advance(c)
	}
	line.countUntil(end)
	return line.meters[liveMeter].crest
}

// liveLoads is each for the live values up to a tick, with the pipeline's ticks.
func (l *loader) liveLoads(through int64) iter.Seq2[*load, int64] {
	whole := map[*load]*load{}
	return func(yield func(*load, int64) bool) {
		for turn := range l.each {
			all, zero := turn.load, turn.zero
			if zero > through {
				return
			}
			live := whole[all]
			if live == nil || zero+all.last > through {
				for _, p := range all.pulsesOf(liveMeter) {
					if zero+p.first <= through {
						p.ticks = min(p.ticks, (through-zero-p.first)/p.pace+1)
						l.addPulse(liveMeter, &p)
					}
				}
				live = l.finish()
				whole[all] = live
			}
			if !yield(live, l.Start+zero) {
				return
			}
		}
	}
}
