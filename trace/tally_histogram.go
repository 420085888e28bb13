package trace

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"
)

// A Histogram sums up any number of latencies in at most 30 KB. Its count, mean
// and maximum are exact, and its percentiles are within 0.8%. The zero Histogram
// is empty and ready for use.
type Histogram struct {
	count, min, max uint64
	sum             uint128
	first           int      // the number of buckets[0]
	buckets         []uint64 // from that of min through that of max
}

type uint128 struct{ low, high uint64 }

func (a uint128) plus(b uint128) uint128 {
	low, carry := bits.Add64(a.low, b.low, 0)
	return uint128{low, a.high + b.high + carry}
}

// bucketBits is how many leading bits of a latency its bucket keeps.
const bucketBits = 7

func bucketOf(x uint64) int {
	shift := max(bits.Len64(x)-bucketBits, 0)
	return shift<<(bucketBits-1) + int(x>>(shift&63))
}

// middleOf returns the latency that stands for a bucket.
func middleOf(bucket int) uint64 {
	shift := max(bucket>>(bucketBits-1)-1, 0)
	least := uint64(bucket-shift<<(bucketBits-1)) << shift
	return least + uint64(1)<<shift/2
}

// Add counts one latency. It allocates only when the range of latencies widens.
func (h *Histogram) Add(latency uint64) {
	if latency < h.min || latency > h.max || h.count == 0 {
		h.widen(latency, latency)
	}
	h.buckets[bucketOf(latency)-h.first]++
	h.count++
	h.sum = h.sum.plus(uint128{low: latency})
}

// widen makes room for the latencies from least to most.
func (h *Histogram) widen(least, most uint64) {
	if h.count == 0 {
		*h = Histogram{min: least, first: bucketOf(least)}
	}
	h.min = min(h.min, least)
	h.max = max(h.max, most)
	first := bucketOf(h.min)
	h.buckets = slices.Insert(h.buckets, 0, make([]uint64, h.first-first)...)
	h.buckets = append(h.buckets, make([]uint64, bucketOf(h.max)+1-first-len(h.buckets))...)
	h.first = first
}

// Merge adds the latencies of other, as if each had been given to [Histogram.Add].
func (h *Histogram) Merge(other *Histogram) {
	if other == nil || other.count == 0 {
		return
	}
	h.widen(other.min, other.max)
	for i, n := range other.buckets {
		h.buckets[other.first-h.first+i] += n
	}
	h.count += other.count
	h.sum = h.sum.plus(other.sum)
}

// Count returns the number of latencies.
func (h *Histogram) Count() uint64 { return h.count }

// Max returns the greatest latency, or 0 if there is none.
func (h *Histogram) Max() uint64 { return h.max }

// Mean returns the mean latency, or 0 if there is none.
func (h *Histogram) Mean() float64 {
	return (float64(h.sum.high)*0x1p64 + float64(h.sum.low)) / float64(max(h.count, 1))
}

// Percentile returns the least latency that percent of them do not exceed, or 0
// if there is none. Latencies below 128 come back exactly.
func (h *Histogram) Percentile(percent float64) uint64 {
	rank := math.Ceil(percent * float64(h.count) / 100)
	if rank <= 1 {
		return h.min
	}
	var seen uint64
	for i, n := range h.buckets {
		seen += n
		if float64(seen) >= rank && rank < float64(h.count) {
			return min(max(middleOf(h.first+i), h.min), h.max)
		}
	}
	return h.max
}

// MarshalText writes, in base64, the bytes that a tally stores.
func (h Histogram) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, h.appendTo(nil)), nil
}

// UnmarshalText reads what [Histogram.MarshalText] wrote.
func (h *Histogram) UnmarshalText(text []byte) error {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	in := scanner{data: data}
	read := decodeHistogram(&in)
	if err != nil || in.failed || in.more() {
		return errors.New("trace: malformed histogram")
	}
	*h = read
	return nil
}

func (h *Histogram) appendTo(b []byte) []byte {
	var used uint64
	for _, n := range h.buckets {
		used += min(n, 1)
	}
	b = appendUvarints(b, h.min, h.max, h.sum.low, h.sum.high, used)
	previous := 0
	for i, n := range h.buckets {
		if n > 0 {
			b = appendUvarints(b, uint64(h.first+i-previous), n)
			previous = h.first + i
		}
	}
	return b
}

func appendUvarints(b []byte, numbers ...uint64) []byte {
	for _, x := range numbers {
		b = binary.AppendUvarint(b, x)
	}
	return b
}

// decodeHistogram makes in fail if the histogram is malformed.
func decodeHistogram(in *scanner) (h Histogram) {
	least, most := in.uvarint(), in.uvarint()
	sum := uint128{in.uvarint(), in.uvarint()}
	used := in.uvarint()
	if used == 0 {
		return h
	}
	if least > most {
		in.fail()
		return h
	}
	h.widen(least, most)
	h.sum = sum
	var bucket uint64
	for range used {
		bucket += in.uvarint()
		n := in.uvarint()
		at := bucket - uint64(h.first)
		if at >= uint64(len(h.buckets)) || n == 0 || h.count+n < n {
			in.fail()
			break
		}
		h.buckets[at] += n
		h.count += n
	}
	return h
}
