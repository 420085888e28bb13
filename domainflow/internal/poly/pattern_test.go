package poly

import (
	"errors"
	"iter"
	"math/rand/v2"
	"testing"
)

// randomTiled returns a box with some oblique faces, whose last dimension is a
// parameter that picks one band of it.
func randomTiled(r *rand.Rand, rank int) Poly {
	small := func(most int64) (v Vec) {
		for axis := range rank {
			v[axis] = r.Int64N(2*most+1) - most
		}
		return v
	}
	var lo, hi Vec
	for axis := range rank {
		lo[axis] = r.Int64N(7) - 3
		hi[axis] = lo[axis] + r.Int64N(int64(28/rank))
	}
	p := NewBox(rank, lo, hi)
	for range r.IntN(4) {
		f := Form{small(1 + r.Int64N(3)), r.Int64N(12)}
		p = p.And(f)
		if r.IntN(8) == 0 {
			p = p.And(f.Neg())
		}
	}
	width := 1 + r.Int64N(5)
	band := Form{Coef: small(1 + r.Int64N(2))}.AddScaled(-width, Axis(rank))
	return p.Intersect(New(rank+1, band, band.Neg().Plus(width-1), Axis(rank).Plus(4), Axis(rank).Neg().Plus(4)))
}

func TestSlabsHoldEachPointOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	jagged := 0
	for range 600 {
		rank := 1 + r.IntN(5)
		p := randomTiled(r, rank)
		var lead Vec
		steep := Form{Const: r.Int64N(1000)}
		for axis := range rank {
			lead[axis] = []int64{0, 1, 1, 1, -1, 2, 3, -5, 1000}[r.IntN(9)]
			steep.Coef[axis] = r.Int64N(401) - 200
		}
		if r.IntN(3) == 0 {
			p = p.And(steep)
		}
		pattern := NewPattern(p, rank, lead, Vec{})
		if pattern.jagged {
			jagged++
		}
		holdEachPointOnce(t, p, lead, func(params []int64) iter.Seq[*Slab] { return pattern.Place(params).Slabs })
		holdEachPointOnce(t, p, lead, pattern.Slabs)
	}
	if jagged < 20 {
		t.Errorf("only %d patterns were walked by rows", jagged)
	}
}

// holdEachPointOnce checks the slabs of a polyhedron from randomTiled against its points.
func holdEachPointOnce(t *testing.T, p Poly, lead Vec, slabs func(params []int64) iter.Seq[*Slab]) {
	t.Helper()
	want := map[Vec]bool{}
	for x := range p.Points() {
		want[x] = true
	}
	for param := int64(-5); param <= 5; param++ {
		for s := range slabs([]int64{param}) {
			var count int64
			for a := range s.Slices {
				rows, length := s.Slice(a)
				if min(rows, length, length+(rows-1)*s.Taper) < 1 {
					t.Fatalf("%v by %v: slice %d of %+v has an empty row", p, lead, a, s)
				}
				for row := range rows {
					for c := range length + row*s.Taper {
						point := s.Point(a, row, c)
						x := point.Vec()
						x[p.Dim-1] = param
						if !want[x] || lead.Dot(x) != s.Lead+a*s.Pace {
							t.Fatalf("%v by %v: %+v has %v, which is outside, repeated or in the wrong slice", p, lead, s, x)
						}
						delete(want, x)
						count++
					}
				}
			}
			if s.Count() != count {
				t.Fatalf("%+v counts %d points, want %d", s, s.Count(), count)
			}
		}
	}
	if len(want) > 0 {
		t.Fatalf("%v by %v: %d points are in no slab", p, lead, len(want))
	}
}

func TestTilesOfOneShapeShareFewSlabs(t *testing.T) {
	const length = 1 << 30
	tile := Axis(1).AddScaled(-32, Axis(3))
	p := NewBox(3, V(1, 0, 1), V(length, 999, 32)).Intersect(New(4, tile, tile.Neg().Plus(31)))
	pattern := NewPattern(p, 3, V(1, 1, 1), Vec{})
	first, middle, ragged := pattern.Place([]int64{0}), pattern.Place([]int64{7}), pattern.Place([]int64{31})
	if first.Cut != middle.Cut || first.Cut == ragged.Cut {
		t.Error("whole tiles should share a cut, and the ragged one have its own")
	}
	var slabs, points int64
	for s := range middle.Slabs {
		slabs++
		points += s.Count()
	}
	if slabs > 12 || points != length*32*32 {
		t.Errorf("a tile has %d slabs and %d points", slabs, points)
	}
}

func TestACutStopsAtItsLimitOfSlabs(t *testing.T) {
	count := func(face Vec) (points int64, err error) {
		defer Recover(&err)
		p := NewBox(3, V(0, 0, 0), V(99, 99, 99)).And(Form{Coef: face.Neg(), Const: 99 * face[2]})
		pattern := NewPattern(p, 3, Unit(2), Vec{})
		pattern.maxSlabs = 100
		return pattern.Place(nil).Count(), nil
	}
	if points, err := count(V(1, 1, 1)); points != 100*101*102/6 || err != nil {
		t.Errorf("a tetrahedron has %d points, with error %v", points, err)
	}
	if _, err := count(V(1009, 1013, 997)); !errors.Is(err, ErrTooLarge) {
		t.Errorf("with a slab for each row, the error is %v", err)
	}
}

// ramp returns the points with i from 1 to slices, j from 1 to rows, and k from 1 to
// (i+3j)/period + height, and their number.
func ramp(slices, rows, period, height int64) (p Poly, points int64) {
	for i := range slices {
		for j := range rows {
			points += (i+1+3*(j+1))/period + height
		}
	}
	p = NewBox(3, V(1, 1, 1), V(slices, rows, 1<<30))
	return p.And(Form{Coef: V(1, 3, -period), Const: period * height}), points
}

func TestAJaggedFaceIsNotCutIntoMoreRowsThanFit(t *testing.T) {
	p, want := ramp(30, 30, 11, 500)
	for _, room := range []int{900, 899} {
		pattern := NewPattern(p, 3, Unit(0), Vec{})
		pattern.maxSlabs = room
		var err error
		func() {
			defer Recover(&err)
			if got := pattern.Place(nil).Count(); got != want {
				t.Errorf("with room for %d slabs there are %d points, want %d", room, got, want)
			}
		}()
		if err != nil {
			t.Errorf("with room for %d slabs: %v", room, err)
		}
	}
}

func TestALargeSolidWithAJaggedFaceIsNotWalkedByRows(t *testing.T) {
	for _, c := range []struct{ period, mostSlabs int64 }{{11, 500}, {1009, 600 * 600}} {
		p, want := ramp(600, 600, c.period, 5000)
		var slabs, points int64
		for s := range NewPattern(p, 3, Unit(0), Vec{}).Slabs(nil) {
			slabs++
			points += s.Count()
		}
		if slabs > c.mostSlabs || points != want {
			t.Errorf("period %d: %d slabs have %d points, want at most %d with %d", c.period, slabs, points, c.mostSlabs, want)
		}
	}
}
