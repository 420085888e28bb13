package lanes

import (
	"unsafe"

	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/internal/number"
)

// Move appends passes that set dst to src, converted to dst's type.
func (p *Program) Move(dst, src *Operand) {
	native := kindTypes[dst.Kind] == dst.Type
	switch {
	case src.Ramp && dst.Type.IsInt() && native:
		p.add(rampers[dst.Kind], dst, src)
	case src.Ramp:
		words := p.Temp(src.Type, Int64)
		p.Move(words, src)
		p.Move(dst, words)
		p.release(words)
	case dst.Type.IsInt() && !src.Type.IsInt():
		p.add(saturator(dst.Kind, src.Kind), dst, src)
	case native || keeps(dst.Type, src.Type):
		p.cast(dst, src)
	default:
		from, to := p.Temp(src.Type, WordKind(src.Type)), p.Temp(dst.Type, WordKind(dst.Type))
		p.cast(from, src)
		p.add(wordConverter(number.Of(dst.Type), number.Of(src.Type)), to, from)
		p.cast(dst, to)
		p.release(from)
		p.release(to)
	}
}

// cast appends a pass that converts lanes as Go does.
func (p *Program) cast(dst, src *Operand) {
	run := vectorCasts[[2]Kind{dst.Kind, src.Kind}]
	if run == nil || p.OneLane || dst.Step != 1 || src.Step != 1 {
		run = caster(dst.Kind, src.Kind)
	}
	p.add(run, dst, src)
}

func caster(to, from Kind) kernel { return casters[from][to] }

var casters = [kinds][kinds]kernel{
	castersFrom[int8](), castersFrom[int16](), castersFrom[int32](), castersFrom[int64](),
	castersFrom[uint8](), castersFrom[uint16](), castersFrom[uint32](), castersFrom[uint64](),
	castersFrom[float32](), castersFrom[float64](),
}

func castersFrom[From Lane]() [kinds]kernel {
	return [kinds]kernel{
		cast[int8, From], cast[int16, From], cast[int32, From], cast[int64, From],
		cast[uint8, From], cast[uint16, From], cast[uint32, From], cast[uint64, From],
		cast[float32, From], cast[float64, From],
	}
}

func cast[To, From Lane](s *pass) {
	dst, src, shape := s.dst, s.a, s.shape
	if shape.Rows|shape.Len == 1 {
		*laneAt[To](dst, dst.At) = To(*laneAt[From](src, src.At))
		return
	}
	toStep, fromStep := dst.Step*int64(unsafe.Sizeof(To(0))), src.Step*int64(unsafe.Sizeof(From(0)))
	for row := range shape.Rows {
		to, from := unsafe.Pointer(laneAt[To](dst, dst.Index(row, 0))), unsafe.Pointer(laneAt[From](src, src.Index(row, 0)))
		var toOffset, fromOffset int64
		for range shape.Len + row*shape.Taper {
			*(*To)(unsafe.Add(to, toOffset)) = To(*(*From)(unsafe.Add(from, fromOffset)))
			toOffset += toStep
			fromOffset += fromStep
		}
	}
}

func saturator(to, from Kind) kernel {
	if from == Float32 {
		return saturatorsFrom[float32]()[to]
	}
	return saturatorsFrom[float64]()[to]
}

func saturatorsFrom[From float]() []kernel {
	return []kernel{
		saturate[int8, From], saturate[int16, From], saturate[int32, From], saturate[int64, From],
		saturate[uint8, From], saturate[uint16, From], saturate[uint32, From], saturate[uint64, From],
	}
}

// saturate truncates the floats that are well within range, and leaves the others to their format.
func saturate[To integer, From float](s *pass) {
	dst, src := *s.dst, *s.a
	format := number.Of(dst.Type)
	least, greatest := format.Range()
	lo, hi := format.Float(least), format.Float(greatest)
	for row := range s.shape.Rows {
		to, from := dst.Index(row, 0), src.Index(row, 0)
		for range s.shape.Len + row*s.shape.Taper {
			if x := float64(*laneAt[From](&src, from)); x >= lo && x < hi {
				*laneAt[To](&dst, to) = To(x)
			} else {
				*laneAt[To](&dst, to) = To(format.FromFloat(x))
			}
			to += dst.Step
			from += src.Step
		}
	}
}

var rampers = []kernel{ramp[int8], ramp[int16], ramp[int32], ramp[int64], ramp[uint8], ramp[uint16], ramp[uint32], ramp[uint64]}

func ramp[To integer](s *pass) {
	dst, src := *s.dst, *s.a
	for row := range s.shape.Rows {
		to, value := dst.Index(row, 0), src.Index(row, 0)
		for range s.shape.Len + row*s.shape.Taper {
			*laneAt[To](&dst, to) = To(value)
			to += dst.Step
			value += src.Step
		}
	}
}

// WordRow returns n adjacent lanes of 64 bits, as package eval holds them.
func WordRow(o *Operand, row, n int64) []uint64 { return Row[uint64](o, row, n) }

// wordConverter returns the pass that converts words from one format to another.
func wordConverter(to, from *number.Format) kernel {
	convert := func(dst, src []uint64) {
		for i, word := range src {
			dst[i] = to.Convert(word, from)
		}
	}
	if !to.IsInt() && !from.IsInt() {
		convert = eval.Rounder(to)
	}
	return func(s *pass) {
		for row := range s.shape.Rows {
			n := s.shape.Len + row*s.shape.Taper
			convert(WordRow(s.dst, row, n), WordRow(s.a, row, n))
		}
	}
}
