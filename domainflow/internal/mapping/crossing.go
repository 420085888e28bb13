package mapping

import (
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
)

// A Crossing is the use by which a fold first reads values of a cell that it does
// not compute. They come in from a tensor, or from another fold.
type Crossing struct {
	*Cell
	Use
	CellNumber int // in [Timetable.Cells]
	use        int // in the cell's
}

// A Fetch is a crossing as it happens in one fold.
type Fetch struct {
	From FoldIndex // the tile of the values
	// Offset leads from a value's Tau·p to the tick before the fold first reads it.
	Offset int64
	Shift  poly.Point // from the mapping's PE for a value to the physical PE of its reader
	// Injects says that the values are inputs, and that no other fold reads them earlier.
	Injects bool
	// PreloadOffset leads from a slice of the cell's Preload to the tick of its injection.
	PreloadOffset int64
}

func (t *Timetable) findCrossings() {
	for number := range t.Cells {
		c := &t.Cells[number]
		for i, use := range c.Uses {
			if c.Fetches(i) {
				t.Crossings = append(t.Crossings, Crossing{c, use, number, i})
			}
		}
	}
}

// Fetch returns how a fold brings in the values of a crossing, of which it may have none.
func (t *Timetable) Fetch(f *Fold, x *Crossing) Fetch {
	fetch := Fetch{From: f.Index.Plus(-1, x.Hop), Offset: f.Offset + x.Delay - 1, Shift: t.Shift(f.Index)}
	t.shiftToReader(&fetch.Shift, x.Offset.Point())
	if x.Injection != nil {
		first, _ := t.usesOf(x.Cell, fetch.From)
		fetch.Injects = first == x.use
	}
	if x.Preload != nil {
		fetch.PreloadOffset = t.preloadTick(f, t.PE[0].Const+fetch.Shift[0])
	}
	return fetch
}

// shiftToReader makes a shift lead from a value's own PE to that of its reader.
func (t *Timetable) shiftToReader(shift *poly.Point, offset poly.Point) {
	for a := range t.Grid.pe {
		shift[a] += t.Grid.pe[a].Step(&offset)
	}
}

// injected returns the slabs of the inject events of a fetch, and what leads from their leads to their ticks.
func (x *Crossing) injected(fetch *Fetch) (slabs poly.Placed, offset int64) {
	if x.Preload != nil {
		return x.Preload.Place(fetch.From[:]), fetch.PreloadOffset
	}
	return x.pattern.Place(fetch.From[:]), fetch.Offset
}

// Injections implements [Schedule].
func (t *Timetable) Injections(wanted func(*ir.Definition) bool, visit func(*ir.Definition, *poly.Slab)) {
	for i := range t.Crossings {
		x := &t.Crossings[i]
		if x.Injection == nil || !wanted(x.Injection) {
			continue
		}
		for j := range t.Folds {
			fetch := t.Fetch(&t.Folds[j], x)
			if !fetch.Injects {
				continue
			}
			slabs, offset := x.injected(&fetch)
			for slab := range slabs.Slabs {
				slab.Lead += offset
				visit(x.Injection, slab)
			}
		}
	}
}

// Sources returns the places of the folds whose values a fold reads.
func (t *Timetable) Sources(f *Fold) (places []int) {
	for _, x := range f.kind.receives {
		places = append(places, t.FoldAt(f.Index.Plus(-1, x.Hop)))
	}
	return places
}

// DeepestPreload returns the most values of one recurrence that a fold shifts into
// each of its PEs, on average and rounded up, and an injection of that recurrence.
func (t *Timetable) DeepestPreload() (in *ir.Definition, each int64) {
	if t.Preload == 0 {
		return nil, 0
	}
	for _, kind := range t.kinds {
		values := map[*ir.Recurrence]int64{}
		for _, x := range t.Crossings {
			if x.Preload == nil {
				continue
			}
			from := kind.example.Plus(-1, x.Hop)
			values[x.Rec] += x.pattern.Place(from[:]).Count()
			if n := poly.CeilDiv(values[x.Rec], kind.pes); n > each {
				in, each = x.Injection, n
			}
		}
	}
	return in, each
}
