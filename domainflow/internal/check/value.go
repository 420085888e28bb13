package check

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/source"
	"github.com/systole/systole/domainflow/internal/syntax"
	"github.com/systole/systole/trace"
)

// A scope says what an expression may name.
type scope struct {
	what     string // "an equation", for messages
	indices  []string
	constant bool // the indices are in sight but may not be used

	domain               *domain // whose recurrences are in sight, or nil
	recurrences, tensors bool    // which may be read

	formals []string // a function's arguments
	args    []int    // and their nodes
}

// An expr is an expression and the places in the text that its parts came from.
// Until it is given a type, a cast is a node whose From is the type that it names.
type expr struct {
	*ir.Expr
	readPos  []source.Pos // for each of Reads
	accesses []access     // for each of Tensors
	numbers  []placedNumber
	places   []source.Pos // for each of Nodes, where it first stands
}

type access struct {
	tensor *tensor
	pos    source.Pos
}

type placedNumber struct {
	ir.Number
	pos source.Pos
}

// A builder makes one expression, in which equal subexpressions are one node.
type builder struct {
	*checker
	expr
	pos     source.Pos // of the whole
	here    source.Pos // of the part being built
	nodes   map[nodeKey]int
	leaves  map[string]int // the node of each distinct read
	inlined map[string]int
}

type nodeKey struct {
	op     ir.Op
	ref    int
	args   string
	bits   uint64
	exact  int64
	callee *ir.Func
	cast   trace.Type
	table  *ir.Table
	isInt  bool
}

func (c *checker) newBuilder(e syntax.Expr) *builder {
	return &builder{
		checker: c, expr: expr{Expr: &ir.Expr{}}, pos: e.Start(),
		nodes: map[nodeKey]int{}, leaves: map[string]int{}, inlined: map[string]int{},
	}
}

// compile returns e with its names resolved. Its type is left for later.
func (c *checker) compile(e syntax.Expr, s scope) expr {
	b := c.newBuilder(e)
	result := b.value(e, &s)
	b.prune(result)
	return b.expr
}

// prune drops the nodes that the result does not depend on: arguments that a function ignores.
func (e *expr) prune(result int) {
	nodes, places := e.Nodes[:result+1], e.places
	e.Nodes, e.places = nil, nil
	moved := make([]int, len(nodes))
	for i, live := range needed(nodes, func(n ir.Node) []int { return n.Args }) {
		if !live {
			continue
		}
		for j, arg := range nodes[i].Args {
			nodes[i].Args[j] = moved[arg]
		}
		moved[i] = len(e.Nodes)
		e.Nodes = append(e.Nodes, nodes[i])
		e.places = append(e.places, places[i])
	}
}

// needed marks the nodes that the last one reaches through operands.
func needed(nodes []ir.Node, operands func(ir.Node) []int) []bool {
	live := make([]bool, len(nodes))
	live[len(nodes)-1] = true
	for i, n := range slices.Backward(nodes) {
		for _, arg := range operands(n) {
			live[arg] = live[arg] || live[i]
		}
	}
	return live
}

func (b *builder) add(n ir.Node) int {
	key := nodeKey{n.Op, n.Ref, fmt.Sprint(n.Args), math.Float64bits(n.Number.Float), n.Number.Int, n.Func, n.From, n.Table, n.Number.IsInt}
	at, ok := b.nodes[key]
	if !ok {
		at = len(b.Nodes)
		if at == maxNodes {
			b.failf(b.pos, "the expression has more than %d operations with its functions written out", maxNodes)
		}
		if n.Op == ir.OpIndex {
			n.Form = poly.Axis(n.Ref)
			n.Ref = 0
		}
		b.nodes[key] = at
		b.Nodes = append(b.Nodes, n)
		b.places = append(b.places, b.here)
	}
	return at
}

func (b *builder) op(op ir.Op, args ...int) int { return b.add(ir.Node{Op: op, Args: args}) }

func (b *builder) number(n ir.Number, pos source.Pos) int {
	b.numbers = append(b.numbers, placedNumber{n, pos})
	return b.add(ir.Node{Op: ir.OpConst, Number: n})
}

// A spelling is an operator's symbol or a function's name, and its number of operands.
type spelling struct {
	name  string
	arity int
}

var spelled = func() map[spelling]ir.Op {
	ops := map[spelling]ir.Op{}
	for code, o := range eval.Operators {
		ops[spelling{o.Name, o.Arity}] = code
	}
	return ops
}()

// value adds the nodes of e and returns that of its result.
func (b *builder) value(e syntax.Expr, s *scope) int {
	b.descend(e)
	outer := b.here
	b.here = e.Start()
	defer func() {
		b.depth--
		b.here = outer
	}()
	switch e := e.(type) {
	case *syntax.Number:
		return b.number(literal(e), e.Pos)
	case *syntax.Name:
		return b.name(e, s)
	case *syntax.Unary:
		return b.op(spelled[spelling{e.Op, 1}], b.value(e.X, s))
	case *syntax.Binary:
		x, y := b.value(e.X, s), b.value(e.Y, s)
		b.here = e.OpPos
		if e.Op == ">" || e.Op == ">=" {
			return b.op(spelled[spelling{"<" + e.Op[1:], 2}], y, x)
		}
		return b.op(spelled[spelling{e.Op, 2}], x, y)
	case *syntax.Choice:
		return b.op(ir.OpSelect, b.value(e.Cond, s), b.value(e.X, s), b.value(e.Y, s))
	}
	return b.apply(e.(*syntax.Apply), s)
}

func (b *builder) name(n *syntax.Name, s *scope) int {
	if i := slices.Index(s.formals, n.Text); i >= 0 {
		return s.args[i]
	}
	axis := slices.Index(s.indices, n.Text)
	// dfactl has no indices among values, so there a parameter of the same name is meant.
	assigned := b.params[n.Text]
	hidden := b.file.Face && !s.constant && assigned != nil && assigned[0].End.Compare(n.Pos) <= 0
	switch {
	case axis < 0 || hidden:
		return b.number(b.param(n, n.Pos), n.Pos)
	case s.constant:
		b.failf(n.Pos, "this use of index %s is not affine: an index may only be added, subtracted or multiplied by a constant", n.Text)
	}
	return b.add(ir.Node{Op: ir.OpIndex, Ref: axis})
}

// apply resolves a name with subscripts or arguments.
func (b *builder) apply(e *syntax.Apply, s *scope) int {
	var rec *recurrence
	if s.domain != nil {
		rec = s.domain.named[e.Name]
	}
	// The face notation tells a tensor from a variable of its name by the brackets.
	otherSpace := b.file.FaceBuiltin(e.Name)
	if e.Brackets {
		otherSpace = b.file.Face && b.tensorNamed[e.Name] != nil
	}
	switch f := b.funcs[e.Name]; {
	case rec != nil && !otherSpace:
		if !s.recurrences {
			b.failf(e.Pos, "%s cannot read recurrence %s", s.what, e.Name)
		}
		return b.read(rec, e, s)
	case f != nil && f.yields && s.tensors && !e.Brackets && b.couldBeTensor(e, s):
		node := b.tensorRead(e, s)
		b.tensorNamed[e.Name].hidesBuiltin = true
		return node
	case f != nil && (!e.Brackets || f.table != nil):
		return b.call(f, e, s)
	case !s.tensors || b.takesValues(e):
		b.unknown(e, s)
	}
	return b.tensorRead(e, s)
}

// couldBeTensor reports whether e's arguments are good subscripts.
func (b *builder) couldBeTensor(e *syntax.Apply, s *scope) bool {
	if b.takesValues(e) {
		return false
	}
	errs, warnings, open := b.errs, b.warnings, maps.Clone(b.open)
	defer func() { b.errs, b.warnings, b.open = errs, warnings, open }()
	b.errs, b.warnings = source.Log{File: errs.File}, source.Log{File: errs.File}
	return b.attempt(e.Pos, func() { b.affineMap(e.Args, s.indices) })
}

// takesValues reports whether e's arguments read something, as no subscript can.
func (b *builder) takesValues(e *syntax.Apply) bool {
	return !e.Brackets && syntax.Contains(e, func(inner syntax.Expr) bool {
		a, ok := inner.(*syntax.Apply)
		return ok && a != e && b.funcs[a.Name] == nil
	})
}

// absentFuncs are functions of other languages, for which the nearest name here would be bad advice.
var absentFuncs = []string{"tan", "atan", "sinh", "cosh", "log10", "sign", "relu"}

func (b *builder) unknown(e *syntax.Apply, s *scope) {
	known := slices.Collect(maps.Keys(b.funcs))
	kinds := "function"
	if s.recurrences {
		known = append(known, s.domain.names()...)
		kinds = "recurrence or function"
	}
	if !s.tensors && (b.tensorNamed[e.Name] != nil || e.Brackets) {
		b.failf(e.Pos, "%s cannot read tensor %s", s.what, e.Name)
	}
	if s.constant && slices.ContainsFunc(b.domains, func(d *domain) bool { return d.named[e.Name] != nil }) {
		b.failf(e.Pos, "only indices and parameters may stand here, not recurrence %s; to choose by a value, write c ? x : y", e.Name)
	}
	if slices.Contains(absentFuncs, e.Name) {
		b.failf(e.Pos, "%s is not built in; define it with func, or register it from Go", e.Name)
	}
	hint := b.suggest(e.Name, known)
	if hint == "" && !s.tensors && !b.takesValues(e) {
		hint = ", and " + s.what + " cannot read a tensor"
	}
	b.failf(e.Pos, "%s is not a %s%s", e.Name, kinds, hint)
}

func (b *builder) read(rec *recurrence, e *syntax.Apply, s *scope) int {
	b.requireRank(s.domain, e, len(e.Args))
	index := b.affineMap(e.Args, s.indices)
	node, isNew := b.leaf(ir.OpRead, len(b.Reads), e.Name, index)
	if isNew {
		b.Reads = append(b.Reads, ir.Read{Rec: rec.Recurrence, Index: index})
		b.readPos = append(b.readPos, e.Pos)
	}
	return node
}

func (b *builder) tensorRead(e *syntax.Apply, s *scope) int {
	t := b.tensor(e, len(e.Args))
	index := b.affineMap(e.Args, s.indices)
	node, isNew := b.leaf(ir.OpTensor, len(b.Tensors), e.Name, index)
	if isNew {
		b.Tensors = append(b.Tensors, ir.TensorRead{Tensor: t.Tensor, Index: index})
		b.accesses = append(b.accesses, access{t, e.Pos})
	}
	return node
}

// leaf returns the node of a read, which has the place ref if no equal one came before.
func (b *builder) leaf(op ir.Op, ref int, name string, index poly.Map) (node int, isNew bool) {
	key := fmt.Sprint(op, " ", name, index)
	node, seen := b.leaves[key]
	if !seen {
		if ref == maxReads {
			b.failf(b.pos, "the expression reads more than %d different values", maxReads)
		}
		node = b.add(ir.Node{Op: op, Ref: ref})
		b.leaves[key] = node
	}
	return node, !seen
}

// compose returns the expression p ↦ e(m(p)).
func (e expr) compose(m poly.Map) expr {
	e.Expr = &ir.Expr{Nodes: slices.Clone(e.Nodes), Reads: slices.Clone(e.Reads), Tensors: slices.Clone(e.Tensors)}
	for i, n := range e.Nodes {
		e.Nodes[i].Form = n.Form.Compose(m)
	}
	for i, r := range e.Reads {
		e.Reads[i].Index = r.Index.Compose(m)
	}
	for i, r := range e.Tensors {
		e.Tensors[i].Index = r.Index.Compose(m)
	}
	return e
}
