package eval

import (
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/trace"
)

// A Machine runs a kernel on one goroutine.
type Machine struct {
	// In holds a row for each of the expression's reads and then each of its
	// tensor reads. The caller fills or replaces them before each Run.
	In [][]uint64
	// Scratch has room for a row of each input.
	Scratch [][]uint64

	kernel    *Kernel
	registers [][]uint64
	args      []float64
}

// Machine returns a machine for rows of up to width words.
func (k *Kernel) Machine(width int) *Machine {
	m := &Machine{kernel: k, registers: slices.Collect(slices.Chunk(make([]uint64, k.registers*width), width))}
	m.In, m.Scratch = m.registers[:k.inputs], slices.Clone(m.registers[:k.inputs])
	for word, register := range k.constants {
		Ramp(m.registers[register], int64(word), 0)
	}
	return m
}

// Run computes the expression at len(dst) points, from at on, a step apart. An
// input may be dst itself. It returns the first place whose value needs an
// integer division by zero, or -1.
func (m *Machine) Run(dst []uint64, at, step *poly.Point) int {
	k := m.kernel
	for i := range k.Indices {
		Ramp(m.In[k.inputs-len(k.Indices)+i][:len(dst)], k.Indices[i].Eval(at), k.Indices[i].Step(step))
	}
	return m.RunGathered(dst)
}

// Place gives one word of each index input its value at p, for [Machine.RunGathered].
func (m *Machine) Place(word int, p *poly.Point) {
	for i := range m.kernel.Indices {
		m.In[len(m.In)-len(m.kernel.Indices)+i][word] = uint64(m.kernel.Indices[i].Eval(p))
	}
}

// RunGathered is Run for points that are not in a row, each given by [Machine.Place].
func (m *Machine) RunGathered(dst []uint64) int {
	k, r, n := m.kernel, m.registers, len(dst)
	r[k.inputs] = dst
	if k.divides {
		return m.runDividing(n)
	}
	for i := range k.steps {
		if s := &k.steps[i]; s.op != nil {
			s.op(r[s.dst][:n], r[s.a][:n], r[s.b][:n], r[s.c][:n])
		} else {
			m.call(s, 0, n)
		}
	}
	return -1
}

// runDividing is Run for a kernel that can fail. All steps are computed for all
// words, chosen or not, so a zero divisor is an error only if its quotient would
// reach the result. That takes a closer look, before the result overwrites an input.
func (m *Machine) runDividing(n int) int {
	steps := m.kernel.steps
	last, clean := len(steps)-1, true
	for i := range steps[:last] {
		clean = m.step(&steps[i], 0, n) && clean
	}
	if !clean {
		tainted := make([]bool, len(m.registers))
		for i := range n {
			for j := range steps[:last] {
				s := &steps[j]
				spreads := m.taints(s, tainted, i)
				tainted[s.dst] = !m.step(s, i, i+1) || spreads
			}
			if tainted[steps[last].a] {
				return i
			}
		}
	}
	m.step(&steps[last], 0, n)
	return -1
}

// taints reports whether a step uses a tainted operand at word i.
func (m *Machine) taints(s *step, tainted []bool, i int) bool {
	a, b, c := tainted[s.a], tainted[s.b], tainted[s.c]
	switch yes := m.registers[s.a][i] != 0; {
	case s.call != nil:
		return slices.ContainsFunc(s.call.args, func(register int) bool { return tainted[register] })
	case s.code == ir.OpSelect:
		return a || yes && b || !yes && c
	case s.code == ir.OpAnd:
		return a || yes && b
	case s.code == ir.OpOr:
		return a || !yes && b
	}
	return a || b || c
}

// step runs s on some words, and reports whether no divisor was zero.
func (m *Machine) step(s *step, from, to int) bool {
	dst, a, b := m.registers[s.dst][from:to], m.registers[s.a][from:to], m.registers[s.b][from:to]
	clean := true
	switch {
	case s.op != nil:
		s.op(dst, a, b, m.registers[s.c][from:to])
	case s.call != nil:
		m.call(s, from, to)
	default:
		for i, divisor := range Ints(b) {
			if divisor == 0 {
				clean, divisor = false, 1
			}
			dst[i] = uint64(int64(a[i]) / divisor)
		}
	}
	return clean
}

func (m *Machine) call(s *step, from, to int) {
	for i := from; i < to; i++ {
		m.args = m.args[:0]
		for _, register := range s.call.args {
			m.args = append(m.args, Value(m.registers[register][i], s.call.typ).Float())
		}
		m.registers[s.dst][i] = Convert(math.Float64bits(s.call.f.Call(m.args...)), trace.Float64, s.call.typ)
	}
}
