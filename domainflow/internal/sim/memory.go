package sim

import (
	"slices"

	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/tensor"
	"github.com/systole/systole/trace"
)

// Memory is the tensors of one run of a program.
type Memory struct {
	Inputs, Outputs map[*ir.Tensor]*tensor.Tensor
}

// NewMemory returns the given inputs, and p's outputs with nothing written.
func NewMemory(p *ir.Program, inputs map[*ir.Tensor]*tensor.Tensor) *Memory {
	m := &Memory{inputs, map[*ir.Tensor]*tensor.Tensor{}}
	for _, t := range p.Tensors {
		if t.Writer != nil {
			m.Outputs[t] = NewTensor(t, t.Type)
			m.Outputs[t].Unwritten = slices.Repeat([]bool{true}, t.Size())
		}
	}
	return m
}

// NewTensor returns a tensor of zeros.
func NewTensor(t *ir.Tensor, typ trace.Type) *tensor.Tensor {
	result := &tensor.Tensor{Shape: slices.Clone(t.Shape), Type: typ}
	if typ.IsInt() {
		result.Ints = make([]int64, t.Size())
	} else {
		result.Floats = make([]float64, t.Size())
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

// The names of the ports for values that pass between folds.
const (
	SpillPort   = "spill"
	RefetchPort = "refetch"
)

// A Port is a way between a domain and memory.
type Port struct {
	Name      string
	WordBytes int64
	Writes    bool
	Meter
}

// Port returns the port with a name, adding it if it is new.
func (r *Run) Port(name string, typ trace.Type, writes bool) *Port {
	for _, p := range r.Ports {
		if p.Name == name {
			return p
		}
	}
	p := &Port{Name: name, WordBytes: int64(typ.Bits() / 8), Writes: writes}
	r.Ports = append(r.Ports, p)
	return p
}

// A formula is an expression with its tensor reads bound to memory.
type formula struct {
	machine *eval.Machine
	first   int // the machine's input for the first tensor read
	loads   []load
}

type load struct {
	words    []uint64
	position poly.Affine
	port     *Port
}

func (r *Run) bind(e *ir.Expr, result trace.Type, width int) formula {
	f := formula{first: len(e.Reads)}
	var types []trace.Type
	for _, read := range e.Tensors {
		t := read.Tensor
		contents, moved := r.memory.Inputs[t], t.Feeds
		if t.Writer != nil && t.Writer != r.Domain {
			contents, moved = r.memory.Outputs[t], t.Type
		}
		types = append(types, contents.Type)
		f.loads = append(f.loads, load{WordsOf(contents), t.Offset(read.Index).Lean(), r.Port(t.Name+" read", moved, false)})
	}
	f.machine = eval.Compile(e, result, types).Machine(width)
	return f
}

// run is [eval.Machine.Run] with the tensors read first.
func (f *formula) run(dst []uint64, at, step *poly.Point) int {
	for i := range f.loads {
		l := &f.loads[i]
		f.machine.In[f.first+i] = eval.Gather(f.machine.Scratch[f.first+i][:len(dst)], l.words, l.position.Eval(at), l.position.Step(step))
	}
	return f.machine.Run(dst, at, step)
}

// count counts the reads of n points.
func (f *formula) count(tick int64, n int) {
	for i := range f.loads {
		f.loads[i].port.Add(tick, int64(n))
	}
}
