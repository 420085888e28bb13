package debug

import (
	"cmp"
	"fmt"
	"math"
	"sort"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/perfmonitor/baseline"
	"github.com/systole/systole/trace"
)

// The number of steps in an [Explanation].
const (
	DefaultSteps = 32
	MaxSteps     = 20000
)

// A Value is a recurrence at a point or an element of a tensor, as a trace has it.
type Value struct {
	// Name is such as c(1,1,2), layer1.c(1,1,2) or C(2,1).
	Name string `json:"name"`
	// Event is nil for an input, and where the trace lacks it.
	Event *trace.Event `json:"event,omitempty"`
	// Input marks an element as memory held it before the run.
	Input bool `json:"input,omitempty"`
	// Signal and Time say where and when a waveform has the event.
	Signal string `json:"signal,omitempty"`
	Time   string `json:"time,omitempty"`
}

// A Step is one value, the statement that gave it, and what that read.
type Step struct {
	Value
	Equation string    `json:"equation,omitempty"` // as written
	Line     int       `json:"line,omitempty"`     // in the program's text
	Operands []Operand `json:"operands,omitempty"`
	// Altered marks a plain copy whose value is not its operand's.
	Altered bool `json:"altered,omitempty"`
	// Check is set in a trace that was imported with a model.
	Check *Check `json:"check,omitempty"`
}

// An Operand is a value that a statement read. Only [Why] traces it to a source.
type Operand struct {
	Value
	// Source is the value that this one is a copy of, through so many Copies.
	Source *Value `json:"source,omitempty"`
	Copies int    `json:"copies,omitempty"`
	// Injected says that it, or its Source, came straight from the input element
	// From, or is a constant if From is empty. No step of its own explains it.
	Injected bool   `json:"injected,omitempty"`
	From     string `json:"from,omitempty"`
}

// WhyOptions configure [Why].
type WhyOptions struct {
	// Forward asks what the value went on to affect, and not where it came from.
	Forward bool
	// Steps bounds the explanation: [DefaultSteps] if 0, and at most [MaxSteps].
	Steps int
}

// An Explanation is the neighbourhood of one value in the graph of a run.
type Explanation struct {
	Program string `json:"program"` // its name
	// Steps begin with the value asked about, and go on from the nearest to the farthest.
	Steps []Step `json:"steps"`
	// Unexplained are the values at which the bound on steps stopped a walk back.
	Unexplained []string `json:"unexplained,omitempty"`
	// Reach is set by a walk forward.
	Reach *Reach `json:"reach,omitempty"`
}

// Why explains a value such as c(2,1,2), or an element such as C(2,1), by the
// equations and operands that lead to it, in its own domain and in earlier ones.
// A chain of plain copies is one operand, unless the value changed on the way.
// Where several domains have a recurrence of that name, write it as layer1.c; where
// a tensor shares its name, write "output c" or "input c" for the tensor.
func Why(r *trace.Reader, name trace.Element, opts WhyOptions) (x *Explanation, err error) {
	defer poly.Recover(&err)
	if opts.Steps < 0 || opts.Steps > MaxSteps {
		return nil, fmt.Errorf("an explanation has from 1 to %d steps, not %d", MaxSteps, opts.Steps)
	}
	p, err := compile(r.Info().Run)
	if err != nil {
		return nil, err
	}
	target, err := p.resolve(name, opts.Forward)
	if err != nil {
		return nil, err
	}
	w := &walk{program: p, source: r.Info().Run.Source, target: target, limit: cmp.Or(opts.Steps, DefaultSteps)}
	if opts.Forward {
		w.spread = p.spread(target, w.limit)
	}
	w.plan()
	err = w.fetch(r)
	if !fatal(err) && w.findAltered(r) {
		w.plan()
		err = w.fetch(r)
	}
	if fatal(err) {
		return nil, err
	}
	return w.explanation(), err
}

func searchFor(nodes []node) search {
	s := search{}
	for _, n := range nodes {
		s.add(n)
	}
	return s
}

func valueOf(n node, events map[node]*trace.Event) Value {
	return Value{Name: n.String(), Event: events[n], Input: n.isInput()}
}

// nameOf names an event as users do.
func nameOf(e *trace.Event) string {
	switch {
	case !e.Kind.HasValue():
		what := e.Kind.String()
		if e.HasJob {
			what = fmt.Sprintf("%v of job %d", e.Kind, e.Job)
		}
		return what + " at " + perfmonitor.Label(e.Resource)
	case !e.To.IsZero():
		return e.To.String()
	}
	return qualify(e.Domain, e.Name())
}

// A walk plans an explanation from the program alone, then fills it in from the trace.
type walk struct {
	*program
	source *trace.Source // nil unless the trace was imported
	target node
	limit  int
	spread *spread // nil for a walk back

	steps    []node
	beyond   []node
	chains   map[node]chain  // by operand
	altered  map[node]bool   // copies that changed their value, and so end a chain
	standIns map[node][]node // by operand
	events   map[node]*trace.Event
}

// A chain leads from a value through plain copies to their source.
type chain struct {
	source node
	copies int
}

func (w *walk) plan() {
	w.chains = map[node]chain{}
	queue := []node{w.target}
	seen := map[node]bool{w.target: true}
	if w.spread != nil {
		queue = append(queue, w.spread.nearest...)
	}
	for i := 0; i < len(queue) && i < w.limit; i++ {
		for _, m := range w.operandsOf(queue[i]) {
			source := w.fold(m).source
			if _, plain := w.injectedFrom(source); w.spread == nil && !seen[source] && !source.isInput() && !plain {
				queue = append(queue, source)
				seen[source] = true
			}
		}
	}
	n := min(len(queue), w.limit)
	w.steps, w.beyond = queue[:n], queue[n:]
}

func (w *walk) operandsOf(n node) []node {
	if r, ok := w.rule(n); ok {
		return w.operands(n, &r)
	}
	return nil
}

// copied returns the value that n is a plain copy of.
func (w *walk) copied(n node) (node, bool) {
	r, _ := w.rule(n)
	if !r.copies(n) {
		return node{}, false
	}
	return r.read(n, 0), true
}

func (w *walk) fold(n node) chain {
	c := chain{source: n}
	copies := 0 // from n to the node that next has come to
	next := func(m node) (node, bool) {
		source, leapt := w.leap(m)
		copies += leapt
		return source, leapt > 0
	}
	for m := range chainFrom(n, next) {
		c = chain{m, copies}
		if w.altered[m] {
			break
		}
		if known, ok := w.chains[m]; ok {
			c = chain{known.source, c.copies + known.copies}
			break
		}
	}
	w.chains[n] = c
	return c
}

// leap follows plain copies back from n for as long as one equation makes them,
// but no further than a copy that is known to have altered its value.
func (w *walk) leap(n node) (source node, copies int) {
	const mostAltered = 64 // past which looking through them costs more than single steps
	r, _ := w.rule(n)
	if !r.copies(n) {
		return node{}, 0
	}
	read := &r.expr.Reads[0]
	offset, isShift := read.Index.Offset()
	if r.equation == nil || read.Rec != n.rec || !isShift || offset.IsZero() || len(w.altered) > mostAltered {
		return r.read(n, 0), 1
	}
	back := func(copies int) poly.Vec { return r.point.Vec().AddScaled(int64(copies), offset) }
	// A region is convex, so a line leaves it once.
	beyond := 1
	for beyond < 1<<30 && r.equation.Region.Contains(back(beyond)) {
		beyond *= 2
	}
	copies = sort.Search(beyond, func(i int) bool { return !r.equation.Region.Contains(back(i)) })
	step := n.domain.Coord(offset)
	line, place := locate(n.at, step)
	for m := range w.altered {
		if m.rec != n.rec {
			continue
		}
		if mLine, mPlace := locate(m.at, step); mLine == line && mPlace > place {
			copies = min(copies, int(mPlace-place))
		}
	}
	source = n
	source.at = n.domain.Coord(back(copies))
	return source, copies
}

// injectedFrom reports whether n is injected with nothing to explain: a
// constant, or an input's element as it is.
func (w *walk) injectedFrom(n node) (from string, plain bool) {
	r, _ := w.rule(n)
	if !r.injects || len(r.expr.Nodes) > 1 {
		return "", false
	}
	for _, m := range w.operands(n, &r) {
		return m.String(), m.isInput()
	}
	return "", r.expr.Nodes[0].Op == ir.OpConst
}

func (w *walk) fetch(r *trace.Reader) (err error) {
	s := searchFor(w.steps)
	for operand, c := range w.chains {
		s.add(operand)
		s.add(c.source)
	}
	if w.source != nil {
		w.findStandIns(s)
	}
	if w.spread != nil {
		for _, n := range w.spread.outputs {
			s.add(n)
		}
	}
	w.events, err = s.fetch(r, nil)
	return err
}

// findAltered looks along each chain whose ends differ for the copies that
// changed the value, and reports whether there are any. A long chain is sampled,
// and then only the stretches whose ends differ are looked at again.
func (w *walk) findAltered(r *trace.Reader) bool {
	const samples = 1 << 14 // in a pass
	suspects := map[node]chain{}
	ticks := trace.TickRange{First: math.MaxUint64}
	for n, c := range w.chains {
		if end, source := w.events[n], w.events[c.source]; end != nil && source != nil && !same(end.Value, source.Value) {
			suspects[n] = c
			ticks = including(including(ticks, source.Tick), end.Tick)
		}
	}
	if w.source != nil {
		ticks = r.Info().Ticks // the registers of a waveform need not keep the model's order
	}
	w.altered = map[node]bool{}
	for len(suspects) > 0 {
		stretches := map[node]chain{}
		s := search{}
		for n, c := range suspects {
			for stride := max(c.copies/max(samples/len(suspects), 16), 1); c.copies > 0; {
				part := chain{n, min(stride, c.copies)}
				for range part.copies {
					part.source, _ = w.copied(part.source)
				}
				if known, ok := stretches[n]; !ok || part.copies > known.copies {
					stretches[n] = part
				}
				s.add(n)
				s.add(part.source)
				n = part.source
				c.copies -= part.copies
			}
		}
		events, _ := s.fetch(r, &ticks) // the passes before and after report any fault
		clear(suspects)
		for n, c := range stretches {
			switch end, source := events[n], events[c.source]; {
			case end == nil || source == nil || same(end.Value, source.Value):
			case c.copies == 1:
				w.altered[n] = true
			default:
				suspects[n] = c
			}
		}
	}
	return len(w.altered) > 0
}

// same reports whether y is an unchanged copy of x, which it is too if both are unknown.
func same(x, y trace.Value) bool { return x == y || baseline.Margin{}.Allows(x, y, trace.Float64) }

func (w *walk) explanation() *Explanation {
	x := &Explanation{Program: w.File.Name}
	for _, n := range w.steps {
		x.Steps = append(x.Steps, w.step(n))
	}
	if w.spread != nil {
		x.Reach = w.spread.reach(w.events, len(w.steps)-1)
		return x
	}
	for _, n := range w.beyond {
		x.Unexplained = append(x.Unexplained, n.String())
	}
	return x
}

func (w *walk) step(n node) Step {
	r, _ := w.rule(n)
	step := Step{Value: w.value(n), Equation: r.text, Line: r.pos.Line}
	for _, m := range w.operandsOf(n) {
		c := w.chains[m]
		o := Operand{Value: w.value(m), Copies: c.copies}
		if c.copies > 0 {
			o.Source = new(w.value(c.source))
		}
		if from, plain := w.injectedFrom(c.source); plain {
			o.From = from
			o.Injected = true
		}
		step.Altered = r.copies(n) && step.Event != nil && o.Event != nil && !same(step.Event.Value, o.Event.Value)
		step.Operands = append(step.Operands, o)
	}
	if w.source != nil && step.Event != nil {
		step.Check = w.check(n, &r)
	}
	return step
}

func (w *walk) value(n node) Value {
	v := valueOf(n, w.events)
	if v.Event != nil {
		v.Signal = w.source.Signal(v.Event)
		v.Time = w.source.Time(v.Event.Tick)
	}
	return v
}
