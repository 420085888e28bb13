package mapping

import (
	"errors"
	"math"
	"math/big"
	"strconv"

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
	return it.countTransfers(&spare, func(int, int64, int64) {})
}

func bytesOf(bits int64) int64 { return poly.CeilDiv(bits, 8) }

// countTransfers also reports the bytes of each fold, in order.
func (it *Itinerary) countTransfers(b *budget.Budget, moves func(place int, read, written int64)) (*Transfers, error) {
	operands, err := it.findOperands(b)
	if err != nil {
		return nil, err
	}
	folds, all := it.Timetable.Folds, &Transfers{}
	for _, o := range operands {
		var waiting, most int64
		for place := range folds {
			t := o.turnover(place)
			waiting += t.fresh - t.done
			most = max(most, waiting)
		}
		need := bytesOf(poly.Mul(most, o.bits))
		all.Operands = append(all.Operands, Operand{Name: o.name, Need: need, Resident: it.Mapping.Memory.holds(o.name, need)})
	}
	outputBits := it.outputBits()
	for place := range folds {
		var read, written int64
		for i, o := range operands {
			reported := &all.Operands[i]
			in, out := o.moves(place, reported.Resident)
			reported.Read += in
			reported.Written += out
			read += in
			written += out
		}
		read, written = bytesOf(read), bytesOf(written+outputBits(place))
		all.ReadBytes = poly.Add(all.ReadBytes, read)
		all.WriteBytes = poly.Add(all.WriteBytes, written)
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

// A channel says how long bytes take.
type channel struct {
	rate  *big.Rat // nil for no limit
	known map[int64]int64
}

// newChannel takes a bandwidth as the decimal that it was written as, so that 3 bytes at 0.1 take 30 cycles.
func newChannel(bandwidth float64) channel {
	if bandwidth == 0 {
		return channel{}
	}
	rate, _ := new(big.Rat).SetString(strconv.FormatFloat(bandwidth, 'g', -1, 64))
	return channel{rate, map[int64]int64{}}
}

// longestStall bounds the ticks of a run with stalls, far below where they would overflow.
const longestStall = 1 << 58

func (c channel) cycles(bytes int64) int64 {
	if c.rate == nil {
		return 0
	}
	cycles, known := c.known[bytes]
	if !known {
		scaled := new(big.Int).Mul(big.NewInt(bytes), c.rate.Denom())
		whole, rest := scaled.QuoRem(scaled, c.rate.Num(), new(big.Int))
		cycles = longestStall
		if whole.Cmp(big.NewInt(longestStall)) < 0 {
			cycles = whole.Int64() + int64(rest.Sign())
		}
		c.known[bytes] = cycles
	}
	return cycles
}

// stall delays the folds until the channel, which may work one fold ahead, keeps up with them.
func (it *Itinerary) stall(b *budget.Budget) (err error) {
	t := it.Timetable
	if err := b.Claim("the stalls", 24*float64(len(t.Folds))); err != nil {
		return err
	}
	t.stalled = make([]int64, len(t.Folds))
	// The first fold has the ticks from 0, and so each has those of its own preload.
	begins := func(place int) int64 {
		if place == len(t.Folds) {
			return t.Cycles
		}
		return t.Opens(&t.Folds[place])
	}
	channel := newChannel(it.Mapping.Memory.Bandwidth)
	var busy, moved, start, stalled int64
	it.transfers, err = it.countTransfers(b, func(place int, read, written int64) {
		cycles := channel.cycles(read + written)
		busy = min(busy+cycles, longestStall)
		moved = min(max(moved, start)+cycles, longestStall)
		stalled = max(stalled, moved-begins(place+1))
		start = begins(place) + stalled
		t.stalled[place] = stalled
		if t.simulated {
			t.foldBytes = append(t.foldBytes, [2]int64{read, written})
		}
	})
	if err != nil {
		return err
	}
	if moved == longestStall || float64(t.PEs)*float64(t.Cycles+stalled) > math.MaxInt64/2 {
		return errors.New("at that bandwidth the run takes too many cycles to count")
	}
	for place, ticks := range t.stalled {
		t.Folds[place].delay(ticks)
	}
	it.transfers.ChannelCycles = busy
	t.StallCycles = stalled
	t.Cycles += stalled
	t.PETicks.Stall = t.PEs * stalled
	it.Cycles = t.Cycles
	return nil
}

// StallBefore returns the ticks for which the fold at a place waits for memory.
func (t *Timetable) StallBefore(place int) int64 {
	switch {
	case t.stalled == nil:
		return 0
	case place == 0:
		return t.stalled[0]
	}
	return t.stalled[place] - t.stalled[place-1]
}

// FoldBytes returns what the fold at a place reads from DRAM and writes there, in a simulation with a [Memory].
func (t *Timetable) FoldBytes(place int) (read, written int64, known bool) {
	if t.foldBytes == nil {
		return 0, 0, false
	}
	return t.foldBytes[place][0], t.foldBytes[place][1], true
}
