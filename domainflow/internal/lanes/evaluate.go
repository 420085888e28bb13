package lanes

import (
	"slices"

	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/trace"
)

// evaluate is [Program.Assign] for any expression: it widens the inputs to words,
// has package eval compute, and narrows the result.
func (p *Program) evaluate(dst *Operand, f Formula) {
	var tensors []trace.Type
	for _, input := range f.Inputs[len(f.Expr.Reads):] {
		tensors = append(tensors, input.Type)
	}
	compiled := eval.Compile(f.Expr, dst.Type, tensors)
	inputs := slices.Clone(f.Inputs)
	for _, form := range compiled.Indices {
		inputs = append(inputs, f.Index(form))
	}
	words := make([]*Operand, len(inputs))
	for i, input := range inputs {
		words[i] = p.Temp(input.Type, WordKind(input.Type))
		p.Move(words[i], input)
	}
	machine, result := compiled.Machine(Width), p.Temp(dst.Type, WordKind(dst.Type))
	p.Call(func() {
		s := p.Part
		if s.Taper == 0 && s.Len == p.pitch { // the rows lie end to end
			s = Shape{Rows: 1, Len: s.Rows * s.Len}
		}
		for row := range s.Rows {
			n := s.Len + row*s.Taper
			for i, input := range words {
				machine.In[i] = WordRow(input, row, n)
			}
			if bad := int64(machine.RunGathered(WordRow(result, row, n))); bad >= 0 {
				p.halt()
				f.Fail(row+bad/p.pitch, bad%p.pitch, machine.Cause())
				return
			}
		}
	})
	p.Move(dst, result)
	for _, temp := range append(words, result) {
		p.release(temp)
	}
}
