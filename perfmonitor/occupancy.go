package perfmonitor

import (
	"math"
	"math/bits"
	"slices"

	"github.com/systole/systole/trace"
)

// A load is the figures that depend only on how many jobs are present in each tick.
type load struct{ busy, jobTicks, serverTicks, peak uint64 }

func (l *load) add(more load) {
	l.busy = saturatingAdd(l.busy, more.busy)
	l.jobTicks = saturatingAdd(l.jobTicks, more.jobTicks)
	l.serverTicks = saturatingAdd(l.serverTicks, more.serverTicks)
	l.peak = max(l.peak, more.peak)
}

// storeIn puts l in counts whose Servers is set.
func (l *load) storeIn(c *trace.Counts) {
	c.Busy = l.busy
	c.JobTicks = l.jobTicks
	c.Peak = l.peak
	if c.Servers > 1 {
		c.ServerTicks = l.serverTicks
	}
}

// An occupancy finds the load of a resource by going through the stamps of its
// arrivals and completions in order of tick.
type occupancy struct {
	now     uint64 // the ticks before it have been counted
	present uint64 // the jobs, but for the stamps below
	// The stamps still to go through, none before now.
	arrivals, completions []uint64
}

// advance moves on to a tick, and returns the load on the way that lies in the
// window. The stamps must be sorted.
func (o *occupancy) advance(to uint64, window period, servers trace.Servers) (sum load) {
	to = max(to, o.now)
	arrivals, completions := through(o.arrivals, to), through(o.completions, to)
	present, most := o.present, uint64(max(servers, 1))
	from, end := max(o.now, window.start), min(to, window.end)
	// Which stamp comes next cannot be predicted, so the loop does not branch on it.
	for in, out := 0, 0; from < end; {
		arrival, completion := stampAt(arrivals, in), stampAt(completions, out)
		until := min(max(min(arrival, completion), from), end)
		ticks := until - from
		sum.busy += ticks * min(present, 1)
		sum.jobTicks = saturatingAdd(sum.jobTicks, saturatingMul(ticks, present))
		sum.serverTicks = saturatingAdd(sum.serverTicks, saturatingMul(ticks, min(present, most)))
		sum.peak = max(sum.peak, present*min(ticks, 1))
		_, leaves := bits.Sub64(completion, arrival, 0) // 1 if the completion is the earlier
		in += int(1 - leaves)
		out += int(leaves)
		present += 1 - 2*leaves
		from = until
	}
	o.now = to
	o.present += uint64(len(arrivals) - len(completions))
	o.arrivals = o.arrivals[len(arrivals):]
	o.completions = o.completions[len(completions):]
	return sum
}

// stampAt treats a list as if the end of time followed it.
func stampAt(stamps []uint64, i int) uint64 {
	if uint(i) < uint(len(stamps)) {
		return stamps[i]
	}
	return math.MaxUint64
}

// through returns the sorted stamps that are not after tick.
func through(stamps []uint64, tick uint64) []uint64 {
	if tick == math.MaxUint64 {
		return stamps
	}
	n, _ := slices.BinarySearch(stamps, tick+1)
	return stamps[:n]
}

// sortStamps sorts by radix, which for a few thousand close ticks is several
// times as fast as comparing them. It returns scratch, which may have grown.
func sortStamps(stamps, scratch []uint64) []uint64 {
	const few = 64
	if len(stamps) < few {
		slices.Sort(stamps)
		return scratch
	}
	scratch = slices.Grow(scratch[:0], len(stamps))[:len(stamps)]
	least := slices.Min(stamps)
	passes := (bits.Len64(slices.Max(stamps)-least) + 7) / 8
	from, to := stamps, scratch
	for pass := range passes {
		shift := uint(8*pass) & 63
		var places [256]int
		for _, x := range from {
			places[byte((x-least)>>shift)]++
		}
		before := 0
		for digit, n := range &places {
			places[digit] = before
			before += n
		}
		for _, x := range from {
			place := &places[byte((x-least)>>shift)]
			to[*place] = x
			*place++
		}
		from, to = to, from
	}
	if passes%2 == 1 {
		copy(stamps, scratch)
	}
	return scratch
}

func saturatingAdd(a, b uint64) uint64 {
	sum, carry := bits.Add64(a, b, 0)
	return sum | -carry
}

func saturatingMul(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	if high != 0 {
		return math.MaxUint64
	}
	return low
}
