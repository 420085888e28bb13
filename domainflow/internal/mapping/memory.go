package mapping

import (
	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/poly"
)

// A Memory is the buffers of a domain's operands, and its channel to DRAM.
type Memory struct {
	// Buffers has the bytes of each by operand, and under "" those of every other. A missing one has no limit.
	Buffers   map[string]int64
	Bandwidth float64 // bytes a cycle, or 0 for no limit
}

func (m *Memory) holds(operand string, bytes int64) bool {
	if m == nil {
		return true
	}
	size, limited := m.Buffers[operand]
	if !limited {
		size, limited = m.Buffers[""]
	}
	return !limited || bytes <= size
}

// Transfers are what a domain moves to and from DRAM.
type Transfers struct {
	Operands              []Operand
	ReadBytes, WriteBytes int64
	ChannelCycles         int64 // in which the channel is busy
}

// An Operand is an input tensor, or a recurrence whose computed values pass between folds.
type Operand struct {
	Name          string
	Need          int64 // the most bytes that wait between two folds
	Resident      bool  // that fits its buffer
	Read, Written int64 // bytes, in DRAM
}

// Transfers counts the bytes of a domain that has a timetable. Without a [Memory], no buffer has a limit.
func (it *Itinerary) Transfers() (_ *Transfers, err error) {
	if it.transfers != nil {
		return it.transfers, nil
	}
	defer poly.Recover(&err)
	spare := it.spare
	return it.countTransfers(it.Mapping.Memory, &spare, func(int, int64, int64) {})
}

func bytesOf(bits int64) int64 { return poly.CeilDiv(bits, 8) }

// countTransfers also reports the bytes of each fold, in order.
func (it *Itinerary) countTransfers(m *Memory, b *budget.Budget, moves func(place int, read, written int64)) (*Transfers, error) {
	operands, err := it.findOperands(b)
	if err != nil {
		return nil, err
	}
	folds, all := it.Timetable.Folds, &Transfers{}
	for _, o := range operands {
		var waiting, most int64
		for place := range folds {
			t := o.turnover(place)
			most = max(most, waiting+t.fresh-t.done)
			waiting += (t.fresh - t.done) * (1 + folds[place].repeats)
			most = max(most, waiting)
		}
		need := bytesOf(poly.Mul(most, o.bits))
		all.Operands = append(all.Operands, Operand{Name: o.name, Need: need, Resident: m.holds(o.name, need)})
	}
	outputBits := it.outputBits()
	for place := range folds {
		var read, written int64
		times := 1 + folds[place].repeats
		for i, o := range operands {
			reported := &all.Operands[i]
			in, out := o.moves(place, reported.Resident)
			reported.Read += in * times
			reported.Written += out * times
			read += in
			written += out
		}
		read, written = bytesOf(read), bytesOf(written+outputBits(place))
		all.ReadBytes = poly.Add(all.ReadBytes, poly.Mul(read, times))
		all.WriteBytes = poly.Add(all.WriteBytes, poly.Mul(written, times))
		moves(place, read, written)
	}
	for i := range all.Operands {
		o := &all.Operands[i]
		o.Read, o.Written = bytesOf(o.Read), bytesOf(o.Written)
	}
	return all, nil
}

// outputBits returns a function that gives the bits that a fold ejects.
func (it *Itinerary) outputBits() func(place int) int64 {
	t, scattered := it.Timetable, map[int]int64{}
	for i := range it.Ejections {
		s := &it.Ejections[i]
		scattered[it.Operand(s).Fold] += int64(s.length) * int64(it.Domain.Outputs[s.Output].Tensor.Type.Bits())
	}
	regular := perKind(t, func(f *Fold) (bits int64) {
		for _, x := range t.Exits {
			bits += poly.Mul(x.Ejections.Place(f.Index[:]).Count(), int64(x.Tensor.Type.Bits()))
		}
		return bits
	})
	return func(place int) int64 { return regular(place) + scattered[place] }
}

// perKind returns count for the fold at a place, and calls it once for each kind.
func perKind[T int64 | turnover](t *Timetable, count func(*Fold) T) func(place int) T {
	var last *foldKind
	var result T
	known := map[*foldKind]T{}
	return func(place int) T {
		f := &t.Folds[place]
		if f.kind == last {
			return result
		}
		var seen bool
		last = f.kind
		result, seen = known[last]
		if !seen {
			result = count(f)
			known[last] = result
		}
		return result
	}
}
