package debug

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/systole/systole/domainflow/internal/check"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/source"
	"github.com/systole/systole/internal/suggest"
	"github.com/systole/systole/trace"
)

// ErrNoProgram says that a trace has no equations to follow.
var ErrNoProgram = errors.New("the trace holds no program, since it was imported or recorded by another simulator")

// A program is the dependence graph of a trace's run, worked out on demand.
// Its methods may panic with [poly.ErrTooLarge].
type program struct {
	*ir.Program
	definitions map[*ir.Recurrence][]definition
	writes      map[*ir.Output]*preimage
}

type definition struct {
	*ir.Definition
	region  poly.Affines
	injects bool
}

func compile(run trace.Run) (*program, error) {
	if run.Program == "" {
		return nil, ErrNoProgram
	}
	opts := check.Options{ExactParams: map[string]trace.Value{}, Funcs: map[string]check.Func{}}
	// The other parameters hold final values, which would undo a reassignment in the text.
	params := run.ParamValues()
	for name := range strings.SplitSeq(run.Tags["overrides"], ",") {
		if x, ok := params[name]; ok {
			opts.ExactParams[name] = x
		}
	}
	for name, arity := range run.Funcs {
		opts.Funcs[name] = check.Func{Arity: arity, Call: func(...float64) float64 { return math.NaN() }}
	}
	checked, err := check.Program(cmp.Or(run.Name, "program"), []byte(run.Program), opts)
	if err != nil {
		return nil, fmt.Errorf("the program in the trace does not compile: %w", err)
	}
	p := &program{checked, map[*ir.Recurrence][]definition{}, map[*ir.Output]*preimage{}}
	for _, d := range p.Domains {
		for i, def := range slices.Concat(d.Equations, d.Injections) {
			p.definitions[def.Rec] = append(p.definitions[def.Rec], definition{def, def.Region.Lean(), i >= len(d.Equations)})
		}
	}
	return p, nil
}

// A node is the value of a recurrence, the ejection of an element by a domain,
// or, with no domain, an element of an input.
type node struct {
	domain *ir.Domain
	rec    *ir.Recurrence
	tensor *ir.Tensor
	at     trace.Coord
}

// A variable is a node without its coordinates.
type variable struct {
	domain *ir.Domain
	rec    *ir.Recurrence
	tensor *ir.Tensor
}

func (n node) variable() variable { return variable{n.domain, n.rec, n.tensor} }

func (n node) isInput() bool    { return n.domain == nil }
func (n node) isEjection() bool { return n.domain != nil && n.tensor != nil }

func (n node) typ() trace.Type {
	if n.rec != nil {
		return n.rec.Type
	}
	return n.tensor.Type
}

func (n node) String() string {
	if n.rec == nil {
		return trace.Element{Name: n.tensor.Name, Index: n.at}.String()
	}
	return qualify(n.domain.Name, trace.Element{Name: n.rec.Name, Index: n.at})
}

func qualify(domain string, e trace.Element) string {
	if domain != "" {
		e.Name = domain + "." + e.Name
	}
	return e.String()
}

func pointOf(c *trace.Coord) (p poly.Point) {
	for i, x := range c.Slice() {
		p[i] = int64(x)
	}
	return p
}

func coordOf(p *poly.Point, rank int) trace.Coord {
	var coords [trace.MaxRank]int32
	for i, x := range p[:rank] {
		coords[i] = int32(x)
	}
	return trace.At(coords[:rank]...)
}

// A rule is the statement that gives a node its value, applied at one point.
type rule struct {
	text     string
	pos      source.Pos
	expr     *ir.Expr
	point    poly.Point
	output   *ir.Output     // nil for a recurrence
	equation *ir.Definition // nil for an output and an injection
	injects  bool
}

// read returns the value that n's rule reads in place i of its expression.
func (r *rule) read(n node, i int) node {
	read := &r.expr.Reads[i]
	return node{domain: n.domain, rec: read.Rec, at: n.domain.Coord(read.Index.Apply(r.point.Vec()))}
}

// rule fails for an input, and for a node that the program does not define.
func (p *program) rule(n node) (rule, bool) {
	at := pointOf(&n.at)
	if n.isEjection() {
		for _, out := range slices.Backward(n.domain.Outputs) {
			if out.Tensor != n.tensor {
				continue
			}
			if p.writes[out] == nil {
				p.writes[out] = newPreimage(out.Region, out.Index)
			}
			if point, ok := p.writes[out].last(&at); ok {
				return rule{text: out.Text, pos: out.Pos, expr: out.Expr, point: point, output: out}, true
			}
		}
	}
	for _, def := range p.definitions[n.rec] {
		if def.region.Hold(&at) {
			r := rule{text: def.Text, pos: def.Pos, expr: def.Expr, point: at, injects: def.injects}
			if !def.injects {
				r.equation = def.Definition
			}
			return r, true
		}
	}
	return rule{}, false
}

func (p *program) defines(n node) bool {
	_, ok := p.rule(n)
	return ok
}

// operands returns what n reads under its rule, each once, recurrences first.
func (p *program) operands(n node, r *rule) []node {
	var nodes []node
	for _, m := range p.reads(n, r) {
		if !slices.Contains(nodes, m) {
			nodes = append(nodes, m)
		}
	}
	return nodes
}

// reads returns a node for each read in n's rule: those of recurrences, then those of tensors.
func (p *program) reads(n node, r *rule) []node {
	var nodes []node
	for i := range r.expr.Reads {
		nodes = append(nodes, r.read(n, i))
	}
	for _, read := range r.expr.Tensors {
		m := node{domain: read.Tensor.Writer, tensor: read.Tensor, at: ir.Coord(read.Index.Apply(r.point.Vec()), len(read.Index))}
		if m.domain == n.domain || !p.defines(m) {
			m.domain = nil // the contents from before the run
		}
		nodes = append(nodes, m)
	}
	return nodes
}

// copies reports whether n's equation only passes a value on, in the same type.
func (r *rule) copies(n node) bool {
	return n.rec != nil && r.expr != nil && isPlainCopy(r.expr, n.rec)
}

func isPlainCopy(e *ir.Expr, into *ir.Recurrence) bool {
	return e.IsCopy() && e.Reads[0].Rec.Type == into.Type
}

// nodeOf returns the node that an event stands for.
func (p *program) nodeOf(e *trace.Event) (node, bool) {
	name, at := e.Re, e.Point
	if e.Kind == trace.Eject {
		name, at = e.To.Name, e.To.Index
	}
	for _, n := range p.named(name, at) {
		if !n.isInput() && n.domain.Name == e.Domain && n.isEjection() == (e.Kind == trace.Eject) && n.rank() == at.Rank() {
			return n, p.defines(n)
		}
	}
	return node{}, false
}

func (n node) rank() int {
	if n.rec == nil {
		return len(n.tensor.Shape)
	}
	return n.domain.Rank()
}

// named returns every node that a name may mean, defined or not: values, then
// an ejection, then an input.
func (p *program) named(name string, at trace.Coord) []node {
	var nodes []node
	for _, d := range p.Domains {
		for _, rec := range d.Recurrences {
			if name == rec.Name || name == d.Name+"."+rec.Name {
				nodes = append(nodes, node{domain: d, rec: rec, at: at})
			}
		}
	}
	for _, t := range p.Tensors {
		if t.Writer != nil && (name == t.Name || name == "output "+t.Name || name == t.Writer.Name+"."+t.Name) {
			nodes = append(nodes, node{domain: t.Writer, tensor: t, at: at})
		}
		if t.Input && (name == t.Name || name == "input "+t.Name) {
			nodes = append(nodes, node{tensor: t, at: at})
		}
	}
	return nodes
}

// resolve finds the node that a user means. Of a tensor that is both read and
// written, that is the input only if preferInput is set. In the face notation a
// tensor may share its name with a recurrence, which then comes first.
func (p *program) resolve(e trace.Element, preferInput bool) (node, error) {
	candidates := p.named(e.Name, e.Index)
	if len(candidates) == 0 {
		var names []string
		for rec := range p.definitions {
			names = append(names, rec.Name)
		}
		for _, t := range p.Tensors {
			names = append(names, t.Name)
		}
		return node{}, fmt.Errorf("the program has no recurrence or tensor %s%s", e.Name, suggest.Alternatives(e.Name, names))
	}
	found := slices.DeleteFunc(slices.Clone(candidates), func(n node) bool {
		return n.rank() != e.Index.Rank() || n.isInput() && !n.inBounds() || !n.isInput() && !p.defines(n)
	})
	switch {
	case len(found) == 0:
		return node{}, p.undefined(candidates[0])
	case len(found) > 1 && found[1].rec != nil:
		return node{}, fmt.Errorf("%v is in several domains; write %v or %v", e, found[0], found[1])
	case preferInput && found[0].rec == nil:
		return found[len(found)-1], nil
	}
	return found[0], nil
}

func (n node) inBounds() bool {
	for i, x := range n.at.Slice() {
		if offset := int64(x) - n.tensor.Origin[i]; offset < 0 || offset >= int64(n.tensor.Shape[i]) {
			return false
		}
	}
	return true
}

// undefined explains why there is no such node.
func (p *program) undefined(n node) error {
	var lo, hi poly.Vec
	if n.tensor != nil {
		if n.rank() == n.at.Rank() && n.inBounds() {
			return fmt.Errorf("the program never writes %v", n)
		}
		lo = n.tensor.Origin
		for i, extent := range n.tensor.Shape {
			hi[i] = lo[i] + int64(extent) - 1
		}
	}
	for i, def := range p.definitions[n.rec] {
		l, h, _ := def.Region.Box(poly.Identity(n.rank()))
		if i == 0 {
			lo, hi = l, h
		}
		for axis := range lo {
			lo[axis], hi[axis] = min(lo[axis], l[axis]), max(hi[axis], h[axis])
		}
	}
	first, last := n, n
	first.at, last.at = ir.Coord(lo, n.rank()), ir.Coord(hi, n.rank())
	return fmt.Errorf("the program has no %v; its values lie between %v and %v", n, first, last)
}
