package check_test

import (
	"slices"
	"testing"

	"github.com/systole/systole/domainflow/internal/check"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/kernels"
	"github.com/systole/systole/domainflow/internal/poly"
)

func FuzzProgram(f *testing.F) {
	for _, c := range readChunks(f) {
		for c.text != "" && c.text[0] == '\n' {
			c.text = c.text[1:]
		}
		f.Add([]byte(c.text))
	}
	for _, k := range kernels.List() {
		f.Add([]byte(k.Source))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		p, err := check.Program("fuzz", text, check.Options{})
		if err == nil {
			checkPromises(t, p)
			return
		}
		all := faults(t, err)
		for i, e := range all {
			if e.Message == "" || e.Error() == "" || i > 0 && e.Line != 0 && e.Line < all[i-1].Line {
				t.Errorf("empty or out of order: %v", err)
			}
		}
	})
}

// checkPromises tests what package ir says of a program, point by point where it is small.
func checkPromises(t *testing.T, p *ir.Program) {
	t.Helper()
	for i, d := range p.Domains {
		v := verifier{t: t, program: p, domain: d, earlier: p.Domains[:i], defined: map[value]*ir.Definition{}}
		if len(d.Equations) == 0 {
			t.Errorf("domain %q has no equation", d.Name)
		}
		small := true
		for _, def := range slices.Concat(d.Equations, d.Injections, d.Shadowed) {
			small = v.statement(def.Region, def.Expr) && small
			if def.Region.Dim != d.Rank() || d.Recurrences[def.Rec.Index] != def.Rec {
				t.Errorf("%s is not of its domain", def.Text)
			}
		}
		for _, out := range d.Outputs {
			small = v.statement(out.Region, out.Expr) && small
			if len(out.Expr.Reads) == 0 || out.Tensor.Writer != d || !slices.Contains(p.Tensors, out.Tensor) {
				t.Errorf("%s reads nothing or is not its tensor's writer", out.Text)
			}
		}
		if small {
			v.points()
		}
	}
}

type value struct {
	rec *ir.Recurrence
	at  poly.Vec
}

type verifier struct {
	t       *testing.T
	program *ir.Program
	domain  *ir.Domain
	earlier []*ir.Domain
	defined map[value]*ir.Definition
}

// statement checks the form of one statement, and reports whether its region is small.
func (v verifier) statement(region poly.Poly, e *ir.Expr) bool {
	for i, n := range e.Nodes {
		if slices.ContainsFunc(n.Args, func(arg int) bool { return arg >= i }) ||
			n.Op == ir.OpRead && n.Ref >= len(e.Reads) || n.Op == ir.OpTensor && n.Ref >= len(e.Tensors) {
			v.t.Fatalf("node %d of %+v refers to nothing before it", i, e)
		}
	}
	for _, r := range e.Tensors {
		if !slices.Contains(v.program.Tensors, r.Tensor) || !r.Tensor.Input && !slices.Contains(v.earlier, r.Tensor.Writer) {
			v.t.Fatalf("nothing supplies tensor %s", r.Tensor.Name)
		}
	}
	lo, hi, ok := region.Box(poly.Identity(region.Dim))
	if !ok {
		v.t.Fatalf("empty region %v", region)
	}
	size := 1.0
	for i := range region.Dim {
		size *= float64(hi[i] - lo[i] + 1)
		if int64(int32(lo[i])) != lo[i] || int64(int32(hi[i])) != hi[i] {
			v.t.Fatalf("region %v is past 32 bits", region)
		}
	}
	return size <= 2000
}

func (v verifier) points() {
	d := v.domain
	for _, def := range slices.Concat(d.Equations, d.Injections) {
		for p := range def.Region.Points() {
			if v.defined[value{def.Rec, p}] != nil {
				v.t.Fatalf("%s is defined twice", d.ValueName(def.Rec, p))
			}
			v.defined[value{def.Rec, p}] = def
		}
	}
	for _, def := range d.Equations {
		for p := range def.Region.Points() {
			v.evaluate(def.Expr, p)
		}
	}
	for _, def := range d.Shadowed {
		for p := range def.Region.Points() {
			v.supplier(ir.Read{Rec: def.Rec, Index: poly.Identity(d.Rank())}, p)
			for _, r := range def.Expr.Reads {
				v.supplier(r, p)
			}
		}
	}
	for _, out := range d.Outputs {
		for p := range out.Region.Points() {
			v.evaluate(out.Expr, p)
			v.inRange(out.Tensor, out.Index.Apply(p))
		}
	}
}

func (v verifier) supplier(r ir.Read, p poly.Vec) *ir.Definition {
	def := v.defined[value{r.Rec, r.Index.Apply(p)}]
	if def == nil {
		v.t.Fatalf("%s is read but not supplied", v.domain.ValueName(r.Rec, r.Index.Apply(p)))
	}
	return def
}

func (v verifier) evaluate(e *ir.Expr, p poly.Vec) {
	for _, r := range e.Reads {
		for _, t := range v.supplier(r, p).Expr.Tensors {
			v.inRange(t.Tensor, t.Index.Apply(r.Index.Apply(p)))
		}
	}
	for _, t := range e.Tensors {
		v.inRange(t.Tensor, t.Index.Apply(p))
	}
}

func (v verifier) inRange(t *ir.Tensor, at poly.Vec) {
	for i, extent := range t.Shape {
		if s := at[i] - t.Origin[i]; s < 0 || s >= int64(extent) {
			v.t.Fatalf("%s%v is out of range", t.Name, at[:len(t.Shape)])
		}
	}
}
