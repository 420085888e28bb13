package debug

import (
	"errors"
	"slices"

	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/trace"
)

// A Check is an equation worked out from the operands that the trace itself has.
// It tells a unit that computes wrongly from one that was given a wrong input.
type Check struct {
	// Value is what the equation gives, and Agreed whether that is the value in the
	// trace. It is unknown if an operand is, and nil if there is a Reason.
	Value  *trace.Value `json:"value,omitempty"`
	Agreed bool         `json:"agreed"`
	// Reason says why the equation could not be worked out.
	Reason string `json:"reason,omitempty"`
	// Inferred are the operands that the trace lacks, and whose values were taken from elsewhere.
	Inferred []Inference `json:"inferred,omitempty"`
}

// An Inference gives the value of an operand that a waveform has no signal for.
type Inference struct {
	Name  string      `json:"name"`
	Value trace.Value `json:"value"`
	// From names a plain copy of it that the trace has, and is empty for a constant of the program.
	From string `json:"from,omitempty"`
}

// findStandIns adds to a search the plain copies of each operand. A waveform seldom
// has what is injected at the array's edge, but has the register that takes it in.
func (w *walk) findStandIns(s search) {
	const most = 4 // for one operand
	w.standIns = map[node][]node{}
	readers := w.readers()
	for operand := range w.chains {
		looked := 0
		for m, r := range w.users(readers, operand) {
			if r.copies {
				w.standIns[operand] = append(w.standIns[operand], m)
				s.add(m)
			}
			looked++
			if len(w.standIns[operand]) == most || looked == 16*most {
				break
			}
		}
	}
}

// operandValue returns the value of an operand of n, and notes it in c if it had to be inferred.
func (w *walk) operandValue(n, operand node, c *Check) (trace.Value, bool) {
	if e := w.events[operand]; e != nil {
		return e.Value, true
	}
	infer := func(v trace.Value, from string) (trace.Value, bool) {
		if inference := (Inference{operand.String(), v, from}); !slices.Contains(c.Inferred, inference) {
			c.Inferred = append(c.Inferred, inference)
		}
		return v, true
	}
	if r, ok := w.rule(operand); ok && r.injects && len(r.expr.Tensors) == 0 {
		if v, err := workOut(operand, &r, nil); err == nil {
			return infer(v, "")
		}
	}
	for _, m := range w.standIns[operand] {
		if e := w.events[m]; e != nil && m != n { // a copy cannot vouch for itself
			return infer(e.Value, m.String())
		}
	}
	return trace.Value{}, false
}

func (w *walk) check(n node, r *rule) *Check {
	if r.expr == nil {
		return nil
	}
	c := new(Check)
	var operands []trace.Value
	var absent []string
	for _, m := range w.reads(n, r) {
		v, ok := w.operandValue(n, m, c)
		if !ok && !slices.Contains(absent, m.String()) {
			absent = append(absent, m.String())
		}
		operands = append(operands, v)
	}
	if slices.ContainsFunc(operands, trace.Value.IsUnknown) {
		c.Value = new(trace.Unknown())
		c.Agreed = w.events[n].Value.IsUnknown()
		return c
	}
	if absent != nil {
		c.Reason = "the trace lacks " + words.Some(absent, 4)
		return c
	}
	v, err := workOut(n, r, operands)
	if err != nil {
		c.Reason = err.Error()
		return c
	}
	c.Value = &v
	c.Agreed = same(v, w.events[n].Value)
	return c
}

// workOut computes n from a value for each of its reads.
func workOut(n node, r *rule, operands []trace.Value) (trace.Value, error) {
	if slices.ContainsFunc(r.expr.Nodes, func(op ir.Node) bool { return op.Op == ir.OpCall }) {
		return trace.Value{}, errors.New("it calls a function written in Go")
	}
	var types []trace.Type
	for _, read := range r.expr.Reads {
		types = append(types, read.Rec.Type)
	}
	for _, read := range r.expr.Tensors {
		types = append(types, read.Tensor.Type)
	}
	operandWords := make([]uint64, len(operands))
	for i, v := range operands {
		operandWords[i] = types[i].Convert(v).Bits()
	}
	result := n.typ()
	word, err := eval.Once(r.expr, result, types[len(r.expr.Reads):], operandWords, &r.point)
	return result.Value(word), err
}
