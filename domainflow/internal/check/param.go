package check

import (
	"maps"
	"math"
	"math/big"
	"slices"

	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/source"
	"github.com/systole/systole/domainflow/internal/syntax"
	"github.com/systole/systole/trace"
)

// A param is one assignment to a parameter, evaluated when first needed.
type param struct {
	*syntax.Param
	value             ir.Number
	started, finished bool
	ok                bool
}

func (c *checker) declareParams() {
	for _, p := range c.file.Params {
		name := p.Name.Text
		if earlier := c.params[name]; earlier != nil && !c.file.Face {
			c.errs.Addf(p.Name.Pos, "parameter %s is already set on line %d", name, earlier[0].Name.Pos.Line)
			continue
		}
		c.params[name] = append(c.params[name], &param{Param: p})
	}
	for _, p := range c.file.Params {
		c.attempt(p.Name.Pos, func() { c.program.Params[p.Name.Text] = c.param(p.Name, p.End).Value() })
	}
	for name, v := range c.overrides {
		c.program.Params[name] = ir.NumberOf(v).Value()
	}
}

// param returns the value that a parameter has at a place in the text.
func (c *checker) param(n *syntax.Name, at source.Pos) ir.Number {
	c.file.Free[n.Text] = true
	if x, ok := c.overrides[n.Text]; ok {
		return ir.NumberOf(x)
	}
	assignments := c.params[n.Text]
	if assignments == nil {
		c.openParam(n)
	}
	p := assignments[0]
	for _, later := range assignments[1:] {
		if later.End.Compare(at) <= 0 {
			p = later
		}
	}
	if p.started && !p.finished {
		c.failf(n.Pos, "parameter %s depends on itself", n.Text)
	}
	if !p.started {
		p.started = true
		p.ok = c.attempt(p.Name.Pos, func() {
			p.value = c.constant(p.Value, nil)
			if c.file.Face {
				p.value = c.truncate(p.value, p.Value.Start())
			}
		})
		p.finished = true
	}
	if !p.ok {
		panic(abandon{})
	}
	return p.value
}

func (c *checker) openParam(n *syntax.Name) {
	if c.open[n.Text] {
		panic(abandon{})
	}
	c.open[n.Text] = true
	for _, d := range c.domains {
		if d.named[n.Text] != nil {
			c.failf(n.Pos, "recurrence %s needs subscripts", n.Text)
		}
	}
	known := slices.AppendSeq(slices.Collect(maps.Keys(c.params)), maps.Keys(c.overrides))
	c.failf(n.Pos, "parameter %s has no value; set it in the program or add -D %[1]s=VALUE%s", n.Text, c.suggest(n.Text, known))
}

// suggest is [source.Suggest], while messages still have a chance to be shown.
func (c *checker) suggest(name string, candidates []string) string {
	if c.errs.Count > 10*source.MaxMessages {
		return ""
	}
	return source.Suggest(name, candidates)
}

func (c *checker) checkOverrides() {
	for _, name := range slices.Sorted(maps.Keys(c.overrides)) {
		if !c.file.Free[name] {
			c.errs.Addf(source.Pos{}, "-D %s: the program has no such parameter%s", name, c.suggest(name, slices.Collect(maps.Keys(c.file.Free))))
		}
	}
}

// truncate drops a fraction, as the face notation does wherever it needs an integer.
func (c *checker) truncate(n ir.Number, pos source.Pos) ir.Number {
	if n.IsInt {
		return n
	}
	whole := math.Trunc(n.Float)
	if whole == 0 {
		whole = 0 // an integer has no negative zero
	}
	if whole != n.Float {
		c.warnings.Addf(pos, "%s is truncated to %s", format(n), format(float(whole)))
	}
	return float(whole)
}

// constant evaluates an expression in which the given indices must not occur.
func (c *checker) constant(e syntax.Expr, indices []string) ir.Number {
	if n, ok := e.(*syntax.Number); ok {
		return literal(n)
	}
	expr := c.compile(e, scope{what: "a constant", indices: indices, constant: true})
	values := make([]ir.Number, len(expr.Nodes))
	for i, node := range expr.Nodes {
		args := make([]ir.Number, len(node.Args))
		for j, arg := range node.Args {
			args[j] = values[arg]
		}
		values[i] = fold(node, args)
	}
	return values[len(values)-1]
}

// fold computes one node in float64, or exactly where integers stay integers.
func fold(node ir.Node, args []ir.Number) ir.Number {
	switch node.Op {
	case ir.OpConst:
		return node.Number
	case ir.OpCall:
		floats := make([]float64, len(args))
		for i, arg := range args {
			floats[i] = arg.Float
		}
		return float(node.Func.Call(floats...))
	case ir.OpSelect:
		if args[0].Float != 0 {
			return args[1]
		}
		return args[2]
	}
	x, y := args[0], args[len(args)-1]
	if exact := exactOps[node.Op]; exact != nil && x.IsInt && y.IsInt {
		if z := exact(new(big.Int), big.NewInt(x.Int), big.NewInt(y.Int)); z.IsInt64() {
			return ir.Number{Float: float64(z.Int64()), Int: z.Int64(), IsInt: true}
		}
	}
	return float(floatOps[node.Op](x.Float, y.Float))
}

var exactOps = map[ir.Op]func(z, x, y *big.Int) *big.Int{
	ir.OpAdd: (*big.Int).Add,
	ir.OpSub: (*big.Int).Sub,
	ir.OpMul: (*big.Int).Mul,
	ir.OpNeg: func(z, x, _ *big.Int) *big.Int { return z.Neg(x) },
}

var floatOps = map[ir.Op]func(x, y float64) float64{
	ir.OpNeg:    func(x, _ float64) float64 { return -x },
	ir.OpNot:    func(x, _ float64) float64 { return truth(x == 0) },
	ir.OpAbs:    func(x, _ float64) float64 { return math.Abs(x) },
	ir.OpSqrt:   func(x, _ float64) float64 { return math.Sqrt(x) },
	ir.OpExp:    func(x, _ float64) float64 { return eval.Exp(x) },
	ir.OpLog:    func(x, _ float64) float64 { return eval.Log(x) },
	ir.OpFloor:  func(x, _ float64) float64 { return math.Floor(x) },
	ir.OpAdd:    func(x, y float64) float64 { return x + y },
	ir.OpSub:    func(x, y float64) float64 { return x - y },
	ir.OpMul:    func(x, y float64) float64 { return x * y },
	ir.OpDiv:    func(x, y float64) float64 { return x / y },
	ir.OpMin:    math.Min,
	ir.OpMax:    math.Max,
	ir.OpLess:   func(x, y float64) float64 { return truth(x < y) },
	ir.OpLessEq: func(x, y float64) float64 { return truth(x <= y) },
	ir.OpEq:     func(x, y float64) float64 { return truth(x == y) },
	ir.OpNotEq:  func(x, y float64) float64 { return truth(x != y) },
	ir.OpAnd:    func(x, y float64) float64 { return truth(x != 0 && y != 0) },
	ir.OpOr:     func(x, y float64) float64 { return truth(x != 0 || y != 0) },
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func literal(n *syntax.Number) ir.Number {
	if n.IsInt {
		return ir.Number{Float: n.Float, Int: n.Int, IsInt: true}
	}
	return float(n.Float)
}

func float(x float64) ir.Number { return ir.NumberOf(trace.Float(x)) }

func format(n ir.Number) string { return n.Value().String() }
