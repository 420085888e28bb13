package trace_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/systole/systole/trace"
)

func TestHistogramAgainstASortedList(t *testing.T) {
	for seed := range uint64(500) {
		rng := rand.New(rand.NewPCG(seed, 1))
		latencies := make([]uint64, 1+rng.IntN(400))
		var whole, merged trace.Histogram
		var parts [3]trace.Histogram
		sum, shift := new(big.Int), rng.IntN(64)
		for i := range latencies {
			x := rng.Uint64() >> (shift + rng.IntN(6))
			latencies[i] = x
			whole.Add(x)
			parts[rng.IntN(3)].Add(x)
			sum.Add(sum, new(big.Int).SetUint64(x))
		}
		slices.Sort(latencies)
		n := len(latencies)
		mean, _ := new(big.Rat).SetFrac(sum, big.NewInt(int64(n))).Float64()
		if whole.Count() != uint64(n) || whole.Max() != latencies[n-1] || math.Abs(whole.Mean()-mean) > 1e-15*mean {
			t.Fatalf("seed %d: count %d, max %d, mean %v of %v", seed, whole.Count(), whole.Max(), whole.Mean(), latencies)
		}
		for percent := range 101 {
			want := float64(latencies[max((percent*n+99)/100, 1)-1])
			if got := float64(whole.Percentile(float64(percent))); math.Abs(got-want) > 0.008*want {
				t.Fatalf("seed %d: p%d is %v, want %v", seed, percent, got, want)
			}
		}

		for i := range parts {
			text, err := parts[i].MarshalText()
			ok(t, err)
			var read trace.Histogram
			ok(t, read.UnmarshalText(text))
			merged.Merge(&read)
		}
		if !reflect.DeepEqual(merged, whole) {
			t.Fatalf("seed %d: the parts add up to %v, want %v", seed, merged, whole)
		}
	}
}

func TestTallyKeepsServersAndJobs(t *testing.T) {
	jobs := &trace.JobCounts{Slowest: []trace.Stay{{Job: math.MaxUint64, Arrival: 3, Ticks: 9}}, Open: 7, Oldest: []trace.Stay{{}, {Job: 1}}}
	jobs.Latencies.Add(0)
	jobs.Latencies.Add(math.MaxUint64) // so wide that the counts need several chunks
	want := trace.Tally{Ticks: 5, Counts: slices.Repeat([]trace.Counts{
		{Resource: trace.Resource{Name: "dram"}, Servers: 8, ServerTicks: 33, Jobs: jobs},
		{Resource: trace.Resource{Name: "wire"}, Servers: trace.Delay, Jobs: new(trace.JobCounts)},
		{Resource: trace.Resource{Name: "plain"}, Busy: 1},
	}, 300)}
	var file trace.Memory
	rec := newRecorder(t, &file, trace.Options{})
	rec.SetTally(want)
	ok(t, rec.Close())
	got, err := open(t, file.Bytes()).Tally()
	ok(t, err)
	if !reflect.DeepEqual(got, &want) || !slices.EqualFunc(got.Counts, want.Counts, trace.Counts.Equal) {
		t.Errorf("the tally reads back changed: %+v", got.Counts[:3])
	}
	got.Counts[0].Jobs.Latencies.Add(1)
	if got.Counts[0].Equal(want.Counts[0]) {
		t.Error("counts with other latencies are equal")
	}

	rec = newRecorder(t, new(trace.Memory), trace.Options{})
	rec.SetTally(trace.Tally{Counts: []trace.Counts{{Servers: -2}}})
	if rec.Close() == nil {
		t.Error("a tally with -2 servers is stored")
	}
}

func FuzzHistogram(f *testing.F) {
	var h trace.Histogram
	h.Add(3)
	h.Add(4000)
	text, _ := h.MarshalText()
	f.Add(text)
	f.Fuzz(func(t *testing.T, text []byte) {
		var read, sum trace.Histogram
		if read.UnmarshalText(text) != nil {
			return
		}
		sum.Merge(&read)
		if sum.Count() != read.Count() || sum.Percentile(50) > sum.Max() {
			t.Errorf("%+v merges into %+v", read, sum)
		}
	})
}
