package baseline

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/systole/systole/trace"
)

// sampleSize is the most values of an output that a file holds, unless it has a
// tolerance for them.
const sampleSize = 64

// An Output sums up an array of results.
type Output struct {
	Shape []int `json:"shape"`
	// Origin is the subscripts of the first element, for messages. It may be nil.
	Origin []int      `json:"origin,omitempty"`
	Type   trace.Type `json:"type"`
	Digest Digest     `json:"digest,omitzero"`

	// A digest cannot be close to another, so tolerances apply to the rest.

	// Values holds every Stride'th element in row-major order, nil where none
	// was written. A Stride of 0 means 1.
	Stride int            `json:"stride,omitempty"`
	Values []*trace.Value `json:"values"`
	// Range is nil for an output of at most 64 elements.
	Range *Range `json:"range,omitempty"`

	at func(int) (trace.Value, bool) // nil if read from a file
}

// A Range describes all the finite elements of an output, and counts the others.
type Range struct {
	Min           float64 `json:"min"`
	Max           float64 `json:"max"`
	MeanMagnitude float64 `json:"mean_magnitude"`
	Others        int     `json:"others,omitempty"` // not finite, or never written
}

// SetFloats sets an output. With no shape it is a vector. The values must not
// change while b is in use. A shape that does not fit them makes b fail every
// comparison, and an error to write.
func (b *Baseline) SetFloats(name string, values []float64, shape ...int) {
	setSlice(b, name, trace.Float64, values, trace.Float, shape)
}

// SetInts is [Baseline.SetFloats] for integers.
func (b *Baseline) SetInts(name string, values []int64, shape ...int) {
	setSlice(b, name, trace.Int64, values, trace.Int, shape)
}

// SetUints is [Baseline.SetFloats] for unsigned integers.
func (b *Baseline) SetUints(name string, values []uint64, shape ...int) {
	setSlice(b, name, trace.Uint64, values, trace.Uint, shape)
}

func setSlice[T any](b *Baseline, name string, typ trace.Type, values []T, value func(T) trace.Value, shape []int) {
	if len(shape) == 0 {
		shape = []int{len(values)}
	}
	if size(shape) != len(values) {
		b.misuse = cmp.Or(b.misuse, fmt.Errorf("output %s has %d values and the shape %v", name, len(values), shape))
		return
	}
	b.SetOutput(name, typ, shape, func(i int) (trace.Value, bool) { return value(values[i]), true })
}

// SetOutput sets an output of any type, and returns it. The function gives the
// element at a row-major position and whether it was written; it must go on
// giving the same while b is in use.
func (b *Baseline) SetOutput(name string, typ trace.Type, shape []int, at func(i int) (v trace.Value, written bool)) *Output {
	o := &Output{Shape: append([]int{}, shape...), Type: typ, at: at}
	if at == nil {
		b.misuse = cmp.Or(b.misuse, fmt.Errorf("output %s has no function to give its values", name))
		return o
	}
	n := size(shape)
	r := Range{Min: math.MaxFloat64, Max: -math.MaxFloat64}
	for i := range n {
		v, written := at(i)
		if written {
			o.Digest += sumValues(weight(indexWeights)*uint64(i+1), 0, []uint64{v.Bits()}, v.IsInt())
		}
		if written && v.IsFinite() {
			x := v.Float()
			r.Min, r.Max = min(r.Min, x), max(r.Max, x)
			r.MeanMagnitude = min(r.MeanMagnitude+math.Abs(x)/float64(n), math.MaxFloat64)
		} else {
			r.Others++
		}
	}
	if n > sampleSize {
		o.Range = &r
		o.Stride = (n + sampleSize - 1) / sampleSize
		// A stride that shares a factor with the rows' length would miss whole columns.
		for gcd(o.Stride, shape[len(shape)-1]) > 1 {
			o.Stride++
		}
	}
	o.sample()
	b.fillIn()
	b.Outputs[name] = o
	return o
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// size returns the number of elements, or -1 if no array has that shape.
func size(shape []int) int {
	n := 1
	for _, extent := range shape {
		if extent < 0 || extent > 0 && n > math.MaxInt/2/extent {
			return -1
		}
		n *= extent
	}
	return n
}

func (o *Output) stride() int { return max(o.Stride, 1) }

func (o *Output) sample() {
	o.Values = []*trace.Value{}
	for i, n := 0, size(o.Shape); i < n; i += o.stride() {
		v, _ := o.value(i)
		o.Values = append(o.Values, v)
	}
}

// whole returns o with all its values, if they can be had.
func (o *Output) whole() *Output {
	if o.at == nil {
		return o
	}
	w := *o
	w.Stride = 0
	w.sample()
	return &w
}

// value returns the element at a position, nil if it was never written.
func (o *Output) value(i int) (v *trace.Value, known bool) {
	if o.at == nil {
		if i%o.stride() != 0 {
			return nil, false
		}
		return o.Values[i/o.stride()], true
	}
	if v, written := o.at(i); written {
		return &v, true
	}
	return nil, true
}

// subscripts formats a row-major position as (2,1).
func (o *Output) subscripts(i int) string {
	texts := make([]string, len(o.Shape))
	for axis, extent := range slices.Backward(o.Shape) {
		x := i % extent
		if o.Origin != nil {
			x += o.Origin[axis]
		}
		texts[axis] = fmt.Sprint(x)
		i /= extent
	}
	return "(" + strings.Join(texts, ",") + ")"
}

var errNull = errors.New("it is null")

func (o *Output) validate() error {
	if o == nil {
		return errNull
	}
	n := size(o.Shape)
	switch {
	case n < 0:
		return fmt.Errorf("no array has the shape %v", o.Shape)
	case o.Origin != nil && len(o.Origin) != len(o.Shape):
		return fmt.Errorf("the origin %v does not fit the shape %v", o.Origin, o.Shape)
	case o.Stride < 0 || o.Stride > n || len(o.Values) != (n+o.stride()-1)/o.stride():
		return fmt.Errorf("%d values at a stride of %d do not fit the shape %v", len(o.Values), o.stride(), o.Shape)
	}
	return nil
}
