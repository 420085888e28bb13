// Package ir is the checked program: what the checker promises and the engines
// rely on. Parameters and functions are substituted away, every region is a
// bounded, non-empty convex polyhedron whose coordinates fit in 32 bits, and
// nothing in it changes after checking.
package ir

import (
	"slices"

	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/source"
	"github.com/systole/systole/trace"
)

// A Program is a pipeline of domains and the tensors around them.
type Program struct {
	File     *source.File
	Params   map[string]trace.Value // final values, overrides included
	Tensors  []*Tensor
	Domains  []*Domain // producers before their consumers
	Warnings []*source.Error

	FaceNotation bool
}

// A Tensor is an array in memory. Its subscripts run from Origin through
// Origin+Shape-1, and every subscript that a run evaluates is in that range.
type Tensor struct {
	Name   string
	Pos    source.Pos
	Origin poly.Vec
	Shape  []int

	// Input says that contents come from outside the program: it is read with no
	// earlier domain writing it. They are taken as float64, whatever the file held.
	Input bool
	// Feeds is the type that an input is injected as, so that random data can suit it.
	Feeds trace.Type
	// Data is the program's own contents for an input, or nil.
	Data *Data

	// Writer is the one domain that ejects into the tensor, or nil. That domain's
	// own reads see the input; later domains see what it wrote.
	Writer *Domain
	// Type is the type of what is written: the widest among its outputs.
	Type trace.Type
	// MayBeInfinite is as for a [Recurrence].
	MayBeInfinite bool
}

// Size returns the number of elements.
func (t *Tensor) Size() int {
	size := 1
	for _, extent := range t.Shape {
		size *= extent
	}
	return size
}

// Offset returns the form that gives the row-major position of the element at index(p).
func (t *Tensor) Offset(index poly.Map) poly.Form {
	var offset poly.Form
	for i, f := range index {
		offset = offset.Scale(int64(t.Shape[i])).Add(f.Plus(-t.Origin[i]))
	}
	return offset
}

// Data is a data statement: either a list or a formula. A list's shape is
// checked when it is used, since a file or random values may replace it.
type Data struct {
	Pos     source.Pos
	Values  []Number // row-major
	Shape   []int    // of the list: one extent for each level of braces
	Formula *Expr    // has no reads; its indices are the tensor's subscripts
}

// A Domain is a system of recurrences on one lattice.
type Domain struct {
	Name        string // empty unless the program has domain blocks
	Pos         source.Pos
	Indices     []string
	Recurrences []*Recurrence

	// Equations say where compute events happen. Those of one recurrence are
	// disjoint, and every point they read is in exactly one of that recurrence's
	// equations or injections. Only the face notation may have none. A definition
	// that is not convex appears as several that share their Expr.
	Equations []*Definition
	// Injections say where input values may land. Those of one recurrence are
	// disjoint from each other and from its equations. They may hold points
	// that nothing reads, which are no events and whose subscripts are unchecked.
	Injections []*Definition
	// Shadowed are the hidden parts of overlapping branches in the face notation.
	// They compute nothing, but their reads count for legality and liveness.
	Shadowed []*Definition
	Outputs  []*Output

	Tau      []int64 // nil if the program gives none
	TauPos   source.Pos
	PE       poly.Map // nil if the program gives none; empty for a single PE
	PEPos    source.Pos
	Array    []int // the extents of its own array, or nil
	ArrayPos source.Pos
	Faces    []Face // face notation only
}

// Rank returns the number of lattice dimensions.
func (d *Domain) Rank() int { return len(d.Indices) }

// Uniform reports whether every equation reads at constant offsets.
func (d *Domain) Uniform() bool {
	for _, eq := range d.Equations {
		for _, r := range eq.Expr.Reads {
			if _, ok := r.Index.Offset(); !ok {
				return false
			}
		}
	}
	return true
}

// Regular reports whether the domain can be cut into wavefronts and folds: it is
// uniform, computes something, and hides no branch.
func (d *Domain) Regular() bool { return d.Uniform() && d.Equations != nil && d.Shadowed == nil }

// Reads reports whether an injection or an output reads a tensor.
func (d *Domain) Reads(t *Tensor) bool {
	return slices.ContainsFunc(d.Injections, func(in *Definition) bool { return in.Expr.ReadsTensor(t) }) ||
		slices.ContainsFunc(d.Outputs, func(out *Output) bool { return out.Expr.ReadsTensor(t) })
}

// Coord returns a lattice point as events carry it.
func (d *Domain) Coord(p poly.Vec) trace.Coord { return Coord(p, d.Rank()) }

// ValueName names a value as messages do: c(1,1,2).
func (d *Domain) ValueName(r *Recurrence, p poly.Vec) string {
	return trace.Element{Name: r.Name, Index: d.Coord(p)}.String()
}

// Coord returns the first rank components of p.
func Coord(p poly.Vec, rank int) trace.Coord {
	var c [trace.MaxRank]int32
	for i := range rank {
		c[i] = int32(p[i])
	}
	return trace.At(c[:rank]...)
}

// A Recurrence is a variable with one value at each point where it is defined.
type Recurrence struct {
	Name  string
	Index int // its place in Domain.Recurrences
	Type  trace.Type
	// MayBeInfinite says that an infinity written in the program's text can reach it,
	// so that only a NaN among its values is worth a warning.
	MayBeInfinite bool
}

// A Definition gives a recurrence its values on a region of the lattice. Region
// and Expr are in the coordinates of the point defined, even where the source
// permutes them. An equation reads only recurrences and an injection only tensors.
type Definition struct {
	Rec    *Recurrence
	Region poly.Poly
	Expr   *Expr
	Pos    source.Pos
	Text   string // the statement as written, on one line
}

// Carrier returns the place in Expr.Reads of the read whose element an equation
// passes on, or -1 if it reads nothing.
func (d *Definition) Carrier() int {
	for i, r := range d.Expr.Reads {
		if r.Rec == d.Rec {
			return i
		}
	}
	return min(len(d.Expr.Reads)-1, 0)
}

// An Output ejects one element for each point of its region, which has its own
// indices. Of several writes to one element the last stands: outputs count in
// order, and each one's points in lexicographic order. Expr reads at least one
// recurrence, at points that are supplied, and may read tensors.
type Output struct {
	Tensor *Tensor
	Index  poly.Map
	Region poly.Poly
	Expr   *Expr
	Pos    source.Pos
	Text   string
}

// A Face is a plane that data crosses. The flux rule wants tau·Normal negative
// on an input face and positive on an output face.
type Face struct {
	Normal poly.Vec
	Output bool
	Pos    source.Pos
}
