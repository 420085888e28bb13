package poly

import (
	"cmp"
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"strconv"
	"sync"
)

const (
	maxRemembered = 1 << 17 // bodies and slabs that a pattern keeps for reuse
	maxBodies     = 1 << 24 // of one cut
	maxSlabs      = 1 << 20 // that one cut makes; a face with large coefficients takes one for each row
	jaggedPeriod  = 64      // a face that cuts a solid into so many slabs makes rows the quicker way
	fewRows       = 8       // that are quicker to take one by one than as a slab
)

// A Pattern cuts a polyhedron into slabs, for any values of its parameters, which
// are its dimensions past the lattice's. Values that give the same shape in
// another place share one [Cut]. The lattice coordinates must fit in 33 bits.
// Any number of goroutines may use a pattern at once.
type Pattern struct {
	Step Point // of every slab

	rank    int
	lead    Affine
	fences  []fence
	vectors []Point // the outer loops, and then those of a solid
	loops   Poly    // in the parameters and the vectors
	nest    *nest
	jagged  bool // some face has a period of jaggedPeriod or more

	mu         sync.Mutex
	cuts       map[string]*Cut
	solids     map[string]solidCut
	remembered int
	maxSlabs   int
}

// terms say how to make one cut.
type terms struct {
	room   int  // the slabs that it may yet make
	byRows bool // a row may be a slab where few would share one, which is quicker but takes more
}

func (t *terms) spend(slabs int) {
	if slabs > t.room {
		panic(ErrTooLarge)
	}
	t.room -= slabs
}

// A Cut is the slabs of one shape, placed from an origin.
type Cut struct {
	Bodies []Body // in order of their first leads
	count  int64
}

// A Body is slabs, in order of their leads, moved by Origin. Bodies of the same
// shape share their Slabs.
type Body struct {
	Origin Point
	Lead   int64 // of Origin
	solidCut
}

type solidCut struct {
	Slabs []Slab
	count int64
}

// A Placed is a cut moved by Origin. Its Cut is nil if it has no point.
type Placed struct {
	*Cut
	Origin Point
	Lead   int64 // of Origin
}

// Count returns the number of points.
func (p Placed) Count() int64 {
	if p.Cut == nil {
		return 0
	}
	return p.count
}

// Slabs yields each slab in its true place, in one Slab that it reuses.
func (p Placed) Slabs(yield func(*Slab) bool) {
	if p.Cut == nil {
		return
	}
	var slab Slab
	for i := range p.Bodies {
		body := &p.Bodies[i]
		for _, slab = range body.Slabs {
			slab.At.Advance(&body.Origin, 1)
			slab.At.Advance(&p.Origin, 1)
			slab.Lead += body.Lead + p.Lead
			if !yield(&slab) {
				return
			}
		}
	}
}

// NewPattern prepares to cut p, whose first rank dimensions are the lattice's, into
// slices on which lead is constant. Rows run along preferred, which may be zero,
// unless they are much longer another way.
func NewPattern(p Poly, rank int, lead, preferred Vec) *Pattern {
	t := &Pattern{
		rank: rank, lead: Form{Coef: lead}.Lean(), fences: newFences(p, rank),
		cuts: map[string]*Cut{}, solids: map[string]solidCut{}, maxSlabs: maxSlabs,
	}
	var vectors []Vec
	for i := rank; i < p.Dim; i++ {
		vectors = append(vectors, Unit(i))
	}
	for _, v := range slabBasis(p, rank, lead, preferred) {
		vectors = append(vectors, v)
		t.vectors = append(t.vectors, v.Point())
	}
	if len(vectors) > MaxDim {
		panic(ErrTooLarge)
	}
	t.Step = t.vectors[len(t.vectors)-1]
	t.loops = p.inBasis(vectors)
	for i, v := range vectors {
		if v.IsZero() {
			t.loops = t.loops.And(Axis(i), Axis(i).Neg())
		}
	}
	t.nest = newNest(t.loops)
	t.jagged = slices.ContainsFunc(t.loops.Ineqs, func(f Form) bool { return t.faceOf(&f).isJagged() })
	return t
}

// faceOf returns the terms of an inequality of the loops in the variables of a solid.
func (t *Pattern) faceOf(f *Form) plane {
	return plane{coef: [solidVars]int64(f.Coef[t.loops.Dim-solidVars:])}
}

// AppendIdentity appends text that two patterns with one lead share only if they cut alike.
func (t *Pattern) AppendIdentity(key []byte) []byte {
	for _, v := range t.vectors {
		for _, x := range v[:t.rank] {
			key = binary.AppendVarint(key, x)
		}
	}
	return t.loops.AppendKey(key)
}

// AppendShape appends text that is the same for two values of the parameters only
// if they give the same points, seen from the origins returned. It fails if they plainly give none.
func (t *Pattern) AppendShape(key []byte, params []int64) (_ []byte, origin Point, ok bool) {
	if t.nest.empty {
		return key, Point{}, false
	}
	return shapeKey(key, t.fences, t.rank, params)
}

// Place returns the slabs for some values of the parameters. Extra values are ignored.
func (t *Pattern) Place(params []int64) Placed {
	params = params[:t.loops.Dim-len(t.vectors)]
	var buffer [256]byte
	key, origin, ok := t.AppendShape(buffer[:0], params)
	if !ok {
		return Placed{}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	cut, known := t.cuts[string(key)]
	if !known {
		cut = t.cutToFit(params, &origin)
		if t.remembered < maxRemembered {
			t.cuts[string(key)] = cut
		}
	}
	return Placed{cut, origin, t.lead.Eval(&origin)}
}

// Slabs yields slabs with the points of [Pattern.Place], in any order and in one Slab
// that it reuses. Where a jagged face makes that quicker, it yields single rows and keeps none.
func (t *Pattern) Slabs(params []int64) iter.Seq[*Slab] {
	if !t.jagged {
		return t.Place(params).Slabs
	}
	params = params[:t.loops.Dim-len(t.vectors)]
	return func(yield func(*Slab) bool) {
		y := V(params...)
		if t.nest.empty || !t.nest.admits(&y, len(params)) {
			return
		}
		if cut := t.cutIfQuicker(params); cut != nil {
			Placed{Cut: cut}.Slabs(yield)
			return
		}
		row := Slab{Step: t.Step, Pace: 1, Slices: 1, Rows: 1}
		t.nest.lines(len(params), &y, func(first Vec, n int64) bool {
			row.At = t.pointAt(&first)
			row.Lead = t.lead.Eval(&row.At)
			row.Len = n
			return yield(&row)
		})
	}
}

// cutIfQuicker returns nil if a walk over the rows would cost less than the cut.
// It gives up once it has spent about as much as the walk would.
func (t *Pattern) cutIfQuicker(params []int64) *Cut {
	const rowsForASlab = 64 // that can be walked in the time it takes to cut one

	// The loops through the middle stand for all.
	y, rows, inSlice := V(params...), 1.0, 0.0
	for depth := len(params); depth < t.loops.Dim-1; depth++ {
		lo, hi := t.nest.levels[depth].span(&y)
		if lo > hi {
			return nil
		}
		y[depth] = lo + (hi-lo)/2
		inSlice = float64(hi - lo + 1)
		rows *= inSlice
	}
	room := int(min(rows/rowsForASlab, float64(t.maxSlabs)))
	if inSlice <= fewRows || room == 0 {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	cut, _ := t.tryCut(params, &Point{}, terms{room: room}) // nil if there is no room
	return cut
}

// pointAt returns the lattice point that the loops reach at y.
func (t *Pattern) pointAt(y *Vec) (p Point) {
	for i, n := range y[t.loops.Dim-len(t.vectors) : t.loops.Dim] {
		p.Advance(&t.vectors[i], n)
	}
	return p
}

// cutToFit cuts the quicker way, unless that takes too many slabs.
func (t *Pattern) cutToFit(params []int64, origin *Point) *Cut {
	if t.jagged {
		if cut, err := t.tryCut(params, origin, terms{room: t.maxSlabs, byRows: true}); err == nil {
			return cut
		}
	}
	return t.cut(params, origin, terms{room: t.maxSlabs})
}

// tryCut is cut, but if that fails it returns the error and keeps nothing that it made.
func (t *Pattern) tryCut(params []int64, origin *Point, how terms) (cut *Cut, err error) {
	defer func(remembered int) {
		if err != nil {
			clear(t.solids)
			t.remembered = remembered
		}
	}(t.remembered)
	defer Recover(&err)
	return t.cut(params, origin, how), nil
}

// cut returns nil if the parameters leave no point.
func (t *Pattern) cut(params []int64, origin *Point, how terms) *Cut {
	t.remembered++
	y := V(params...)
	if !t.nest.admits(&y, len(params)) {
		return nil
	}
	bodies := t.appendBodies(nil, len(params), &y, &how)
	if bodies == nil {
		return nil
	}
	cut := &Cut{Bodies: bodies}
	for i := range bodies {
		bodies[i].Origin.Advance(origin, -1)
		bodies[i].Lead = t.lead.Eval(&bodies[i].Origin)
		cut.count = Add(cut.count, bodies[i].count)
	}
	slices.SortStableFunc(bodies, func(a, b Body) int { return cmp.Compare(a.Lead+a.Slabs[0].Lead, b.Lead+b.Slabs[0].Lead) })
	t.remembered += len(bodies)
	return cut
}

// appendBodies runs the outer loops from depth on.
func (t *Pattern) appendBodies(bodies []Body, depth int, y *Vec, how *terms) []Body {
	levels := t.nest.levels
	lo, hi := levels[depth].span(y)
	if depth < len(levels)-solidVars {
		for y[depth] = lo; y[depth] <= hi; y[depth]++ {
			bodies = t.appendBodies(bodies, depth+1, y, how)
		}
		return bodies
	}
	if lo > hi {
		return bodies
	}
	// Measured from where its loops start, a solid looks the same in any place.
	for i := depth; i < len(levels); i++ {
		y[i], _ = levels[i].span(y)
	}
	body := Body{Origin: t.pointAt(y), solidCut: t.slabsAt(y, how)}
	if body.Slabs == nil {
		return bodies
	}
	if len(bodies) == maxBodies {
		panic(ErrTooLarge)
	}
	return append(bodies, body)
}

// slabsAt returns the slabs of the solid that the outer loops have reached, from the point y.
func (t *Pattern) slabsAt(y *Vec, how *terms) solidCut {
	s := solid{vectors: [solidVars]Point(t.vectors[len(t.vectors)-solidVars:]), terms: *how}
	for i := range t.loops.Ineqs {
		f := &t.loops.Ineqs[i]
		face := t.faceOf(f)
		face.constant = f.Eval(*y)
		s.bound(face)
	}
	if s.empty {
		return solidCut{}
	}
	key := strconv.AppendBool(nil, s.byRows)
	for _, f := range s.faces {
		key = binary.AppendVarint(key, f.constant)
	}
	if cut, known := t.solids[string(key)]; known {
		// Whether rows fit must not depend on what is remembered, or one shape could be cut in two ways.
		if s.byRows {
			how.spend(len(cut.Slabs))
		}
		return cut
	}
	slabs := s.peel(pointVar, nil)
	how.spend(len(slabs))
	cut := solidCut{Slabs: slabs}
	for i := range slabs {
		slabs[i].Lead = t.lead.Eval(&slabs[i].At)
		slabs[i].Pace = max(t.lead.Eval(&slabs[i].Along), 1)
		cut.count = Add(cut.count, slabs[i].Count())
	}
	slices.SortStableFunc(slabs, func(a, b Slab) int { return cmp.Compare(a.Lead, b.Lead) })
	if t.remembered < maxRemembered {
		t.solids[string(key)] = cut
		t.remembered += len(slabs)
	}
	return cut
}

// slabBasis returns a basis of the lattice that ends with the directions of a
// slab's slices, rows and points. Any of those three is zero if p is flat that way.
func slabBasis(p Poly, rank int, lead, preferred Vec) []Vec {
	girths := p.girths(rank)
	var pinned []Vec
	for _, f := range p.Equalities() {
		pinned = append(pinned, f.Coef)
	}
	b, taken := StandardBasis(rank), 0
	// take makes the best candidate that is independent of those taken the next vector.
	take := func(candidates []Vec, worth func(Vec) float64) Vec {
		var best Vec
		most := 0.0
		for _, v := range candidates {
			independent := slices.ContainsFunc(b.Duals[taken:], func(dual Vec) bool { return dual.Dot(v) != 0 })
			if w := worth(v); independent && w > most {
				best, most = v, w
			}
		}
		if best.IsZero() {
			return best
		}
		b.Dual().Isolate(best, taken)
		taken++
		return b.Vectors[taken-1]
	}
	length := func(v Vec) float64 { return rowLength(girths, v) }

	inSlice := directions(rank, append(pinned, lead))
	if lead.Dot(preferred) == 0 {
		inSlice = append(inSlice, preferred)
	}
	step := take(inSlice, func(v Vec) float64 {
		if v == preferred {
			return 4 * length(v)
		}
		return length(v)
	})
	across := take(inSlice, length)
	along := take(directions(rank, pinned), func(v Vec) float64 {
		if lead.Dot(v) == 0 {
			return 0
		}
		return length(v) / math.Sqrt(float64(Abs(lead.Dot(v)))) // slices are best close in time
	})
	if lead.Dot(along) < 0 {
		along = along.Neg()
	}
	outer := slices.Clone(b.Vectors[taken:])
	longestFirst(outer)
	return append(outer, along, across, step)
}

// directions returns short vectors on which the normals are zero, those along later axes first.
func directions(rank int, normals []Vec) []Vec {
	kernel := Kernel(rank, normals...)
	all := slices.Clone(kernel)
	for i, u := range kernel {
		for _, v := range kernel[:i] {
			all = append(all, u.Sub(v), u.Add(v))
		}
	}
	for i, v := range all {
		if v.Compare(Vec{}) < 0 {
			all[i] = v.Neg()
		}
	}
	slices.SortFunc(all, Vec.Compare)
	return all
}

// A girth is how many values a linear form takes on a polyhedron, for any one value of its parameters.
type girth struct {
	normal Vec
	values int64
}

// girths returns those of the axes and of the pairs of opposite faces, in the lattice's dimensions.
func (p Poly) girths(rank int) (girths []girth) {
	add := func(normal Vec, values int64) {
		clear(normal[rank:])
		for i := range girths {
			if g := &girths[i]; g.normal == normal || g.normal == normal.Neg() {
				g.values = min(g.values, values)
				return
			}
		}
		girths = append(girths, girth{normal, max(values, 1)})
	}
	lo, hi := p.RoughBox()
	for axis := range rank {
		add(Unit(axis), hi[axis]-lo[axis]+1)
	}
	for f, width := range p.slabs {
		add(f.Coef, max(width+1, 1))
	}
	return girths
}

// rowLength estimates how many points a line along step has on average. It returns 0 if none has two.
func rowLength(girths []girth, step Vec) float64 {
	var endings float64 // for each step
	for i := range girths {
		moves := Abs(girths[i].normal.Dot(step))
		if moves >= girths[i].values {
			return 0
		}
		endings += float64(moves) / float64(girths[i].values)
	}
	if endings == 0 {
		return 0
	}
	return 1 / endings
}
