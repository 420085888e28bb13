package debug

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/perfmonitor/baseline"
	"github.com/systole/systole/trace"
)

// DiffOptions configure [Diff]. The zero options compare every value exactly.
type DiffOptions struct {
	// Timing compares ticks and PEs too, and arrivals and completions.
	Timing bool
	// Tolerance says when two values agree.
	Tolerance baseline.Margin
	// Filter selects the events to compare.
	Filter trace.Filter
}

// A Difference is the result of comparing two traces.
type Difference struct {
	// Equal says that events were compared, if there are any, and that none differ.
	Equal bool `json:"equal"`
	// First is the difference that no other can have caused.
	First *Mismatch `json:"first,omitempty"`
	// Later counts the others.
	Later uint64 `json:"later"`

	// Compared counts the events that both traces have. Of those, Changed differ
	// in value, and Retimed only in tick or PE.
	Compared uint64 `json:"compared"`
	Changed  uint64 `json:"changed"`
	Retimed  uint64 `json:"retimed"`
	// Missing events are only in the wanted trace, Extra ones only in the other,
	// and Duplicates more often in one than in the other.
	Missing    uint64 `json:"missing"`
	Extra      uint64 `json:"extra"`
	Duplicates uint64 `json:"duplicates"`

	// WrongOutputs counts the elements that were ejected with different values or
	// by one trace alone, and Outputs has the first 1000 by name.
	WrongOutputs uint64 `json:"wrong_outputs"`
	Outputs      []Pair `json:"outputs,omitempty"`

	// Caveats say what could not be compared. They call the traces want and got.
	Caveats []string `json:"caveats,omitempty"`
}

// A Pair is one value as each trace has it, nil where it does not.
type Pair struct {
	Name   string       `json:"name"`
	Want   *trace.Value `json:"want"`
	Got    *trace.Value `json:"got"`
	Agreed bool         `json:"agreed"`
	// Input marks an element as memory held it before the run, which no trace has.
	Input bool `json:"input,omitempty"`
}

// A Reason says how an event differs.
type Reason string

// The reasons, as [Difference] counts them.
const (
	Changed   Reason = "changed"
	Retimed   Reason = "retimed"
	Missing   Reason = "missing"
	Extra     Reason = "extra"
	Duplicate Reason = "duplicate"
)

// A Mismatch is one event that differs. Its place is that in the second trace, if it is there.
type Mismatch struct {
	Reason Reason       `json:"reason"`
	Name   string       `json:"name"` // such as c(2,1,2), or C(2,1) for an ejection
	Tick   uint64       `json:"tick"`
	Kind   trace.Kind   `json:"kind"`
	Domain string       `json:"domain,omitempty"`
	Re     string       `json:"re"`
	Point  trace.Coord  `json:"point"`
	Want   *trace.Value `json:"want"`
	Got    *trace.Value `json:"got"`

	WantEvent *trace.Event `json:"want_event,omitempty"`
	GotEvent  *trace.Event `json:"got_event,omitempty"`

	// Equation is the statement behind the event in the second trace's program,
	// or else in the first's, and Operands are what it reads. With no program they are empty.
	Equation *Statement `json:"equation,omitempty"`
	Operands []Pair     `json:"operands,omitempty"`
	// WantEquation is set if the first trace's program has another statement there.
	WantEquation *Statement `json:"want_equation,omitempty"`
}

// A Statement is an equation, an injection or an output, as written.
type Statement struct {
	Program string `json:"program"` // its name
	Line    int    `json:"line"`
	Text    string `json:"text"`
}

// Diff compares two traces. It pairs events by identity: domain, kind,
// recurrence, point and destination. So runs under different mappings are equal
// if their values are. Events that share an identity pair off in order.
//
// An event that only one trace has is a difference, unless the other was
// filtered, lost events or was cut there; the caveats then say so.
//
// Traces whose events come in the same order take one pass, and others a few.
// Memory is bounded either way.
func Diff(want, got *trace.Reader, opts DiffOptions) (d *Difference, err error) {
	defer poly.Recover(&err)
	if err := (baseline.Tolerance{Values: opts.Tolerance}).Validate(); err != nil {
		return nil, err
	}
	c := newComparison(want, got, opts)
	if !c.lockstep() {
		c.findings = findings{}
		err = c.join()
	}
	if err = cmp.Or(err, c.failure()); err != nil {
		return nil, err
	}
	d = c.difference()
	if d.First != nil {
		c.explain(d)
	}
	return d, errors.Join(c.want.err, c.got.err)
}

// explain adds the equation and the operands of the first difference.
func (c *comparison) explain(d *Difference) {
	m := d.First
	e := cmp.Or(m.GotEvent, m.WantEvent)
	for _, s := range []*side{c.got, c.want} {
		p, err := s.program()
		if err != nil {
			if !errors.Is(err, ErrNoProgram) {
				d.Caveats = append(d.Caveats, fmt.Sprintf("%s: %v", s.name, err))
			}
			continue
		}
		// Each program is asked about its own trace's event, since an imported one may have fewer names.
		own := m.WantEvent
		if s == c.got {
			own = m.GotEvent
		}
		n, ok := p.nodeOf(cmp.Or(own, e))
		if !ok {
			continue
		}
		r, _ := p.rule(n)
		statement := &Statement{p.File.Name, r.pos.Line, r.text}
		if m.Equation == nil {
			m.Equation, m.Operands = statement, c.pairs(p.operands(n, &r), m)
		} else if !slices.Equal(strings.Fields(r.text), strings.Fields(m.Equation.Text)) {
			m.WantEquation = statement
		}
	}
}

// pairs looks up the operands of m in both traces.
func (c *comparison) pairs(operands []node, m *Mismatch) []Pair {
	// The comparison has met any fault already.
	s := searchFor(operands)
	wantTick := cmp.Or(m.WantEvent, m.GotEvent).Tick
	want, _ := s.fetchNear(c.want.r, trace.TickRange{First: wantTick, Last: wantTick})
	got, _ := s.fetchNear(c.got.r, trace.TickRange{First: m.Tick, Last: m.Tick})
	var pairs []Pair
	for _, n := range operands {
		p := Pair{Name: n.String(), Want: valueIn(want[n]), Got: valueIn(got[n]), Input: n.isInput()}
		if p.Want != nil && p.Got != nil {
			typ := trace.Float64
			if n.rec != nil {
				typ = n.rec.Type
			}
			p.Agreed = c.opts.Tolerance.Allows(*p.Want, *p.Got, typ)
		}
		pairs = append(pairs, p)
	}
	return pairs
}

func valueIn(e *trace.Event) *trace.Value {
	if e == nil || !e.Kind.HasValue() {
		return nil
	}
	return &e.Value
}
