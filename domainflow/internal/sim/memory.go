package sim

import (
	"slices"

	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/tensor"
	"github.com/systole/systole/trace"
)

// Memory is the tensors of one run of a program.
type Memory struct {
	Inputs, Outputs map[*ir.Tensor]*tensor.Tensor
}

// NewMemory returns the given inputs, and no outputs yet.
func NewMemory(inputs map[*ir.Tensor]*tensor.Tensor) *Memory {
	return &Memory{inputs, map[*ir.Tensor]*tensor.Tensor{}}
}

// Prepare makes the outputs of a domain that is about to run.
func (m *Memory) Prepare(d *ir.Domain) {
	for _, out := range d.Outputs {
		m.Output(out.Tensor)
	}
}

// Output returns what has been written to t, making it if nothing has.
func (m *Memory) Output(t *ir.Tensor) *tensor.Tensor {
	if m.Outputs[t] == nil {
		m.Outputs[t] = newOutput(t)
	}
	return m.Outputs[t]
}

// Release frees outputs that nothing will read again.
func (m *Memory) Release(outputs []*ir.Tensor) {
	for _, t := range outputs {
		delete(m.Outputs, t)
	}
}

// NewTensor returns a tensor of zeros.
func NewTensor(t *ir.Tensor, typ trace.Type) *tensor.Tensor {
	result := &tensor.Tensor{Shape: slices.Clone(t.Shape), Type: typ}
	if typ.IsInt() {
		result.Ints = Dense[int64](t.Size())
	} else {
		result.Floats = Dense[float64](t.Size())
	}
	return result
}

// WordsOf returns the elements of t as words.
func WordsOf(t *tensor.Tensor) []uint64 {
	if t.Type.IsInt() {
		return eval.Words(t.Ints)
	}
	return eval.Words(t.Floats)
}

// contents returns a tensor as the domain reads it.
func (r *Run) contents(t *ir.Tensor) *tensor.Tensor {
	if t.Writer != nil && t.Writer != r.Domain {
		return r.memory.Outputs[t]
	}
	return r.memory.Inputs[t]
}

// unwrite makes the outputs of a domain as they were before it ran.
func (m *Memory) unwrite(d *ir.Domain) {
	for _, out := range d.Outputs {
		m.Outputs[out.Tensor] = newOutput(out.Tensor)
	}
}

func newOutput(t *ir.Tensor) *tensor.Tensor {
	output := NewTensor(t, t.Type)
	output.Unwritten = slices.Repeat([]bool{true}, t.Size())
	return output
}
