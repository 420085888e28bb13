package sim

import (
	"sync"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/lanes"
	"github.com/systole/systole/trace"
)

// An injection that only reads a tensor takes its values from a copy in the
// recurrence's own lanes. So each element is converted and checked once and in
// order, however often and however scattered it is injected.

// A convertedInput is such a copy.
type convertedInput struct {
	lanes.Buffer
	allFinite bool
}

type inputKey struct {
	tensor  *ir.Tensor
	via, to trace.Type
}

// An inputCache holds the copies of a run. Any number of goroutines may use it at once.
type inputCache struct {
	mu        sync.Mutex
	converted map[inputKey]convertedInput
}

// onlyRead returns the tensor read that is all of an injection, or nil.
func onlyRead(def *ir.Definition) *ir.TensorRead {
	if e := def.Expr; len(e.Tensors) == 1 && e.Nodes[len(e.Nodes)-1].Op == ir.OpTensor {
		return &e.Tensors[0]
	}
	return nil
}

// ConvertedBytes returns the most memory that the copies of a domain's inputs take.
func ConvertedBytes(d *ir.Domain) (bytes float64) {
	seen := map[inputKey]bool{}
	for _, in := range d.Injections {
		read := onlyRead(in)
		if read == nil || in.Rec.Type == trace.Float64 && read.Tensor.Writer == nil {
			continue
		}
		if key := (inputKey{read.Tensor, in.Expr.Type, in.Rec.Type}); !seen[key] {
			seen[key] = true
			bytes += float64(read.Tensor.Size()) * float64(lanes.KindOf(in.Rec.Type).Size())
		}
	}
	return bytes
}

// converted returns the copy for an injection that has an onlyRead.
func (r *Run) converted(in *ir.Definition) convertedInput {
	c, key := r.inputs, inputKey{onlyRead(in).Tensor, in.Expr.Type, in.Rec.Type}
	c.mu.Lock()
	defer c.mu.Unlock()
	if input, known := c.converted[key]; known {
		return input
	}
	var p lanes.Program
	contents, size := r.contents(key.tensor), int64(key.tensor.Size())
	src := p.Operand(contents.Type, lanes.WordKind(contents.Type), 1)
	src.Buffer = lanes.BufferIn(WordsOf(contents), src.Kind)
	dst := src
	if src.Type != key.to || src.Type != key.via || src.Kind != lanes.KindOf(key.to) {
		dst = p.Operand(key.to, lanes.KindOf(key.to), 1)
		dst.Buffer = lanes.NewBuffer(dst.Kind, size)
		p.Assign(dst, lanes.Formula{Expr: in.Expr, Inputs: []*lanes.Operand{src}})
	}
	input := convertedInput{dst.Buffer, true}
	if !key.to.IsInt() {
		p.Watch(dst, &input.allFinite, false, func(_, _ int64) { input.allFinite = false })
	}
	p.Run(lanes.Shape{Rows: 1, Len: size})
	if c.converted == nil {
		c.converted = map[inputKey]convertedInput{}
	}
	c.converted[key] = input
	return input
}

// isSurelyFinite reports whether the values of an injection need no watching.
func (r *Run) isSurelyFinite(in *ir.Definition) bool {
	root := in.Expr.Nodes[len(in.Expr.Nodes)-1]
	switch {
	case r.Faults != nil:
		return false
	case onlyRead(in) != nil:
		return r.converted(in).allFinite
	}
	return root.Op == ir.OpConst && root.Number.Float == 0
}
