package debug

import (
	"errors"

	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/perfmonitor/baseline"
	"github.com/systole/systole/trace"
)

// DiffOptions configure [Diff]. The zero options compare every value exactly.
type DiffOptions struct {
	// Timing compares ticks and PEs too, arrivals and completions, and the stored
	// tallies. Traces that hold no values are always compared so.
	Timing bool
	// JobsByOrder pairs jobs by the order of their arrival at each resource, and
	// not by id, for a simulator that numbers them afresh in each run.
	JobsByOrder bool
	// Tolerance says when two values agree.
	Tolerance baseline.Margin
	// Filter selects the events to compare.
	Filter trace.Filter
}

// A Difference is the result of comparing two traces.
type Difference struct {
	// Equal says that something was compared, and that nothing differs.
	Equal bool `json:"equal"`
	// First is the difference that no other can have caused. One in values comes
	// before any in timing. It is nil if only the tallies differ.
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
	// OutputsCompared counts the ejections that both traces have.
	OutputsCompared uint64 `json:"outputs_compared"`

	// Origins are the PEs on which the first Traced changed events begin. Finding them takes a program.
	Origins []Origin `json:"origins,omitempty"`
	Traced  uint64   `json:"traced,omitempty"`
	// Miscounts has the first 1000 by name. Their events count as Missing or Extra.
	Miscounts []Miscount `json:"miscounts,omitempty"`
	// Lags account for some of the Retimed events.
	Lags []Lag `json:"lags,omitempty"`

	// Resources counts those whose tallies were compared, and WrongFigures the
	// counts that differ there. Figures has the first 1000.
	Resources    uint64   `json:"resources,omitempty"`
	WrongFigures uint64   `json:"wrong_figures,omitempty"`
	Figures      []Figure `json:"figures,omitempty"`

	// Caveats say what could not be compared. They call the traces want and got.
	Caveats []string `json:"caveats,omitempty"`
}

// A Lag says that all the events of one recurrence and kind are on the same PEs in
// both traces, and the same number of ticks apart.
type Lag struct {
	Domain string     `json:"domain,omitempty"`
	Name   string     `json:"name"` // of the recurrence, or of the tensor that ejections go to
	Kind   trace.Kind `json:"kind"`
	Ticks  int64      `json:"ticks"`  // later in got; negative for earlier
	Events uint64     `json:"events"` // that differ in nothing else
}

// A Pair is one value as each trace has it, nil where it does not.
type Pair struct {
	Name   string       `json:"name"`
	Want   *trace.Value `json:"want"`
	Got    *trace.Value `json:"got"`
	Agreed bool         `json:"agreed"`
	// Input marks an element as memory held it before the run, which no trace has.
	Input bool `json:"input,omitempty"`
	// NotCompared marks a value that an imported trace lacks because its file never held it.
	NotCompared bool `json:"not_compared,omitempty"`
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

	// Signal and Time say where and when a waveform has the event.
	Signal string `json:"signal,omitempty"`
	Time   string `json:"time,omitempty"`
	// Bits is set for a changed value if one of the traces was imported.
	Bits *Bits `json:"bits,omitempty"`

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
// Arrivals and completions pair by resource and job id, or else by their order.
//
// An event that only one trace has is a difference, unless the other was
// filtered, lost events or was cut there, or was imported from a file that never
// held that signal; the caveats then say so.
//
// Traces whose events come in the same order take one pass, and others a few.
// Memory is bounded either way.
func Diff(want, got *trace.Reader, opts DiffOptions) (d *Difference, err error) {
	defer poly.Recover(&err)
	c := newComparison(want, got, opts)
	if err := c.pairAll(); err != nil {
		return nil, err
	}
	c.forgiveReordering()
	d = c.difference()
	if err := c.failure(); err != nil {
		return nil, err
	}
	return d, errors.Join(c.want.err, c.got.err)
}
