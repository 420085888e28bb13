package check

import (
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
)

// passesInfinity holds the operators whose result is infinite because an operand is.
var passesInfinity = []ir.Op{
	ir.OpNeg, ir.OpAbs, ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpFMA, ir.OpMin, ir.OpMax, ir.OpCast,
	ir.OpFloor, ir.OpCeil, ir.OpTrunc, ir.OpRound, ir.OpRint,
}

// markInfinities finds the recurrences and tensors that an infinity in the text can reach.
func markInfinities(p *ir.Program) {
	for _, t := range p.Tensors {
		if data := t.Data; data != nil {
			t.MayBeInfinite = slices.ContainsFunc(data.Values, isInfinite) || data.Formula != nil && mayBeInfinite(data.Formula)
		}
	}
	for _, d := range p.Domains {
		readers := map[*ir.Recurrence][]*ir.Definition{}
		for _, eq := range d.Equations {
			for _, r := range eq.Expr.Reads {
				if list := readers[r.Rec]; len(list) == 0 || list[len(list)-1] != eq {
					readers[r.Rec] = append(list, eq)
				}
			}
		}
		for pending := slices.Concat(d.Equations, d.Injections); len(pending) > 0; pending = pending[1:] {
			if def := pending[0]; !def.Rec.MayBeInfinite && !def.Rec.Type.IsInt() && mayBeInfinite(def.Expr) {
				def.Rec.MayBeInfinite = true
				pending = append(pending, readers[def.Rec]...)
			}
		}
		for _, out := range d.Outputs {
			out.Tensor.MayBeInfinite = out.Tensor.MayBeInfinite || mayBeInfinite(out.Expr)
		}
	}
}

func isInfinite(n ir.Number) bool { return math.IsInf(n.Float, 0) }

func mayBeInfinite(e *ir.Expr) bool {
	infinite := make([]bool, len(e.Nodes))
	for i := range e.Nodes {
		switch n := &e.Nodes[i]; n.Op {
		case ir.OpConst:
			infinite[i] = isInfinite(n.Number)
		case ir.OpTable:
			infinite[i] = slices.ContainsFunc(n.Table.Entries, isInfinite)
		case ir.OpRead:
			infinite[i] = e.Reads[n.Ref].Rec.MayBeInfinite
		case ir.OpTensor:
			infinite[i] = e.Tensors[n.Ref].Tensor.MayBeInfinite
		case ir.OpSelect:
			infinite[i] = infinite[n.Args[1]] || infinite[n.Args[2]]
		case ir.OpDiv:
			x, y := &e.Nodes[n.Args[0]], &e.Nodes[n.Args[1]]
			infinite[i] = infinite[n.Args[0]] || x.Op == ir.OpConst && y.Op == ir.OpConst && y.Number.Float == 0
		default:
			infinite[i] = slices.Contains(passesInfinity, n.Op) && slices.ContainsFunc(n.Args, func(arg int) bool { return infinite[arg] })
		}
	}
	return infinite[len(infinite)-1]
}
