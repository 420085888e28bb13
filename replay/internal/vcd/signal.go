package vcd

import (
	"encoding/binary"
	"errors"
	"math"
	"strconv"
)

// A Signal is the value of a watched variable, in the current step and before it.
type Signal struct {
	now, before []planes // the least significant first
	changedIn   uint64   // the step
	width       int
	real        bool
	noticed     bool
	name        string
}

// planes are 64 bits of a value, and which of them are x or z.
type planes struct{ bits, unknown uint64 }

// watch returns the signal of v, which starts as unknown.
func (r *Reader) watch(v *Var) *Signal {
	if s := r.watched[v.code]; s != nil {
		return s
	}
	s := &Signal{width: v.Width(), real: v.IsReal(), name: v.Name}
	if s.real {
		s.width = 64
	}
	n := (s.width + 63) / 64
	both := make([]planes, 2*n)
	for i := range both {
		both[i].unknown = math.MaxUint64
	}
	s.now = both[:n]
	s.before = both[n:]
	r.watched[v.code] = s
	return s
}

// What a character of a value stands for. The letters are those of Verilog and VHDL.
const (
	notDigit = iota
	zero
	one
	unknown
)

var digits = [256]uint8{
	'0': zero, 'l': zero, 'L': zero, '1': one, 'h': one, 'H': one,
	'x': unknown, 'X': unknown, 'z': unknown, 'Z': unknown, 'u': unknown, 'U': unknown, 'w': unknown, 'W': unknown, '-': unknown,
}

var (
	errNotBits = errors.New("is not made of 0, 1, x and z")
	errNotReal = errors.New("is not a real number")
	errTooWide = errors.New("has more bits than the variable")
)

func (s *Signal) set(step uint64, form byte, text []byte) error {
	if s.changedIn != step {
		s.changedIn = step
		s.now, s.before = s.before, s.now
	}
	switch {
	case s.real:
		return s.setReal(form, text)
	case form != 'b' || len(text) == 0:
		return errNotBits
	case len(text) > s.width:
		return errTooWide
	}
	// A short vector is filled with x if it starts with x or z, and otherwise with zeros.
	var fill planes
	if digits[text[0]] == unknown {
		fill.unknown = math.MaxUint64
	}
	for i := range s.now {
		start := max(len(text)-64, 0)
		word, ok := shiftIn(fill, text[start:])
		if !ok {
			return errNotBits
		}
		s.now[i] = word
		text = text[:start]
	}
	return nil
}

// shiftIn shifts digits into p from the right.
func shiftIn(p planes, text []byte) (_ planes, ok bool) {
	for ; len(text) >= 8; text = text[8:] {
		x := binary.BigEndian.Uint64(text) ^ 0x3030303030303030
		if x&^0x0101010101010101 != 0 {
			break
		}
		// The product gathers the low bits of the eight bytes in its top byte.
		p = planes{p.bits<<8 | x*0x0102040810204080>>56, p.unknown << 8}
	}
	for _, c := range text {
		p = planes{p.bits << 1, p.unknown << 1}
		if c|1 == '1' {
			p.bits |= uint64(c & 1)
			continue
		}
		switch digits[c] {
		case one:
			p.bits |= 1
		case unknown:
			p.unknown |= 1
		case notDigit:
			return p, false
		}
	}
	return p, true
}

func (s *Signal) setReal(form byte, text []byte) error {
	if form == 'b' && len(text) > 0 && digits[text[0]] == unknown {
		s.now[0] = planes{unknown: math.MaxUint64}
		return nil
	}
	x, err := strconv.ParseFloat(string(text), 64)
	if string(text) == "-nan" { // as C prints it
		x = math.NaN()
	} else if form != 'r' || err != nil {
		return errNotReal
	}
	s.now[0] = planes{bits: math.Float64bits(x)}
	return nil
}

// A Slice is up to 64 adjacent bits of a signal, or all of a real.
type Slice struct {
	// Name is as the file has it, with the bits that were chosen.
	Name   string
	Width  int
	reader *Reader
	signal *Signal
	low    int // the place of its least significant bit
}

// IsReal reports whether the bits are those of a float64.
func (s *Slice) IsReal() bool { return s.signal.real }

// IsPart reports whether the slice leaves out some bits of its signal.
func (s *Slice) IsPart() bool { return s.Width < s.signal.width }

// Notice makes a change of the slice's signal set [Reader.Changed].
func (s *Slice) Notice() { s.signal.noticed = true }

// Now returns the bits at the end of the current step, and whether none is x or z.
func (s *Slice) Now() (bits uint64, known bool) { return s.cut(s.signal.now) }

// Before is [Slice.Now] as the step began, which is what a flip-flop sees.
func (s *Slice) Before() (bits uint64, known bool) {
	if s.signal.changedIn == s.reader.step {
		return s.cut(s.signal.before)
	}
	return s.cut(s.signal.now)
}

func (s *Slice) cut(value []planes) (bits uint64, known bool) {
	i := uint(s.low) / 64
	shift := uint(s.low) % 64
	p := planes{value[i].bits >> shift, value[i].unknown >> shift}
	if int(shift)+s.Width > 64 {
		p.bits |= value[i+1].bits << (64 - shift)
		p.unknown |= value[i+1].unknown << (64 - shift)
	}
	mask := uint64(math.MaxUint64) >> (64 - uint(s.Width))
	return p.bits & mask, p.unknown&mask == 0
}
