package debug

import (
	"slices"

	"github.com/systole/systole/trace"
)

const (
	// residues is the number of digests for an axis. Coordinates so far apart share one.
	residues = 1 << 10
	// maxRegions bounds the classes that are narrowed, for their memory.
	maxRegions = 256
)

// A profile digests the events of one class by each coordinate of their points.
type profile struct {
	axes  [][residues]uint64
	spare *[residues]uint64 // takes what no axis needs
	count uint64
}

// A region holds every point at which the events of a class differ: those whose
// coordinates are all suspect. A fault spoils a line or a cone, so the region is
// usually small, and whole tiles can be passed over by their corners.
type region struct {
	axes   []suspects
	events uint64 // of the lead, inside or not
}

// suspects counts, for each residue, the suspect ones before it.
type suspects [residues + 1]uint16

func newSuspects(lead, other *[residues]uint64) (s suspects) {
	for i := range residues {
		s[i+1] = s[i]
		if lead[i] != other[i] {
			s[i+1]++
		}
	}
	return s
}

// anyOf reports whether any coordinate from lo through hi is suspect.
func (s *suspects) anyOf(lo, hi int64) bool {
	if hi-lo >= residues {
		return s[residues] > 0
	}
	from, to := lo&(residues-1), hi&(residues-1)+1
	if from < to {
		return s[to] > s[from]
	}
	return s[to] > 0 || s[residues] > s[from]
}

// narrow finds the regions of the classes that can have one, in one pass over each trace.
func (c *comparison) narrow() error {
	wanted := c.narrowable()
	if !slices.Contains(wanted, true) {
		return nil
	}
	lead, other, err := onBothSides(c, func(s *side) []profile { return c.profile(s, wanted) })
	if err != nil {
		return err
	}
	for i := range c.classes {
		if wanted[i] {
			c.regions[i] = newRegion(&lead[i], &other[i])
		}
	}
	return nil
}

// newRegion returns nil, for everywhere, if the region would hold about half the events or more.
func newRegion(lead, other *profile) *region {
	g := &region{events: lead.count}
	share := 1.0
	for axis := range lead.axes {
		s := newSuspects(&lead.axes[axis], &other.axes[axis])
		used := newSuspects(&lead.axes[axis], new([residues]uint64))
		share *= float64(s[residues]) / float64(max(used[residues], 1))
		g.axes = append(g.axes, s)
	}
	if share >= 0.5 {
		return nil
	}
	return g
}

// narrowable marks the classes whose events are equal if their points and words are.
func (c *comparison) narrowable() []bool {
	marks := make([]bool, len(c.classes))
	// Two events of one identity can swap their values and leave every digest as it was.
	if c.opts.Timing || !c.lead.isSimulated() {
		return marks
	}
	mixed := c.mixedClasses()
	marked := 0
	for i, class := range c.classes {
		if class.Kind.HasValue() && class.PointRank > 0 && class.To == "" && !mixed[i] && marked < maxRegions {
			marks[i] = true
			marked++
		}
	}
	return marks
}

func (c *comparison) profile(s *side, wanted []bool) []profile {
	profiles, spare := make([]profile, len(c.classes)), new([residues]uint64)
	for i := range profiles {
		if wanted[i] {
			profiles[i] = profile{axes: make([][residues]uint64, c.classes[i].PointRank), spare: spare}
		}
	}
	for t := range c.newPass(s, wanted).tiles(nil) {
		k := &s.classes[t.Series]
		profiles[k.number].add(t, k, s)
	}
	return profiles
}

// A ruler deals the hashes of a row's events to the digests of one axis.
type ruler struct {
	digests           *[residues]uint64
	at, step, rowStep int32
}

// add digests a tile of s.
func (p *profile) add(t *trace.Tile, k *class, s *side) {
	start, rowStep, step := k.point(t.Start), k.point(t.RowStep), k.point(t.Step)
	moving, still := make([]ruler, 0, trace.MaxRank), make([]ruler, 0, trace.MaxRank)
	for axis := range p.axes {
		r := ruler{&p.axes[axis], start[axis], step[axis], rowStep[axis]}
		if r.step == 0 {
			still = append(still, r)
		} else {
			moving = append(moving, r)
		}
	}
	for len(moving) == 0 || len(moving)%2 == 1 {
		moving = append(moving, ruler{digests: p.spare, step: 1})
	}
	key, keyStep, keyRowStep := weighted(start, pointWeights), weighted(step, pointWeights), weighted(rowStep, pointWeights)
	for r := range t.Rows {
		row := t.Row(r)
		words := row.Bits()
		if row.First.Value.IsUnknown() {
			words = []uint64{s.unknownWord()}
		}
		var sum uint64
		for i := 0; i < len(moving); i += 2 {
			sum = dealAlong(&moving[i], &moving[i+1], words, key, keyStep)
		}
		for i := range still {
			axis := &still[i]
			axis.digests[axis.at&(residues-1)] += sum
			axis.at += axis.rowStep
		}
		key += keyRowStep
	}
	p.count += uint64(t.Count())
}

// dealAlong deals a row to two axes, which is as many as most rows move on, and takes
// them to the next row. It returns the sum of the hashes.
func dealAlong(a, b *ruler, words []uint64, key, keyStep uint64) (sum uint64) {
	onA, x, dx := a.digests[:], uint32(a.at), uint32(a.step)
	onB, y, dy := b.digests[:], uint32(b.at), uint32(b.step)
	for _, word := range words {
		h := mix(key, word)
		onA[x%residues] += h
		onB[y%residues] += h
		sum += h
		key += keyStep
		x += dx
		y += dy
	}
	a.at += a.rowStep
	b.at += b.rowStep
	return sum
}

// point picks the point from a list of a tile's coordinates.
func (k *class) point(coords []int32) []int32 { return coords[k.ranks[0]:][:k.ranks[1]] }

// mayMeet is false if no event of a tile is in the region, which may be nil for everywhere.
func (g *region) mayMeet(t *trace.Tile, k *class) bool {
	if g == nil {
		return true
	}
	start, rowStep, step := k.point(t.Start), k.point(t.RowStep), k.point(t.Step)
	rows := int64(t.Rows - 1)
	for axis := range g.axes {
		first := int64(start[axis])
		firstEnd := first + int64(t.Len-1)*int64(step[axis])
		last := first + rows*int64(rowStep[axis])
		lastEnd := last + (int64(t.Len-1)+rows*int64(t.Taper))*int64(step[axis])
		if !g.axes[axis].anyOf(min(first, firstEnd, last, lastEnd), max(first, firstEnd, last, lastEnd)) {
			return false
		}
	}
	return true
}

// eachPart yields the stretches of a row that are in the region, until yield returns false.
func (g *region) eachPart(r *keyedRow, yield func(*keyedRow) bool) bool {
	if g == nil {
		return yield(r)
	}
	whole := *r
	start, step := r.row.First.Point.Slice(), r.row.Step.Point.Slice()
	holds := func(i int) bool {
		for axis := range g.axes {
			x := int64(start[axis]) + int64(i)*int64(step[axis])
			if !g.axes[axis].anyOf(x, x) {
				return false
			}
		}
		return true
	}
	for from := 0; from < len(whole.words); from++ {
		if !holds(from) {
			continue
		}
		to := from + 1
		for to < len(whole.words) && holds(to) {
			to++
		}
		*r = whole.part(from, to)
		if !yield(r) {
			return false
		}
		from = to
	}
	return true
}
