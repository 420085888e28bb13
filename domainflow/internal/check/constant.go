package check

import (
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/source"
	"github.com/systole/systole/domainflow/internal/syntax"
	"github.com/systole/systole/trace"
)

// A once is the state of something that is evaluated when first needed.
type once struct{ started, finished, ok bool }

// evaluate runs step unless it has been run, and abandons the caller if it failed.
// The thing evaluated is named by use, and declared at pos.
func (c *checker) evaluate(o *once, kind string, use *syntax.Name, pos source.Pos, step func()) {
	if o.started && !o.finished {
		c.failf(use.Pos, "%s %s depends on itself", kind, use.Text)
	}
	if !o.started {
		o.started = true
		o.ok = c.attempt(pos, step)
		o.finished = true
	}
	if !o.ok {
		panic(abandon{})
	}
}

func (c *checker) constants(list []syntax.Expr) []ir.Number {
	numbers := make([]ir.Number, len(list))
	for i, e := range list {
		numbers[i] = c.constant(e, nil)
	}
	return numbers
}

// A folded is the value of a constant node, or the fault that it has in place of one.
type folded struct {
	ir.Number
	err error
	pos source.Pos
}

// constant evaluates an expression in which the given indices must not occur.
func (c *checker) constant(e syntax.Expr, indices []string) ir.Number {
	if n, ok := e.(*syntax.Number); ok {
		return literal(n)
	}
	expr := c.compile(e, scope{what: "a constant", indices: indices, constant: true})
	c.newTyper(&expr, nil).apply(trace.Float64)
	values := make([]folded, len(expr.Nodes))
	for i, t := range expr.Types() {
		values[i] = foldNode(&expr.Nodes[i], t, values, expr.places[i])
	}
	result := values[len(values)-1]
	if result.err != nil {
		c.failf(result.pos, "%v", result.err)
	}
	return result.Number
}

// foldNode computes a node from earlier ones. A fault in an operand that is not chosen does not count.
func foldNode(node *ir.Node, t trace.Type, earlier []folded, pos source.Pos) folded {
	var args []ir.Number
	for _, at := range node.Args {
		arg := earlier[at]
		switch yes := arg.Float != 0; {
		case arg.err != nil:
			return arg
		case node.Op == ir.OpSelect && yes:
			return earlier[node.Args[1]]
		case node.Op == ir.OpSelect:
			return earlier[node.Args[2]]
		case node.Op == ir.OpAnd && !yes:
			return folded{Number: float(0)}
		case node.Op == ir.OpOr && yes:
			return folded{Number: float(1)}
		}
		args = append(args, arg.Number)
	}
	n, err := fold(node, t, args)
	return folded{n, err, pos}
}

// fold computes one node as a run would, except that in float64 integers stay exact.
func fold(node *ir.Node, t trace.Type, args []ir.Number) (ir.Number, error) {
	switch {
	case node.Op == ir.OpConst && t == trace.Float64:
		return node.Number, nil
	case node.Op == ir.OpCast && t == trace.Float64:
		return args[0], nil
	case node.Op == ir.OpWhole && args[0].IsInt && !args[0].Large:
		return args[0], nil
	}
	v, err := eval.Fold(node, t, args)
	result := ir.NumberOf(v)
	o := eval.Operators[node.Op]
	if err != nil || t != trace.Float64 || o == nil || !o.Exact || slices.ContainsFunc(args, func(n ir.Number) bool { return !n.IsInt }) {
		return result, err
	}
	large := slices.ContainsFunc(args, func(n ir.Number) bool { return n.Large })
	negative := slices.ContainsFunc(args, func(n ir.Number) bool { return n.Float < 0 })
	if large && negative {
		return result, nil
	}
	for _, whole := range []trace.Type{trace.Int64, trace.Uint64} {
		if whole == trace.Int64 && large || whole == trace.Uint64 && negative {
			continue
		}
		// A result that has wrapped is 2⁶⁴ away from the float.
		if exact, _ := eval.Fold(node, whole, args); math.Abs(exact.Float()-result.Float) < 1<<62 {
			n := ir.NumberOf(exact)
			n.IsInt = large || !n.Large
			return n, nil
		}
	}
	return result, nil
}
