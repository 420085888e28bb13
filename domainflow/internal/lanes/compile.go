package lanes

import (
	"slices"

	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/trace"
)

// A Formula is an expression with the places of what it reads.
type Formula struct {
	Expr   *ir.Expr
	Inputs []*Operand // its reads, and then its tensor reads
	// Index returns a ramp with the value of a form at each lane's point.
	Index func(poly.Affine) *Operand
	// Fail is called with the first lane of a part that has no value. No pass runs after that.
	Fail func(row, lane int64, cause string)
}

// Assign appends passes that set dst, which may be one of the inputs, to a formula.
func (p *Program) Assign(dst *Operand, f Formula) {
	c := &compiler{Program: p, Formula: f, typ: f.Expr.Type, kind: workingKind(f.Expr.Type)}
	root := len(f.Expr.Nodes) - 1
	switch node := &f.Expr.Nodes[root]; {
	case node.Op == ir.OpConst:
		p.Move(dst, p.constant(eval.Convert(eval.Constant(node.Number, c.typ), c.typ, dst.Type), dst.Type, dst.Kind))
	case c.input(root) != nil && (c.input(root).Type == c.typ || dst.Type == c.typ):
		p.Move(dst, c.input(root))
	case c.survey():
		c.assign(dst, root)
	default:
		p.evaluate(dst, f)
	}
}

// workingKind returns the lanes that an expression of a type is computed in.
func workingKind(t trace.Type) Kind {
	for _, k := range []Kind{Int32, Int64} {
		if keeps(kindTypes[k], t) {
			return k
		}
	}
	return KindOf(t)
}

// A compiler turns an expression into passes.
type compiler struct {
	*Program
	Formula
	typ  trace.Type
	kind Kind
	set  *opSet

	uses  []int // of each node, still to come
	homes []*Operand
	owned []bool // the node's home is a temporary
	wraps bool   // some operator needs its narrow operands wrapped
}

// isModular reports whether the low bits of a result need only those of its operands.
func isModular(op ir.Op) bool { return op == ir.OpAdd || op == ir.OpSub || op == ir.OpMul }

func isArithmetic(op ir.Op) bool { return isModular(op) || op == ir.OpDiv }

// survey counts the uses of each node, and reports whether there is a pass for each.
func (c *compiler) survey() bool {
	n := len(c.Expr.Nodes)
	c.set, c.uses, c.homes, c.owned = opSets[c.kind], make([]int, n), make([]*Operand, n), make([]bool, n)
	if c.set == nil || !c.typ.IsInt() && kindTypes[c.kind] != c.typ {
		return false
	}
	c.uses[n-1] = 1
	for i, node := range slices.Backward(c.Expr.Nodes) {
		if c.uses[i] == 0 || node.Op == ir.OpConst || node.Op == ir.OpIndex || c.input(i) != nil {
			continue
		}
		if c.set.ops[node.Op] == nil {
			return false
		}
		c.wraps = c.wraps || !isModular(node.Op)
		for _, arg := range node.Args {
			c.uses[arg]++
		}
	}
	return true
}

// input returns what node i reads, or nil if it is not a read.
func (c *compiler) input(i int) *Operand {
	switch node := &c.Expr.Nodes[i]; node.Op {
	case ir.OpRead:
		return c.Inputs[node.Ref]
	case ir.OpTensor:
		return c.Inputs[len(c.Expr.Reads)+node.Ref]
	}
	return nil
}

// assign lets only the last pass write dst, which an earlier one may still read.
func (c *compiler) assign(dst *Operand, root int) {
	if len(c.Expr.Nodes[root].Args) > 0 && dst.Type == kindTypes[c.kind] && dst.Type == c.typ && dst.Kind == c.kind && dst.Step == 1 {
		c.operate(root, dst)
		return
	}
	c.wraps = c.wraps || !dst.Type.IsInt() || dst.Type.Bits() > c.typ.Bits()
	c.Move(dst, c.value(root))
	c.done(root)
}

// value returns where the value of node i is, once the passes so far have run.
func (c *compiler) value(i int) *Operand {
	if c.homes[i] != nil {
		return c.homes[i]
	}
	node, input := &c.Expr.Nodes[i], c.input(i)
	switch {
	case node.Op == ir.OpConst:
		c.homes[i] = c.constant(eval.Constant(node.Number, c.typ), c.typ, c.kind)
	case input != nil && input.Step == 1 && input.Kind == c.kind && c.holds(input.Type):
		c.homes[i] = input
	case input != nil:
		c.homes[i], c.owned[i] = c.load(input), true
	case node.Op == ir.OpIndex:
		c.homes[i], c.owned[i] = c.load(c.Index(node.Form.Lean())), true
	default:
		c.homes[i], c.owned[i] = c.operate(i, nil), true
	}
	return c.homes[i]
}

// holds reports whether the expression's type has every value of another.
func (c *compiler) holds(t trace.Type) bool {
	return keeps(c.typ, t)
}

// load returns a temporary with an input converted to the expression's type.
func (c *compiler) load(input *Operand) *Operand {
	home := c.Temp(kindTypes[c.kind], c.kind)
	if home.Type == c.typ || c.holds(input.Type) {
		c.Move(home, input)
	} else {
		c.narrow(home, input)
	}
	return home
}

// narrow sets dst to src by way of the expression's type.
func (c *compiler) narrow(dst, src *Operand) {
	between := c.Temp(c.typ, KindOf(c.typ))
	c.Move(between, src)
	c.Move(dst, between)
	c.release(between)
}

// done notes one use of a node.
func (c *compiler) done(i int) {
	c.uses[i]--
	if c.uses[i] == 0 && c.owned[i] {
		c.release(c.homes[i])
	}
}

// operate appends the pass for node i, which sets dst, or else a temporary.
func (c *compiler) operate(i int, dst *Operand) *Operand {
	node := &c.Expr.Nodes[i]
	run, args := c.set.ops[node.Op], node.Args
	var operands []*Operand
	if at := slices.IndexFunc(args, c.isLoneProduct); node.Op == ir.OpAdd && at >= 0 {
		run, args = c.set.mulAdd, append(slices.Clone(c.Expr.Nodes[args[at]].Args), args[1-at])
		if narrow := c.narrowProduct(args[0], args[1]); narrow != nil {
			run, operands = narrow, []*Operand{c.input(args[0]), c.input(args[1])}
		}
	}
	for _, arg := range args[len(operands):] {
		operands = append(operands, c.value(arg))
	}
	for _, arg := range args {
		c.done(arg)
	}
	if dst == nil {
		dst = c.Temp(kindTypes[c.kind], c.kind)
	}
	c.add(run, dst, operands...)
	c.last().checksFinite = c.set.checksFinite && isArithmetic(node.Op)
	if c.wraps && isModular(node.Op) && dst.Type != c.typ {
		c.narrow(dst, dst)
	}
	return dst
}

// isLoneProduct reports whether node i is a product with one use, so that a sum can take it in.
func (c *compiler) isLoneProduct(i int) bool {
	return c.Expr.Nodes[i].Op == ir.OpMul && c.uses[i] == 1 && c.homes[i] == nil
}

// narrowProduct returns a multiply-add that widens two inputs as it loads them, if there is one.
func (c *compiler) narrowProduct(i, j int) kernel {
	a, b := c.input(i), c.input(j)
	if c.kind != Int32 || a == nil || b == nil || a.Step != 1 || b.Step != 1 || !c.holds(a.Type) || !c.holds(b.Type) {
		return nil
	}
	return vectorProducts[[2]Kind{a.Kind, b.Kind}]
}
