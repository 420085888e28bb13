// Package eval computes value expressions a row at a time.
//
// Every value is one 64-bit word, as package number defines it. The type says how
// results are rounded. [Operators] is the one table of what each operator does.
package eval

import (
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/internal/number"
	"github.com/systole/systole/trace"
)

// A Kernel is a compiled expression. It never changes; a [Machine] runs it. The
// kernel of a watched expression must not run on two goroutines at once.
//
// Its registers are its inputs (the reads, the tensor reads, then the indices),
// the result, and then constants and temporaries.
type Kernel struct {
	Indices poly.Affines // the forms whose values it needs

	inputs    int
	registers int
	constants map[uint64]int // registers by the word they hold
	steps     []step
	guarded   bool // a step can fail, or the expression is watched
	watch     *watch
}

type step struct {
	op           op // nil for a call
	dst, a, b, c int
	call         *call

	code      ir.Op          // of a step that does not use all its operands
	format    *number.Format // of its operands
	needs     *requirement
	overflows overflowTest // only in a watched expression
}

// A call is a step with a function from Go.
type call struct {
	f    *ir.Func
	args []int
}

// A watch is where a watched expression's values go, and the registers they come from.
type watch struct {
	report   func(*ir.Batch)
	coords   []int
	computed int
}

type compiler struct {
	*Kernel
	expr    *ir.Expr
	types   []trace.Type // of each node
	tensors []trace.Type
	uses    []int  // of each node, still to come
	home    []int  // the register of each node
	loose   []bool // for an integer: its high bits are not yet wrapped
	fused   []bool // for a product: the sum that uses it computes it
	temps   map[int]bool
	unused  []int
}

var (
	float64Format = number.Of(trace.Float64)
	int64Format   = number.Of(trace.Int64)
)

// Compile prepares e to give results of a type. The tensors that e reads hold
// words of the given types.
func Compile(e *ir.Expr, result trace.Type, tensors []trace.Type) *Kernel {
	n := len(e.Nodes)
	c := &compiler{
		Kernel: &Kernel{inputs: len(e.Reads) + len(e.Tensors), constants: map[uint64]int{}},
		expr:   e, types: e.Types(), tensors: tensors,
		uses: make([]int, n), home: make([]int, n), loose: make([]bool, n), fused: make([]bool, n), temps: map[int]bool{},
	}
	c.countUses()
	root := n - 1
	if last := &e.Nodes[root]; last.Op == ir.OpWatch {
		c.watch = &watch{report: last.Watch}
		for _, arg := range last.Args[1:] {
			c.watch.coords = append(c.watch.coords, c.home[arg])
		}
		c.guarded = true
		root = last.Args[0]
	} else {
		c.fuseProducts()
	}
	for i := range root + 1 {
		if c.uses[i] > 0 && !c.fused[i] {
			c.node(i)
		}
	}
	c.finish(root, number.Of(result))
	return c.Kernel
}

// countUses also gives each index that is used its input.
func (c *compiler) countUses() {
	c.uses[len(c.uses)-1] = 1
	for i := len(c.uses) - 1; i >= 0; i-- {
		node := &c.expr.Nodes[i]
		if c.uses[i] == 0 {
			continue
		}
		for _, arg := range node.Args {
			c.uses[arg]++
		}
		if node.Op == ir.OpIndex {
			c.home[i] = c.inputs
			c.Indices = append(c.Indices, node.Form.Lean())
			c.inputs++
		}
	}
	c.registers = c.inputs + 1
}

// fuseProducts finds the products that only one sum uses, which one step can do with it.
func (c *compiler) fuseProducts() {
	for i, t := range c.types {
		node := &c.expr.Nodes[i]
		if node.Op != ir.OpAdd || c.uses[i] == 0 || t != trace.Float64 && !t.IsInt() {
			continue
		}
		for _, arg := range node.Args {
			if c.expr.Nodes[arg].Op == ir.OpMul && c.uses[arg] == 1 {
				c.fused[arg] = true
				break
			}
		}
	}
}

func (c *compiler) node(i int) {
	node := &c.expr.Nodes[i]
	f := number.Of(c.types[i])
	switch node.Op {
	case ir.OpConst:
		c.home[i] = c.constant(Constant(node.Number, c.types[i]))
	case ir.OpRead:
		c.home[i] = c.convert(node.Ref, number.Of(c.expr.Reads[node.Ref].Rec.Type), f)
	case ir.OpTensor:
		c.home[i] = c.convert(len(c.expr.Reads)+node.Ref, number.Of(c.tensors[node.Ref]), f)
	case ir.OpIndex:
		c.home[i] = c.convert(c.home[i], int64Format, f)
	case ir.OpCast:
		c.home[i] = c.emit(c.conversion(number.Of(node.From), f), c.take(node.Args, true)...)
	case ir.OpWhole:
		c.home[i] = c.whole(node)
	case ir.OpTable:
		c.home[i] = c.lookUp(node, c.types[i])
	case ir.OpCall:
		args := c.take(node.Args, true)
		c.home[i] = c.emit(step{call: &call{node.Func, args}, format: f}, args...)
	default:
		c.operate(i, f)
	}
}

// take returns the registers of some nodes, and frees those that nothing else will use.
func (c *compiler) take(nodes []int, wrapped bool) []int {
	registers := make([]int, len(nodes))
	for j, node := range nodes {
		if wrapped {
			c.tighten(node)
		}
		registers[j] = c.home[node]
		c.uses[node]--
		if c.uses[node] == 0 && c.temps[registers[j]] {
			c.unused = append(c.unused, registers[j])
		}
	}
	return registers
}

// emit adds a step on some registers, and returns the temporary that it writes.
func (c *compiler) emit(s step, operands ...int) int {
	dst := c.temp()
	c.emitTo(dst, s, operands...)
	return dst
}

func (c *compiler) emitTo(dst int, s step, operands ...int) {
	s.dst = dst
	if last := len(operands) - 1; last >= 0 { // unused operands repeat the last
		s.a, s.b, s.c = operands[0], operands[min(1, last)], operands[min(2, last)]
	}
	c.guarded = c.guarded || s.needs != nil
	c.steps = append(c.steps, s)
}

func (c *compiler) operate(i int, f *number.Format) {
	code, args := c.expr.Nodes[i].Op, c.expr.Nodes[i].Args
	if at := slices.IndexFunc(args, func(arg int) bool { return c.fused[arg] }); at >= 0 {
		code = opMulAdd
		args = append(slices.Clone(c.expr.Nodes[args[at]].Args), args[1-at])
	}
	o := Operators[code]
	s := step{op: rowOp(code, f), code: code, format: f}
	if f.IsInt() && o.needs != nil && !c.meets(args[1], o.needs) {
		s.needs = o.needs
	}
	operands := c.take(args, !o.modular || c.watch != nil)
	switch {
	case s.op == nil: // a function of one real number
		dst := c.emit(c.conversion(f, float64Format), operands...)
		c.emitTo(dst, step{op: o.floats}, dst)
		c.emitTo(dst, c.conversion(float64Format, f), dst)
		c.home[i] = dst
	case f.IsInt():
		if c.watch != nil {
			s.overflows = wraps(code, f)
		}
		c.home[i] = c.emit(s, operands...)
		c.loose[i] = f.Bits < 64 && !o.closed
	default:
		c.home[i] = c.emit(s, operands...)
		// The vector forms of min and max leave stray bits in a NaN.
		if f != float64Format && (!o.closed || code == ir.OpMin || code == ir.OpMax) {
			c.emitTo(c.home[i], c.conversion(float64Format, f), c.home[i])
		}
	}
}

// meets reports whether a node is a constant that meets a requirement.
func (c *compiler) meets(i int, r *requirement) bool {
	node := &c.expr.Nodes[i]
	return node.Op == ir.OpConst && !r.broken([]uint64{Constant(node.Number, c.types[i])})
}

func (c *compiler) whole(node *ir.Node) int {
	from := number.Of(node.From)
	operands := c.take(node.Args, true)
	// Integers from outside the program count as float64, but need not lose bits to it.
	if leaf := &c.expr.Nodes[node.Args[0]]; leaf.Op == ir.OpTensor && c.tensors[leaf.Ref] == trace.Int64 {
		return len(c.expr.Reads) + leaf.Ref
	}
	switch {
	case isUint64(from) && node.Strict:
		return c.emit(step{op: move, needs: withinInt64}, operands...)
	case isUint64(from):
		return c.emit(step{op: lesser[uint64]}, operands[0], c.constant(math.MaxInt64))
	case from.IsInt():
		return c.emit(step{op: move}, operands...)
	}
	return c.emit(step{op: converter(from, int64Format), needs: wholeNumber}, operands...)
}

// lookUp works out a place in a table one subscript at a time, and then reads it.
func (c *compiler) lookUp(node *ir.Node, t trace.Type) int {
	entries := make([]uint64, len(node.Table.Entries))
	for i, n := range node.Table.Entries {
		entries[i] = Constant(n, t)
	}
	dst := c.temp()
	place := c.constant(0)
	for axis, register := range c.take(node.Args, true) {
		extent := c.constant(uint64(node.Table.Shape[axis]))
		c.emitTo(dst, step{op: extendPlace, needs: subscript(node.Table, axis)}, place, register, extent)
		place = dst
	}
	c.emitTo(dst, step{op: func(dst, a, _, _ []uint64) {
		for i, place := range a[:len(dst)] {
			dst[i] = entries[min(place, uint64(len(entries)-1))]
		}
	}}, dst)
	return dst
}

// extendPlace gives the place of subscript b within row a of c entries.
func extendPlace(dst, a, b, c []uint64) { mulAdd[uint64](dst, a, c, b) }

// tighten wraps a node's register to its type.
func (c *compiler) tighten(i int) {
	if !c.loose[i] {
		return
	}
	f := number.Of(c.types[i])
	least, _ := f.Range()
	c.emitTo(c.home[i], step{op: rowOp(opWrap, f)}, c.home[i], c.constant(f.Mask()), c.constant(-least))
	c.loose[i] = false
}

func (c *compiler) conversion(from, to *number.Format) step {
	s := step{op: converter(from, to)}
	if c.watch != nil {
		s.overflows = conversionOverflows(from, to)
	}
	return s
}

// convert returns a register that has another's values in a new format. It may be the same.
func (c *compiler) convert(register int, from, to *number.Format) int {
	if to.Keeps(from) {
		return register
	}
	return c.emit(c.conversion(from, to), register)
}

// finish has the last step write the result. No earlier one may, since the
// result can be in the place of an input.
func (c *compiler) finish(root int, result *number.Format) {
	c.tighten(root)
	if c.watch != nil {
		c.watch.computed = c.home[root]
	}
	from := c.convert(c.home[root], number.Of(c.expr.Type), result)
	if last := len(c.steps) - 1; last >= 0 && c.steps[last].dst == from && !c.guarded {
		c.steps[last].dst = c.inputs
	} else {
		c.emitTo(c.inputs, step{op: move}, from)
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
