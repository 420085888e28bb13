package lanes

import "github.com/systole/systole/trace"

// Width is the most lanes in one part of a shape. All passes run on one part
// before the next, which keeps their temporaries in the first-level cache.
const Width = 1024

// A pass sets each lane of dst from the same lane of its operands, any of which may be dst itself.
type pass struct {
	run          kernel
	shape        *Shape
	dst, a, b, c *Operand

	// A pass sets found to have react called after it. The vector passes on floats
	// do if a result is not finite, which spares a second look at each.
	found, checksFinite bool
	react               func()
}

type kernel func(*pass)

// A Program is passes to run in order on one goroutine. The zero Program has none.
type Program struct {
	// Part is what the passes are working on: the lanes of the whole shape from
	// lane FirstLane of row FirstRow. Operands are moved to its start.
	Part                Shape
	FirstRow, FirstLane int64

	// OneLane promises, before any pass is added, that every shape will have one lane.
	OneLane bool

	passes    []pass
	inParts   bool // some operand has room for only Width lanes
	outside   []*Operand
	temps     []*Operand
	pitch     int64 // the temporaries' Across
	free      [kinds][]*Operand
	constants map[constantKey]*Operand
}

type constantKey struct {
	word uint64
	typ  trace.Type
}

// Operand returns a new operand of the program, to be aimed before each run.
func (p *Program) Operand(t trace.Type, k Kind, step int64) *Operand {
	o := &Operand{Type: t, Kind: k, Step: step}
	p.outside = append(p.outside, o)
	return o
}

// Ramp is [Program.Operand] for integers that advance evenly, and need no buffer.
func (p *Program) Ramp(step int64) *Operand {
	o := p.Operand(trace.Int64, Int64, step)
	o.Ramp = true
	return o
}

// Temp returns room for the values of one part, with adjacent lanes.
func (p *Program) Temp(t trace.Type, k Kind) *Operand {
	if last := len(p.free[k]) - 1; last >= 0 {
		spare := p.free[k][last]
		p.free[k] = p.free[k][:last]
		return p.addTemp(spare.Buffer, t, k)
	}
	return p.addTemp(NewBuffer(k, Width), t, k)
}

func (p *Program) addTemp(b Buffer, t trace.Type, k Kind) *Operand {
	o := &Operand{Buffer: b, Type: t, Kind: k, Step: 1}
	p.temps = append(p.temps, o)
	p.inParts = true
	return o
}

// release lets later passes reuse a temporary's memory.
func (p *Program) release(temp *Operand) { p.free[temp.Kind] = append(p.free[temp.Kind], temp) }

// constant returns an operand with one value in every lane.
func (p *Program) constant(word uint64, t trace.Type, k Kind) *Operand {
	key := constantKey{word, t}
	if o := p.constants[key]; o != nil && o.Kind == k {
		return o
	}
	one := &Operand{Buffer: BufferIn([]uint64{word}, WordKind(t))}
	o := &Operand{Buffer: NewBuffer(k, Width), Type: t, Kind: k, Step: 1}
	caster(k, WordKind(t))(&pass{shape: &Shape{1, Width, 0}, dst: o, a: one})
	if p.constants == nil {
		p.constants = map[constantKey]*Operand{}
	}
	p.constants[key] = o
	p.inParts = true
	return o
}

// add appends a pass. Operands that it lacks repeat the last.
func (p *Program) add(run kernel, dst *Operand, operands ...*Operand) {
	last := len(operands) - 1
	p.passes = append(p.passes, pass{run: run, shape: &p.Part, dst: dst, a: operands[0], b: operands[min(1, last)], c: operands[min(2, last)]})
}

// Call appends a pass that calls f for each part.
func (p *Program) Call(f func()) { p.add(func(*pass) { f() }, nil, nil) }

// Watch appends a pass that looks for NaNs among floats while *on is set, and for
// infinities unless they are allowed. It calls found with the first one of a part.
func (p *Program) Watch(o *Operand, on *bool, allowInfinite bool, found func(row, lane int64)) {
	if p.IsEmpty() || p.last().dst != o || !p.last().checksFinite {
		p.add(finiteScan(o), o, o)
	}
	p.last().react = func() {
		if !*on {
			return
		}
		if row, lane, ok := firstNonFiniteOf(o, &p.Part, allowInfinite); ok {
			found(row, lane)
		}
	}
}

func (p *Program) last() *pass { return &p.passes[len(p.passes)-1] }

// halt keeps every pass from running again.
func (p *Program) halt() { p.passes = nil }

// IsEmpty reports whether the program has no pass.
func (p *Program) IsEmpty() bool { return len(p.passes) == 0 }

// Run runs the passes on a shape. It may leave the operands moved.
func (p *Program) Run(s Shape) {
	if pitch := min(s.longest(), Width); pitch != p.pitch {
		p.pitch = pitch
		for _, temp := range p.temps {
			temp.Across = pitch
		}
	}
	if !p.Fits(s) {
		p.runInParts(s)
		return
	}
	p.Part = s
	p.Repeat()
}

// Fits reports whether a shape is run in one part.
func (p *Program) Fits(s Shape) bool { return !p.inParts || s.Rows*s.longest() <= Width }

// Repeat is [Program.Run] on the shape that was last run, which must fit.
func (p *Program) Repeat() {
	for i := 0; i < len(p.passes); i++ { //nolint:intrange // a pass may halt the program
		s := &p.passes[i]
		s.run(s)
		if s.found && s.react != nil {
			s.react()
		}
	}
}

func (p *Program) runInParts(s Shape) {
	rows := Width / p.pitch
	for row := int64(0); row < s.Rows; row += rows {
		length := s.Len + row*s.Taper
		for lane := int64(0); lane < length; lane += Width {
			p.moveTo(row, lane)
			p.Part = Shape{min(rows, s.Rows-row), min(length-lane, Width), s.Taper}
			p.Repeat()
		}
	}
	p.FirstRow, p.FirstLane = 0, 0
}

func (p *Program) moveTo(row, lane int64) {
	for _, o := range p.outside {
		o.At = o.Index(row-p.FirstRow, lane-p.FirstLane)
	}
	p.FirstRow, p.FirstLane = row, lane
}
