package debug

import (
	"math"
	"slices"
	"sync"

	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/trace"
)

// A Graph says what each event of one trace was computed from. Its methods may
// be called from several goroutines at once.
type Graph struct {
	r  *trace.Reader
	mu sync.Mutex // guards what p works out on demand
	p  *program
}

// NewGraph compiles the program that r holds, or returns [ErrNoProgram]. The
// graph is good until r is closed.
func NewGraph(r *trace.Reader) (g *Graph, err error) {
	defer poly.Recover(&err)
	p, err := compile(r.Info().Run)
	if err != nil {
		return nil, err
	}
	return &Graph{r: r, p: p}, nil
}

// Steps returns, for each event, the statement behind it and the events that it
// read. An event that the program does not define has a step with no equation.
//
// A call reads the trace at most three times, however many events it is given.
func (g *Graph) Steps(events ...trace.Event) (steps []Step, err error) {
	defer poly.Recover(&err)
	steps, operands := g.plan(events)
	found, err := searchFor(slices.Concat(operands...)).fetchNear(g.r, ticksOf(events))
	if fatal(err) {
		return nil, err
	}
	for i, nodes := range operands {
		for _, n := range nodes {
			steps[i].Operands = append(steps[i].Operands, Operand{Value: valueOf(n, found)})
		}
	}
	return steps, err
}

// Origins returns, for each event, the injected value that it evolved from, such
// as c(1,1,0). That is zero for an event that the program does not define.
func (g *Graph) Origins(events ...trace.Event) []trace.Element {
	g.mu.Lock()
	defer g.mu.Unlock()
	lineage := newLineage(g.p)
	origins := make([]trace.Element, len(events))
	for i := range events {
		if n := lineage.origin(&events[i]); n.rec != nil {
			origins[i] = trace.Element{Name: n.rec.Name, Index: n.at}
		}
	}
	return origins
}

// plan returns what the program alone says of each event.
func (g *Graph) plan(events []trace.Event) (steps []Step, operands [][]node) {
	g.mu.Lock()
	defer g.mu.Unlock()
	steps, operands = make([]Step, len(events)), make([][]node, len(events))
	for i, e := range events {
		steps[i].Value = Value{Name: nameOf(&e), Event: &e}
		if n, ok := g.p.nodeOf(&e); ok {
			rule, _ := g.p.rule(n)
			steps[i].Equation, steps[i].Line, operands[i] = rule.text, rule.pos.Line, g.p.operands(n, &rule)
		}
	}
	return steps, operands
}

func ticksOf(events []trace.Event) trace.TickRange {
	ticks := trace.TickRange{First: math.MaxUint64}
	for i := range events {
		ticks = including(ticks, events[i].Tick)
	}
	return ticks
}

func including(ticks trace.TickRange, tick uint64) trace.TickRange {
	return trace.TickRange{First: min(ticks.First, tick), Last: max(ticks.Last, tick)}
}
