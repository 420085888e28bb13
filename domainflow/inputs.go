package domainflow

import (
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/lanes"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/sim"
	"github.com/systole/systole/domainflow/tensor"
	"github.com/systole/systole/internal/number"
	"github.com/systole/systole/internal/suggest"
	"github.com/systole/systole/trace"
)

// checkInputs refuses data that does not fit the program, or tensors that do not fit in memory.
func (p *Plan) checkInputs(b *budget.Budget) error {
	var names []string
	for _, t := range p.program.ir.Tensors {
		var bytes float64
		if t.Input {
			names = append(names, t.Name)
			bytes = 8 * float64(t.Size())
		}
		if t.Writer != nil && !p.discards(t) {
			bytes += outputBytes(t)
		}
		if err := b.Claim("tensor "+t.Name, bytes); err != nil {
			return err
		}
		if err := p.checkInput(t); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.config.Inputs)) {
		if !slices.Contains(names, name) {
			return fmt.Errorf("there is no input %s among [%s]%s", name, strings.Join(names, " "), suggest.Hint(name, names))
		}
	}
	return nil
}

func (p *Plan) checkInput(t *ir.Tensor) error {
	given := p.config.Inputs[t.Name]
	withoutOnes := func(shape []int) []int {
		return slices.DeleteFunc(slices.Clone(shape), func(extent int) bool { return extent == 1 })
	}
	switch {
	case !t.Input:
	case given == nil && t.Data != nil && t.Data.Formula == nil && !p.config.Random:
		return p.checkList(t)
	case given == nil:
	case len(given.Shape) > 0 && !slices.Equal(withoutOnes(given.Shape), withoutOnes(t.Shape)):
		return fmt.Errorf("input %s is %s, but the program needs %s", t.Name, formatShape(given.Shape), formatShape(t.Shape))
	case given.Len() != t.Size():
		return fmt.Errorf("input %s has %d values, but is %s and needs %d", t.Name, given.Len(), formatShape(t.Shape), t.Size())
	}
	return nil
}

// checkList refuses a data statement's list unless it is t's size, and each
// level of its braces holds whole rows or slices of t.
func (p *Plan) checkList(t *ir.Tensor) error {
	slice := sliceSizes(t.Shape)
	if len(t.Data.Values) == t.Size() && !slices.ContainsFunc(sliceSizes(t.Data.Shape), func(n int) bool { return !slices.Contains(slice, n) }) {
		return nil
	}
	has := formatShape(t.Data.Shape) + " values"
	if has == "1 values" {
		has = "1 value"
	}
	needs := fmt.Sprintf("needs %d", t.Size())
	if len(t.Shape) > 1 {
		needs = "is " + formatShape(t.Shape) + " and " + needs
	}
	return p.program.ir.File.Errorf(t.Data.Pos, "the data for %s has %s, but %[1]s %[3]s; mend the list, give %[1]s as an input, or use random values", t.Name, has, needs)
}

// sliceSizes returns the sizes of an element, a row and so on, up to the whole.
func sliceSizes(shape []int) []int {
	sizes := []int{1}
	for _, extent := range slices.Backward(shape) {
		sizes = append(sizes, extent*sizes[len(sizes)-1])
	}
	return sizes
}

func formatShape(shape []int) string {
	parts := make([]string, len(shape))
	for i, extent := range shape {
		parts[i] = strconv.Itoa(extent)
	}
	return strings.Join(parts, "x")
}

func (p *Plan) bindInputs() (err error) {
	p.inputs = map[*ir.Tensor]*tensor.Tensor{}
	for _, t := range p.program.ir.Tensors {
		switch given := p.config.Inputs[t.Name]; {
		case !t.Input:
		case given != nil && given.Type.IsInt():
			p.inputs[t] = tensor.FromInts(given.Ints)
			if given.Type == trace.Uint64 {
				p.inputs[t].Type = given.Type
			}
		case given != nil:
			p.inputs[t] = tensor.FromFloats(given.Floats)
		case t.Data == nil || p.config.Random:
			p.inputs[t] = randomData(t, p.config.Seed)
			p.random = append(p.random, t.Name)
		case t.Data.Formula == nil:
			p.inputs[t] = listedData(t)
		default:
			p.inputs[t], err = p.computedData(t)
			if err != nil {
				return err
			}
		}
		if t.Input && number.Of(t.Feeds).Largest < largestWatched {
			p.warnOfMisfit(t)
		}
	}
	return nil
}

// largestWatched leaves out of warnOfMisfit the floats with float32's range or more, which data rarely passes.
const largestWatched = 1e38

// warnOfMisfit names the first element of t that changes when it is injected as it is.
func (p *Plan) warnOfMisfit(t *ir.Tensor) {
	var via trace.Type // the type that such an injection computes in
	injectsAsIs := func(d *ir.Domain) bool {
		return slices.ContainsFunc(d.Injections, func(in *ir.Definition) bool {
			last := in.Expr.Nodes[len(in.Expr.Nodes)-1]
			via = in.Expr.Type
			return last.Op == ir.OpTensor && in.Expr.Tensors[last.Ref].Tensor == t && in.Rec.Type == t.Feeds
		})
	}
	if !slices.ContainsFunc(p.program.ir.Domains, injectsAsIs) {
		return
	}
	data := p.inputs[t]
	held, computed, fed := number.Of(data.Type), number.Of(via), number.Of(t.Feeds)
	var least, greatest float64 // of the values that need no closer look
	if !fed.IsInt() || fed.Bits <= 32 && (via == t.Feeds || via == trace.Float64) {
		lo, hi := fed.Range()
		least, greatest = fed.Float(lo), fed.Float(hi)
	}
	isInt := fed.IsInt()
	plainlyFits := func(x float64) bool { return x >= least && x <= greatest && (!isInt || x == float64(int32(x))) }
	for i, word := range sim.WordsOf(data) {
		if data.Floats != nil && plainlyFits(data.Floats[i]) {
			continue
		}
		fitted := fed.Convert(computed.Convert(word, held), computed)
		// Any other float rounds as a matter of course.
		if x := held.Float(word); fed.Float(fitted) != x && (fed.IsInt() || math.Abs(x) > fed.Largest) {
			p.warnings = append(p.warnings, fmt.Sprintf("%s%v is %v, which %v cannot hold; it is injected as %v",
				t.Name, subscriptsAt(t, i), data.Type.Value(word), t.Feeds, t.Feeds.Value(fitted)))
			return
		}
	}
}

// subscriptsAt returns the subscripts of the element at a row-major position.
func subscriptsAt(t *ir.Tensor, position int) trace.Coord {
	index := t.Origin
	for axis, extent := range slices.Backward(t.Shape) {
		index[axis] += int64(position % extent)
		position /= extent
	}
	return ir.Coord(index, len(t.Shape))
}

// randomData returns floats from -1 up to 1, or integers of the type's width or
// 8 bits, whichever is less. Baselines hold digests of runs on them, so the values must never change.
func randomData(t *ir.Tensor, seed uint64) *tensor.Tensor {
	name := fnv.New64a()
	name.Write([]byte(t.Name))
	source := rand.NewPCG(seed, name.Sum64())
	data := sim.NewTensor(t, trace.Float64)
	fed := number.Of(t.Feeds)
	spare := 64 - min(fed.Bits, 8)
	for i := range data.Floats {
		switch x := source.Uint64(); fed.Kind {
		case number.Signed:
			data.Floats[i] = float64(int64(x) >> spare)
		case number.Unsigned:
			data.Floats[i] = float64(x >> spare)
		default:
			data.Floats[i] = float64(int64(x)>>10) * 0x1p-53
		}
	}
	return data
}

// listedData keeps integers as such if a float64 would round them on their way to a wide recurrence.
func listedData(t *ir.Tensor) *tensor.Tensor {
	all := func(is func(ir.Number) bool) bool {
		return !slices.ContainsFunc(t.Data.Values, func(n ir.Number) bool { return !is(n) })
	}
	typ := trace.Float64
	switch {
	case !number.Of(t.Feeds).IsWide():
	case t.Feeds.IsUnsigned() && all(func(n ir.Number) bool { return n.Large || n.IsInt && n.Int >= 0 }):
		typ = trace.Uint64
	case all(func(n ir.Number) bool { return n.IsInt }):
		typ = trace.Int64
	}
	data := sim.NewTensor(t, typ)
	for i, n := range t.Data.Values {
		sim.WordsOf(data)[i] = eval.Constant(n, typ)
	}
	return data
}

func (p *Plan) computedData(t *ir.Tensor) (*tensor.Tensor, error) {
	data := sim.NewTensor(t, t.Data.Formula.Type)
	machine := eval.Compile(t.Data.Formula, data.Type, nil).Machine(lanes.Width)
	words := sim.WordsOf(data)
	rank := max(len(t.Shape), 1)
	last := t.Origin
	for i, extent := range t.Shape {
		last[i] += int64(extent) - 1
	}
	step := poly.Unit(rank - 1).Point()
	for first, n := range poly.NewBox(rank, t.Origin, last).Lines() {
		at := first.Point()
		for part := range slices.Chunk(words[:n], lanes.Width) {
			if lane := machine.Run(part, &at, &step); lane >= 0 {
				at.Advance(&step, int64(lane))
				return nil, p.program.ir.File.Errorf(t.Data.Pos, "%s in the data for %s%v", machine.Cause(), t.Name, ir.Coord(at.Vec(), len(t.Shape)))
			}
			at.Advance(&step, lanes.Width)
		}
		words = words[n:]
	}
	return data, nil
}
