package mapping

import (
	"errors"
	"math"
	"math/big"
	"strconv"

	"github.com/systole/systole/domainflow/internal/budget"
)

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

// A staller delays folds, in order, until the channel keeps up with them. That may work one fold ahead.
type staller struct {
	*Timetable
	moved   int64      // the tick by which the channel is done with the last fold
	start   int64      // of that fold, with its preload
	stalled int64      // so far
	busy    int64      // the channel's cycles
	timed   []Fold     // the new entries of an abridged timetable
	delays  []int64    // of each fold, unless they are abridged
	bytes   [][2]int64 // that each reads and writes, in a simulation
}

// add takes the fold at a place, whose bytes take so many cycles.
func (s *staller) add(place int, cycles int64) {
	f, end := s.Folds[place], s.Cycles
	if place+1 < len(s.Folds) {
		end = s.Opens(&s.Folds[place+1])
	}
	if float64(s.moved)+float64(cycles)*float64(1+f.repeats) >= longestStall {
		s.moved = longestStall
		return
	}
	s.busy += cycles * (1 + f.repeats)
	if !s.abridged {
		s.step(&f, end, cycles)
		s.delays = append(s.delays, s.stalled)
		return
	}
	for left := 1 + f.repeats; left > 0; {
		s.step(&f, s.Opens(&f)+f.pitch, cycles)
		entry := f
		entry.delay(s.stalled)
		entry.repeats, entry.pitch = s.keepPace(left-1, f.pitch, cycles)
		s.timed = append(s.timed, entry)
		f.delay((1 + entry.repeats) * f.pitch)
		left -= 1 + entry.repeats
	}
}

// step takes one fold, which would end at a tick if nothing stalled.
func (s *staller) step(f *Fold, end, cycles int64) {
	s.moved = max(s.moved, s.start) + cycles
	s.stalled = max(s.stalled, s.moved-end)
	s.start = s.Opens(f) + s.stalled
}

// keepPace takes as many more like the last fold as start evenly, and returns how many and how far apart.
func (s *staller) keepPace(most, length, cycles int64) (folds, pitch int64) {
	behind := max(s.moved-s.start, 0)
	folds, pitch = most, length
	switch {
	case cycles <= length:
	case behind == length:
		pitch = cycles
	default: // the channel falls behind until it has used up its lead
		folds = min(most, (length-behind)/(cycles-length))
	}
	if folds > 0 {
		s.moved = s.start + max(behind+folds*cycles, (folds-1)*pitch+cycles)
		s.start += folds * pitch
		s.stalled += folds * (pitch - length)
	}
	return folds, pitch
}

// findStalls follows the folds of a timetable that has no stalls yet, and changes nothing.
func (it *Itinerary) findStalls(m *Memory, b *budget.Budget) (*staller, *Transfers, error) {
	t := it.Timetable
	if err := b.Claim("the stalls", 24*float64(len(t.Folds))); err != nil {
		return nil, nil, err
	}
	s, channel := &staller{Timetable: t}, newChannel(m.Bandwidth)
	moved, err := it.countTransfers(m, b, func(place int, read, written int64) {
		s.add(place, channel.cycles(read+written))
		if t.purpose == Simulating {
			s.bytes = append(s.bytes, [2]int64{read, written})
		}
	})
	if err != nil {
		return nil, nil, err
	}
	if s.moved >= longestStall || float64(t.PEs)*float64(t.Cycles+s.stalled) > math.MaxInt64/2 {
		return nil, nil, errors.New("at that bandwidth the run takes too many cycles to count")
	}
	moved.ChannelCycles = s.busy
	return s, moved, nil
}

// Under returns what a domain with a timetable and no stalls would move under a memory, and how long it would stall.
func (it *Itinerary) Under(m *Memory) (moved *Transfers, stallCycles int64, err error) {
	spare := it.spare
	s, moved, err := it.findStalls(m, &spare)
	if err != nil {
		return nil, 0, err
	}
	return moved, s.stalled, nil
}

// stall delays the folds until the channel keeps up with them.
func (it *Itinerary) stall(b *budget.Budget) error {
	s, moved, err := it.findStalls(it.Mapping.Memory, b)
	if err != nil {
		return err
	}
	it.transfers = moved
	t := it.Timetable
	t.stalls = s.delays
	t.foldBytes = s.bytes
	if t.abridged {
		t.Folds = s.timed
	}
	for place, ticks := range t.stalls {
		t.Folds[place].delay(ticks)
	}
	t.StallCycles = s.stalled
	t.Cycles += s.stalled
	t.PETicks.Stall = t.PEs * s.stalled
	it.Cycles = t.Cycles
	return nil
}

// StallBefore returns the ticks for which the fold at a place waits for memory.
func (t *Timetable) StallBefore(place int) int64 {
	switch {
	case t.stalls == nil:
		return 0
	case place == 0:
		return t.stalls[0]
	}
	return t.stalls[place] - t.stalls[place-1]
}

// FoldBytes returns what the fold at a place reads from DRAM and writes there, in a simulation with a [Memory].
func (t *Timetable) FoldBytes(place int) (read, written int64, known bool) {
	if t.foldBytes == nil {
		return 0, 0, false
	}
	return t.foldBytes[place][0], t.foldBytes[place][1], true
}
