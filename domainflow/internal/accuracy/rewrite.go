// Package accuracy rewrites a checked program, which no one else may hold, so that
// running it shows what its number types do: in float64, in wider types, or watched.
package accuracy

import (
	"fmt"
	"slices"

	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/trace"
)

// Definitions returns the equations and injections of a domain.
func Definitions(d *ir.Domain) []*ir.Definition { return slices.Concat(d.Equations, d.Injections) }

// ToFloat64 makes p compute in float64: casts vanish, and shifts scale. It fails
// if p has an operator that means nothing on real numbers.
func ToFloat64(p *ir.Program) error {
	var err error
	for _, d := range p.Domains {
		for _, r := range d.Recurrences {
			r.Type = trace.Float64
		}
		for _, def := range Definitions(d) {
			def.Expr, err = realForm(def.Expr, def.Pos.Line)
			if err != nil {
				return err
			}
		}
		for _, out := range d.Outputs {
			out.Tensor.Type = trace.Float64
			out.Expr, err = realForm(out.Expr, out.Pos.Line)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func realForm(e *ir.Expr, line int) (*ir.Expr, error) {
	result := &ir.Expr{Type: trace.Float64, Reads: e.Reads, Tensors: e.Tensors}
	add := func(n ir.Node) int {
		result.Nodes = append(result.Nodes, n)
		return len(result.Nodes) - 1
	}
	moved := make([]int, len(e.Nodes))
	for i, n := range e.Nodes {
		if o := eval.Operators[n.Op]; o != nil && !o.HasRealForm() {
			return nil, fmt.Errorf("the bit operator %s on line %d means nothing in float64", o.Name, line)
		}
		if n.Op == ir.OpWhole {
			n.Op = ir.OpCast
		}
		n.From = trace.Float64
		n.Args = slices.Clone(n.Args)
		for j, arg := range n.Args {
			n.Args[j] = moved[arg]
			if n.Op.Counts(j) {
				floor := add(ir.Node{Op: ir.OpFloor, Args: []int{moved[arg]}})
				n.Args[j] = add(ir.Node{Op: ir.OpWhole, Args: []int{floor}, From: trace.Float64})
			}
		}
		moved[i] = add(n)
	}
	return result, nil
}

// Widen makes the definitions of a recurrence compute in 64 bits. If stored is
// set, the recurrence also keeps what they give.
func Widen(d *ir.Domain, rec *ir.Recurrence, stored bool) {
	if stored {
		rec.Type = widened(rec.Type)
	}
	for _, def := range Definitions(d) {
		if def.Rec != rec {
			continue
		}
		e := *def.Expr
		e.Type = widened(e.Type)
		e.Nodes = slices.Clone(e.Nodes)
		for i := range e.Nodes {
			e.Nodes[i].From = widened(e.Nodes[i].From)
		}
		def.Expr = &e
	}
}

func widened(t trace.Type) trace.Type {
	switch {
	case t == trace.Uint64:
		return t
	case t.IsInt():
		return trace.Int64
	}
	return trace.Float64
}
