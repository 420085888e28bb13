package debug

import (
	"errors"
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/trace"
)

// A family is the events of one recurrence, or the ejections into one tensor.
type family struct {
	domain, name string
	ejected      bool
}

// A search picks given events out of rows, at a cost for each row that depends
// neither on its length nor on how many are wanted.
type search map[family]*points

// points are the wanted members of a family.
type points struct {
	nodes map[trace.Coord]node
	// axes has their coordinates along each axis, sorted. Few tiles span one of each.
	axes [trace.MaxRank][]int32
	// lines sorts them, for each direction that rows have run in, by the line they lie on.
	lines map[trace.Coord]map[trace.Coord][]trace.Coord
}

func (s search) add(n node) {
	if n.isInput() {
		return // no event stands for it
	}
	f := family{domain: n.domain.Name, ejected: n.isEjection()}
	if f.ejected {
		f.name = n.tensor.Name
	} else {
		f.name = n.rec.Name
	}
	s.want(f, n)
}

func (s search) want(f family, n node) {
	if s[f] == nil {
		s[f] = &points{nodes: map[trace.Coord]node{}, lines: map[trace.Coord]map[trace.Coord][]trace.Coord{}}
	}
	s[f].nodes[n.at] = n
}

// scan calls found for each wanted event in the given ticks, in one pass.
func (s search) scan(r *trace.Reader, ticks *trace.TickRange, found func(n node, row *trace.Row, i int)) error {
	all := r.Series()
	bySeries := make([]*points, len(all))
	f := trace.Filter{Ticks: ticks}
	for id, series := range all {
		key := family{domain: series.Domain, name: series.Re}
		if series.Kind == trace.Eject {
			key.name, key.ejected = series.To, true
		}
		bySeries[id] = s[key]
		if s[key] != nil {
			f.Res = append(f.Res, series.Re)
			f.Kinds = append(f.Kinds, series.Kind)
		}
	}
	if f.Res == nil {
		_, err := r.Operations() // for the faults found on opening
		return err
	}
	for _, p := range s {
		p.sortAxes()
	}
	for t, err := range r.Tiles(f) {
		if err != nil {
			return err
		}
		if p := bySeries[t.Series]; p != nil {
			p.pickFromTile(t, &all[t.Series], found)
		}
	}
	return nil
}

func (p *points) sortAxes() {
	p.axes = [trace.MaxRank][]int32{}
	for at := range p.nodes {
		for axis, x := range at.Slice() {
			p.axes[axis] = append(p.axes[axis], x)
		}
	}
	for axis, xs := range p.axes {
		slices.Sort(xs)
		p.axes[axis] = slices.Compact(xs)
	}
}

// pickFromTile unpacks only the rows of a tile that may hold a wanted event.
func (p *points) pickFromTile(t *trace.Tile, s *trace.Series, found func(node, *trace.Row, int)) {
	first, rank := s.PERank, s.PointRank
	if s.Kind == trace.Eject {
		first, rank = len(t.Start)-s.ToRank, s.ToRank
	}
	// spans reports whether the box around some rows has a wanted coordinate along every axis.
	spans := func(top, bottom int) bool {
		for axis, xs := range p.axes[:rank] {
			topLo, topHi := extent(t, top, first+axis)
			bottomLo, bottomHi := extent(t, bottom, first+axis)
			lo, hi := min(topLo, bottomLo), max(topHi, bottomHi)
			if lo < math.MinInt32 || hi > math.MaxInt32 {
				continue // it wraps around
			}
			if i, _ := slices.BinarySearch(xs, int32(lo)); i == len(xs) || xs[i] > int32(hi) {
				return false
			}
		}
		return true
	}
	if t.Rows > 1 && !spans(0, t.Rows-1) {
		return
	}
	for r := range t.Rows {
		if spans(r, r) {
			p.pick(t.Row(r), found)
		}
	}
}

// extent returns the least and the greatest that one of the coordinates is in a row of a tile.
func extent(t *trace.Tile, row, coordinate int) (lo, hi int64) {
	from := int64(t.Start[coordinate])
	if row > 0 {
		from += int64(row) * int64(t.RowStep[coordinate])
	}
	to := from + int64(t.Len+row*t.Taper-1)*int64(t.Step[coordinate])
	return min(from, to), max(from, to)
}

func valueKinds() []trace.Kind { return []trace.Kind{trace.Inject, trace.Compute, trace.Eject} }

func (p *points) pick(row *trace.Row, found func(node, *trace.Row, int)) {
	at, step := row.First.Point, row.Step.Point
	if row.First.Kind == trace.Eject {
		at, step = row.First.To.Index, row.Step.To
	}
	var lines map[trace.Coord][]trace.Coord
	if row.Len() > 2 {
		lines = p.along(step)
	}
	if lines == nil {
		for i := range row.Len() {
			if n, ok := p.nodes[at]; ok {
				found(n, row, i)
			}
			at = advance(at, step, 1)
		}
		return
	}
	line, first := locate(at, step)
	for _, wanted := range lines[line] {
		if _, place := locate(wanted, step); place >= first && place < first+int64(row.Len()) {
			found(p.nodes[wanted], row, int(place-first))
		}
	}
}

// along returns the lines in a direction, or nil if they are not worth having.
func (p *points) along(step trace.Coord) map[trace.Coord][]trace.Coord {
	const maxIndexed = 1 << 18
	lines, known := p.lines[step]
	if known || len(p.lines) > 0 && len(p.lines)*len(p.nodes) > maxIndexed || pointOf(&step) == (poly.Point{}) {
		return lines
	}
	lines = map[trace.Coord][]trace.Coord{}
	for at := range p.nodes {
		if at.Rank() == step.Rank() {
			line, _ := locate(at, step)
			lines[line] = append(lines[line], at)
		}
	}
	p.lines[step] = lines
	return lines
}

// locate writes at as line + place·step, with the same line for all the points of one.
func locate(at, step trace.Coord) (line trace.Coord, place int64) {
	for axis, d := range step.Slice() {
		switch x := int64(at.Slice()[axis]); {
		case d > 0:
			place = poly.FloorDiv(x, int64(d))
		case d < 0:
			place = -poly.FloorDiv(x, -int64(d))
		default:
			continue
		}
		break
	}
	return advance(at, step, int32(-place)), place
}

func advance(at, step trace.Coord, n int32) trace.Coord {
	coords := at.Slice()
	for i, d := range step.Slice() {
		coords[i] += n * d
	}
	return at
}

// fetch returns those of the wanted events that the trace has in the given ticks.
func (s search) fetch(r *trace.Reader, ticks *trace.TickRange) (map[node]*trace.Event, error) {
	events := map[node]*trace.Event{}
	return events, s.scan(r, ticks, func(n node, row *trace.Row, i int) {
		if events[n] == nil {
			events[n] = new(row.Event(i))
		}
	})
}

// fetchNear is fetch for events that most likely come in or shortly before some
// ticks. It looks there, further back, and then in the whole trace.
func (s search) fetchNear(r *trace.Reader, ticks trace.TickRange) (map[node]*trace.Event, error) {
	wanted := 0
	for _, p := range s {
		wanted += len(p.nodes)
	}
	for _, back := range []uint64{1 << 4, 1 << 13} { // within a fold, and from an earlier one
		near := trace.TickRange{First: ticks.First - min(ticks.First, back), Last: ticks.Last}
		if events, err := s.fetch(r, &near); len(events) == wanted || fatal(err) {
			return events, err
		}
		if near.First == 0 {
			break
		}
	}
	return s.fetch(r, nil)
}

// fatal reports whether err is worse than a cut or damaged trace, of which a part is still sound.
func fatal(err error) bool {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, e := range joined.Unwrap() {
			if fatal(e) {
				return true
			}
		}
		return false
	}
	_, isFault := errors.AsType[*trace.FileError](err)
	return isFault && !errors.Is(err, trace.ErrTruncated) && !errors.Is(err, trace.ErrDamaged)
}
