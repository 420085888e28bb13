package viewer

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/systole/systole/trace"
)

// A foldingView is how one domain ran on a fixed array.
type foldingView struct {
	Domain string      `json:"domain"`
	Folds  []foldView  `json:"folds"`
	Stalls []ticksView `json:"stalls"`
	// Whole says that these are all of the domain's folds. A long run records only the first.
	Whole bool `json:"whole"`
}

type foldView struct {
	ticksView
	Number int    `json:"number"`
	Tile   string `json:"tile"`
	// The bytes to and from DRAM are empty without a model of memory.
	Read    string `json:"read"`
	Written string `json:"written"`
}

// splitFolds takes the simulator's folds and stalls out of a trace's operations.
// Each ends in the tick after its last, or else lasts as long as the events.
func splitFolds(ops []trace.Operation, lastTick uint64) (foldings []*foldingView, others []trace.Operation) {
	foldings = []*foldingView{}
	byParent := map[trace.OpID]*foldingView{}
	for _, o := range ops {
		if _, ok := foldNumber(&o); ok && byParent[o.Parent] == nil {
			byParent[o.Parent] = &foldingView{Domain: o.Begin.Tags["domain"], Stalls: []ticksView{}}
			foldings = append(foldings, byParent[o.Parent])
		}
	}
	for _, o := range ops {
		f := byParent[o.Parent]
		ticks := ticksView{o.Begin.Tick, max(o.Begin.Tick, lastTick)}
		if o.Status != trace.Unfinished {
			ticks.Last = max(o.End.Tick, o.Begin.Tick+1) - 1
		}
		switch number, isFold := foldNumber(&o); {
		case isFold:
			tags := o.Begin.Tags
			f.Folds = append(f.Folds, foldView{ticks, number, tags["tile"], bytesTag(tags["read_bytes"]), bytesTag(tags["write_bytes"])})
		case f != nil && o.Name == "stall":
			f.Stalls = append(f.Stalls, ticks)
		default:
			others = append(others, o)
		}
	}
	for _, o := range others {
		if f := byParent[o.ID]; f != nil && o.Status == trace.Completed {
			last := slices.MaxFunc(f.Folds, func(a, b foldView) int { return cmp.Compare(a.Last, b.Last) })
			f.Whole = f.Folds[0].Number == 0 && last.Last+1 >= o.End.Tick
		}
	}
	return foldings, others
}

func foldNumber(o *trace.Operation) (int, bool) {
	number, err := strconv.Atoi(o.Begin.Tags["index"])
	return number, err == nil && o.Name == "fold"
}

// bytesTag returns a tag's text if that is a count.
func bytesTag(text string) string {
	if _, err := strconv.ParseUint(text, 10, 64); err != nil {
		return ""
	}
	return text
}

// ticksOnShow returns those of the events and, if there are any, of the folds and
// stalls around them: a run may begin with a stall, in which nothing happens.
func (s *subject) ticksOnShow() trace.TickRange {
	info, shown := s.whole.Info(), s.events.Info()
	ticks := shown.Ticks
	if shown.Events.Total() == 0 || info.Events.Lost > 0 || info.Filter.Ticks != nil || s.filter.Ticks != nil {
		return ticks
	}
	ops, _ := s.operations() // the overview reports any fault
	foldings, _ := splitFolds(ops, ticks.Last)
	for _, f := range foldings {
		ticks.First = min(ticks.First, f.Folds[0].First)
		ticks.Last = max(ticks.Last, f.Folds[len(f.Folds)-1].Last)
		if len(f.Stalls) > 0 {
			ticks.First = min(ticks.First, f.Stalls[0].First)
		}
	}
	return ticks
}
