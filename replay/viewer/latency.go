package viewer

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/bits"
	"slices"

	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/trace"
)

const (
	// mostHistograms bounds the resources whose latencies are sent to the page.
	mostHistograms = 200
	// keptStays is how many of a bar's jobs it can lead to.
	keptStays = 8
	// barBits is how many leading bits of a latency choose its bar: four bars to a doubling.
	barBits = 3
)

// A histogramView is the latencies of one resource's jobs with ids.
type histogramView struct {
	Queue int `json:"queue"`
	// Bars are in order of latency. Those with no job are left out.
	Bars []*barView `json:"bars"`
	Open barView    `json:"open"` // the jobs that never completed, the oldest first
}

type barView struct {
	Place int        `json:"place"` // along the axis
	Least uint64     `json:"least,string"`
	Most  uint64     `json:"most,string"`
	Count uint64     `json:"count"`
	Stays []stayView `json:"stays"` // the slowest first
}

type stayView struct {
	Job     uint64 `json:"job,string"`
	Arrival uint64 `json:"arrival,string"`
	Ticks   uint64 `json:"ticks,string"`
}

// barOf returns an empty bar that holds a latency.
func barOf(latency uint64) barView {
	shift := max(bits.Len64(latency)-barBits, 0)
	least := latency >> shift << shift
	return barView{Place: shift<<(barBits-1) + int(latency>>shift), Least: least, Most: least + (1<<shift - 1)}
}

func (b *barView) add(stay stayView) {
	b.Count++
	at, _ := slices.BinarySearchFunc(b.Stays, stay, func(x, y stayView) int {
		return cmp.Or(cmp.Compare(y.Ticks, x.Ticks), cmp.Compare(x.Arrival, y.Arrival), cmp.Compare(x.Job, y.Job))
	})
	if at < keptStays {
		b.Stays = slices.Insert(b.Stays[:min(len(b.Stays), keptStays-1)], at, stay)
	}
}

// takeHistograms pairs the arrivals and completions, in a pass of its own.
func takeHistograms(ctx context.Context, r *trace.Reader, q *queues) ([]*histogramView, error) {
	histograms := []*histogramView{}
	byResource := map[trace.Resource]*histogramView{}
	bars := map[*histogramView]map[int]*barView{}
	for i, one := range q.all {
		if one.hasIDs && len(histograms) < mostHistograms {
			h := &histogramView{Queue: i, Bars: []*barView{}}
			histograms = append(histograms, h)
			byResource[one.resource] = h
			bars[h] = map[int]*barView{}
		}
	}
	if len(histograms) == 0 {
		return histograms, nil
	}
	for v, err := range perfmonitor.Visits(r, trace.Filter{}) {
		if trace.IsDamage(err) {
			break
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		switch h := byResource[v.Resource]; {
		case h == nil || !v.HasJob || !v.Arrived:
		case !v.Completed:
			h.Open.add(stayView{v.Job, v.Arrival, r.Info().Ticks.Last - v.Arrival})
		default:
			bar := barOf(v.Latency())
			if bars[h][bar.Place] == nil {
				bars[h][bar.Place] = new(bar)
			}
			bars[h][bar.Place].add(stayView{v.Job, v.Arrival, v.Latency()})
		}
	}
	for h, byPlace := range bars {
		for _, place := range slices.Sorted(maps.Keys(byPlace)) {
			h.Bars = append(h.Bars, byPlace[place])
		}
	}
	return histograms, nil
}
