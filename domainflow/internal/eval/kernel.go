// Package eval computes value expressions a row at a time.
//
// Every value is one 64-bit word: a float of any type as the float64 that equals
// it, an integer of any type as the int64. The type says how results are rounded.
package eval

import (
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/trace"
)

// A Kernel is a compiled expression. It never changes; a [Machine] runs it.
//
// Its registers are its inputs (the reads, the tensor reads, then the indices),
// the result, and then constants and temporaries.
type Kernel struct {
	Indices poly.Affines // the forms whose values it needs

	inputs    int
	registers int
	constants map[uint64]int // registers by the word they hold
	steps     []step
	divides   bool // by integers, which can fail
}

type step struct {
	op           op
	dst, a, b, c int
	code         ir.Op
	call         *call
}

// A call is a step with a function from Go.
type call struct {
	f    *ir.Func
	args []int
	typ  trace.Type
}

type compiler struct {
	*Kernel
	expr   *ir.Expr
	set    opSet
	wrap   op
	uses   []int  // of each node, still to come
	home   []int  // the register of each node
	loose  []bool // for an integer: its high bits are not yet wrapped
	temps  map[int]bool
	unused []int
}

// Compile prepares e to give results of a type. The tensors that e reads hold
// words of the given types.
func Compile(e *ir.Expr, result trace.Type, tensors []trace.Type) *Kernel {
	n := len(e.Nodes)
	c := &compiler{
		Kernel: &Kernel{inputs: len(e.Reads) + len(e.Tensors), constants: map[uint64]int{}},
		expr:   e, set: portable(e.Type), wrap: wrap,
		uses: make([]int, n), home: make([]int, n), loose: make([]bool, n), temps: map[int]bool{},
	}
	if haveVectors {
		c.wrap = vectorize(&c.set, e.Type)
	}
	c.uses[n-1] = 1
	for i, node := range slices.Backward(e.Nodes) {
		if c.uses[i] == 0 {
			continue
		}
		for _, arg := range node.Args {
			c.uses[arg]++
		}
		if node.Op == ir.OpIndex {
			c.home[i], c.Indices = c.inputs, append(c.Indices, node.Form.Lean())
			c.inputs++
		}
	}
	c.registers = c.inputs + 1
	fused := c.fusedProducts()
	for i := range e.Nodes {
		if c.uses[i] > 0 && !fused[i] {
			c.node(i, fused, tensors)
		}
	}
	c.finish(n-1, result)
	return c.Kernel
}

// fusedProducts finds the products that only one sum uses, which one step can do with it.
func (c *compiler) fusedProducts() []bool {
	fused := make([]bool, len(c.expr.Nodes))
	if t := c.expr.Type; t != trace.Float64 && !t.IsInt() {
		return fused
	}
	for i, node := range c.expr.Nodes {
		if node.Op != ir.OpAdd || c.uses[i] == 0 {
			continue
		}
		for _, arg := range node.Args {
			if c.expr.Nodes[arg].Op == ir.OpMul && c.uses[arg] == 1 {
				fused[arg] = true
				break
			}
		}
	}
	return fused
}

func (c *compiler) node(i int, fused []bool, tensors []trace.Type) {
	node, t := &c.expr.Nodes[i], c.expr.Type
	switch node.Op {
	case ir.OpConst:
		c.home[i] = c.constant(Constant(node.Number, t))
	case ir.OpRead:
		c.home[i] = c.convert(node.Ref, c.expr.Reads[node.Ref].Rec.Type, t)
	case ir.OpTensor:
		c.home[i] = c.convert(len(c.expr.Reads)+node.Ref, tensors[node.Ref], t)
	case ir.OpIndex:
		c.home[i] = c.convert(c.home[i], trace.Int64, t)
	default:
		c.operate(i, fused)
	}
}

func (c *compiler) operate(i int, fused []bool) {
	node, t := &c.expr.Nodes[i], c.expr.Type
	s, args := step{op: c.set.ops[node.Op], code: node.Op}, node.Args
	if at := slices.IndexFunc(args, func(arg int) bool { return fused[arg] }); at >= 0 {
		s.op, args = c.set.mulAdd, append(slices.Clone(c.expr.Nodes[args[at]].Args), args[1-at])
	}
	// Sums and products give the same low bits whether or not their operands were wrapped.
	modular := slices.Contains([]ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpNeg}, node.Op)
	registers := make([]int, len(args))
	for j, arg := range args {
		if !modular {
			c.tighten(arg)
		}
		registers[j] = c.home[arg]
	}
	if node.Op == ir.OpCall {
		s.call = &call{node.Func, registers, t}
	}
	c.divides = c.divides || node.Op == ir.OpDiv && t.IsInt()
	for _, arg := range args {
		c.uses[arg]--
		if c.uses[arg] == 0 && c.temps[c.home[arg]] {
			c.unused = append(c.unused, c.home[arg])
		}
	}
	s.dst = c.temp()
	if last := len(registers) - 1; last >= 0 { // unused operands repeat the last
		s.a, s.b, s.c = registers[0], registers[min(1, last)], registers[min(2, last)]
	}
	c.home[i], c.steps = s.dst, append(c.steps, s)
	if t.IsInt() {
		c.loose[i] = t != trace.Int64 && (modular || node.Op == ir.OpDiv || node.Op == ir.OpAbs)
	} else if t != trace.Float64 {
		c.unary(converter(trace.Float64, t), s.dst, s.dst)
	}
}

func (c *compiler) unary(o op, dst, a int) {
	c.steps = append(c.steps, step{op: o, dst: dst, a: a, b: a, c: a})
}

// tighten wraps a node's register to its type.
func (c *compiler) tighten(i int) {
	if c.loose[i] {
		sign := uint64(1) << (c.expr.Type.Bits() - 1)
		c.steps = append(c.steps, step{op: c.wrap, dst: c.home[i], a: c.home[i], b: c.constant(2*sign - 1), c: c.constant(sign)})
		c.loose[i] = false
	}
}

func (c *compiler) convert(register int, from, to trace.Type) int {
	if exact(from, to) {
		return register
	}
	dst := c.temp()
	c.unary(converter(from, to), dst, register)
	return dst
}

// finish has the last step write the result. No earlier one may, since the
// result can be in the place of an input.
func (c *compiler) finish(root int, result trace.Type) {
	c.tighten(root)
	from := c.convert(c.home[root], c.expr.Type, result)
	if last := len(c.steps) - 1; last >= 0 && c.steps[last].dst == from && !c.divides {
		c.steps[last].dst = c.inputs
	} else {
		c.unary(move, c.inputs, from)
	}
}

func (c *compiler) constant(word uint64) int {
	register, ok := c.constants[word]
	if !ok {
		register = c.registers
		c.constants[word] = register
		c.registers++
	}
	return register
}

func (c *compiler) temp() int {
	if last := len(c.unused) - 1; last >= 0 {
		register := c.unused[last]
		c.unused = c.unused[:last]
		return register
	}
	c.temps[c.registers] = true
	c.registers++
	return c.registers - 1
}
