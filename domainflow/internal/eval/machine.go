package eval

import (
	"errors"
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
	marks     []mark // by register, for the one word being followed
	failure   mark
	batch     ir.Batch
}

// Machine returns a machine for rows of up to width words.
func (k *Kernel) Machine(width int) *Machine {
	m := &Machine{kernel: k, registers: slices.Collect(slices.Chunk(make([]uint64, k.registers*width), width))}
	m.In = m.registers[:k.inputs]
	m.Scratch = slices.Clone(m.In)
	for word, register := range k.constants {
		Ramp(m.registers[register], int64(word), 0)
	}
	return m
}

// Run computes the expression at len(dst) points, from at on, a step apart. An
// input may be dst itself. It returns the first place whose value cannot be
// computed, as [Machine.Cause] then explains, or -1.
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
	k := m.kernel
	r := m.registers
	n := len(dst)
	r[k.inputs] = dst
	if k.guarded {
		return m.runGuarded(n)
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

// Cause says why the last run failed, in words such as "integer division by zero".
func (m *Machine) Cause() string { return m.failure.broken.cause(m.failure.operand) }

// Once computes e at one point, from the words of its reads and then of its tensor reads.
func Once(e *ir.Expr, result trace.Type, tensors []trace.Type, operands []uint64, at *poly.Point) (uint64, error) {
	m := Compile(e, result, tensors).Machine(1)
	for i, word := range operands {
		m.In[i][0] = word
	}
	dst := make([]uint64, 1)
	if m.Run(dst, at, new(poly.Point)) >= 0 {
		return 0, errors.New(m.Cause())
	}
	return dst[0], nil
}

// Fold computes one node of type t whose operands are numbers.
func Fold(node *ir.Node, t trace.Type, operands []ir.Number) (trace.Value, error) {
	e := &ir.Expr{Type: t}
	last := *node
	last.Args = nil
	for i, n := range operands {
		e.Nodes = append(e.Nodes, ir.Node{Op: ir.OpConst, Number: n})
		last.Args = append(last.Args, i)
	}
	e.Nodes = append(e.Nodes, last)
	word, err := Once(e, t, nil, nil, new(poly.Point))
	return t.Value(word), err
}

// A mark is what went wrong on the way to a value.
type mark struct {
	broken     *requirement
	operand    uint64 // that broke it
	overflowed bool
}

func (m mark) with(other mark) mark {
	if m.broken == nil {
		m.broken, m.operand = other.broken, other.operand
	}
	m.overflowed = m.overflowed || other.overflowed
	return m
}

// runGuarded is Run for a kernel that can fail. All steps are computed for all
// words, chosen or not, so a fault counts only if it would reach the result. That
// takes a closer look, before the result overwrites an input.
func (m *Machine) runGuarded(n int) int {
	steps := m.kernel.steps
	last := &steps[len(steps)-1]
	var seen mark
	for i := range len(steps) - 1 {
		seen = seen.with(m.step(&steps[i], 0, n))
	}
	m.batch.Overflowed = append(m.batch.Overflowed[:0], make([]bool, n)...)
	for i := 0; i < n && seen != (mark{}); i++ {
		m.failure = m.follow(i)
		if m.failure.broken != nil {
			return i
		}
		m.batch.Overflowed[i] = m.failure.overflowed
	}
	if w := m.kernel.watch; w != nil {
		m.batch.Coords = m.batch.Coords[:0]
		for _, register := range w.coords {
			m.batch.Coords = append(m.batch.Coords, m.registers[register][:n])
		}
		m.batch.Computed = m.registers[w.computed][:n]
		m.batch.Stored = m.registers[last.a][:n]
		w.report(&m.batch)
	}
	m.step(last, 0, n)
	return -1
}

// follow computes word i again, and returns the mark of its result.
func (m *Machine) follow(i int) mark {
	if m.marks == nil {
		m.marks = make([]mark, len(m.registers))
	}
	steps := m.kernel.steps
	for j := range len(steps) - 1 {
		s := &steps[j]
		inherited := m.inherited(s, i)
		m.marks[s.dst] = inherited.with(m.step(s, i, i+1))
	}
	return m.marks[steps[len(steps)-1].a]
}

// inherited returns the marks of the operands that a step uses at word i.
func (m *Machine) inherited(s *step, i int) (all mark) {
	if s.call != nil {
		for _, register := range s.call.args {
			all = all.with(m.marks[register])
		}
		return all
	}
	a, b, c := m.marks[s.a], m.marks[s.b], m.marks[s.c]
	if s.code != ir.OpSelect && s.code != ir.OpAnd && s.code != ir.OpOr {
		return a.with(b).with(c)
	}
	switch yes := s.format.Float(m.registers[s.a][i]) != 0; {
	case s.code == ir.OpSelect && !yes:
		return a.with(c)
	case s.code == ir.OpAnd && !yes, s.code == ir.OpOr && yes:
		return a
	}
	return a.with(b)
}

// step runs s on some words, and says what went wrong in any of them.
func (m *Machine) step(s *step, from, to int) (found mark) {
	if s.call != nil {
		m.call(s, from, to)
		return found
	}
	a, b, c := m.registers[s.a][from:to], m.registers[s.b][from:to], m.registers[s.c][from:to]
	if s.needs != nil && from < to && s.needs.broken(b) {
		found = mark{broken: s.needs, operand: b[0]}
	}
	found.overflowed = s.overflows != nil && from < to && s.overflows(a, b, c)
	s.op(m.registers[s.dst][from:to], a, b, c)
	return found
}

func (m *Machine) call(s *step, from, to int) {
	for i := from; i < to; i++ {
		m.args = m.args[:0]
		for _, register := range s.call.args {
			m.args = append(m.args, s.format.Float(m.registers[register][i]))
		}
		m.registers[s.dst][i] = s.format.FromFloat(s.call.f.Call(m.args...))
	}
}
