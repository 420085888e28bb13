package sim

import (
	"math/bits"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
)

// Elements packs each element of a domain in a word, which engines pass from
// value to value. The word holds the number of an origin and then the
// subscripts, each with a spare bit. Thanks to those, words advance by a
// constant step exactly when the subscripts do.
type Elements struct {
	origins []origin
	shift   uint // of the origin's number
	forms   map[*ir.Definition]ElementForm
	reach   [][]bool // by recurrence and origin: whether the one may carry the other
}

// An origin is a tensor, or a recurrence that names values after their points.
type origin struct {
	name   string
	fields []field
}

type field struct {
	lo    int64
	shift uint
	mask  uint64
}

func (f *field) decode(word uint64) int32 { return int32(int64(word>>(f.shift&63)&f.mask) + f.lo) }

// NewElements numbers the elements that d's values can have.
func NewElements(d *ir.Domain) *Elements {
	starts := slices.Clone(d.Injections)
	for _, eq := range d.Equations {
		if eq.Carrier() < 0 {
			starts = append(starts, eq)
		}
	}
	e := &Elements{shift: uint(60 - bits.Len(uint(len(starts)))), forms: map[*ir.Definition]ElementForm{}}
	for range d.Recurrences {
		e.reach = append(e.reach, make([]bool, len(starts)))
	}
	for _, def := range starts {
		e.reach[def.Rec.Index][e.add(def)] = true
	}
	for changed := true; changed; {
		changed = false
		for _, eq := range d.Equations {
			if c := eq.Carrier(); c >= 0 {
				for o, reached := range e.reach[eq.Expr.Reads[c].Rec.Index] {
					if own := e.reach[eq.Rec.Index]; reached && !own[o] {
						own[o], changed = true, true
					}
				}
			}
		}
	}
	return e
}

// add returns the origin of the values that def starts.
func (e *Elements) add(def *ir.Definition) int {
	o, index := origin{name: def.Rec.Name}, poly.Identity(def.Region.Dim)
	var lo, hi poly.Vec
	if len(def.Expr.Tensors) > 0 {
		t := def.Expr.Tensors[0].Tensor
		o.name, index, lo = t.Name, def.Expr.Tensors[0].Index, t.Origin
		for i, extent := range t.Shape {
			hi[i] = lo[i] + int64(extent) - 1
		}
	} else {
		lo, hi, _ = def.Region.Box(index)
	}
	var used uint
	for i := range index {
		width := uint(bits.Len64(uint64(hi[i]-lo[i]))) + 1
		if used+width > e.shift {
			panic(poly.ErrTooLarge)
		}
		o.fields = append(o.fields, field{lo[i], used, 1<<width - 1})
		used += width
	}
	number := slices.IndexFunc(e.origins, func(p origin) bool { return p.name == o.name && slices.Equal(p.fields, o.fields) })
	if number < 0 {
		number, e.origins = len(e.origins), append(e.origins, o)
	}
	e.forms[def] = ElementForm{number, index}
	return number
}

// Of returns the element of each point of an injection, or of an equation that reads nothing.
func (e *Elements) Of(def *ir.Definition) poly.Affine { return e.pack(e.forms[def]).Lean() }

// An ElementForm gives elements as a function of the point.
type ElementForm struct {
	Origin int
	Index  poly.Map // the subscripts
}

// FormOf is [Elements.Of] with the subscripts apart.
func (e *Elements) FormOf(def *ir.Definition) ElementForm { return e.forms[def] }

// pack returns the words of the elements that a form gives.
func (e *Elements) pack(form ElementForm) poly.Form {
	word := poly.Form{Const: int64(form.Origin) << e.shift}
	for i, f := range form.Index {
		field := e.origins[form.Origin].fields[i]
		// Wrapping here is harmless, since the words themselves fit.
		for axis, c := range f.Coef {
			word.Coef[axis] += c << field.shift
		}
		word.Const += (f.Const - field.lo) << field.shift
	}
	return word
}

func (e *Elements) originOf(word uint64) uint64 { return word >> (e.shift & 63) }
