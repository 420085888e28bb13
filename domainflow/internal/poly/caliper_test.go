package poly

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func randomDirection(r *rand.Rand, rank int) (v Vec) {
	for axis := range rank {
		v[axis] = r.Int64N(7) - 3
	}
	return v
}

func TestACaliperFindsTheExtremePoints(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		rank := 1 + r.IntN(4)
		p, form := randomTiled(r, rank), randomDirection(r, rank)
		values := map[int64][]int64{} // by parameter
		for x := range p.Points() {
			values[x[rank]] = append(values[x[rank]], form.Dot(x))
		}
		caliper := NewCaliper(p, rank, form)
		for param := int64(-5); param <= 5; param++ {
			lo, hi, ok := caliper.Range([]int64{param})
			if want := values[param]; ok != (want != nil) || ok && (lo != slices.Min(want) || hi != slices.Max(want)) {
				t.Fatalf("%v along %v at %d: %d to %d (%v), but the values are %v", p, form, param, lo, hi, ok, want)
			}
		}
	}
}

func TestAShadowHoldsWhatSlidesOntoIt(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 300 {
		p := randomTiled(r, 1+r.IntN(2))
		slide := randomDirection(r, p.Dim)
		slide[0] = 1
		reached := map[Vec]bool{}
		for x := range p.Points() {
			reached[x.AddScaled(-x[0], slide)] = true
		}
		shadow, exact := p.Shadow(slide, 0)
		outside := slices.ContainsFunc(slices.Collect(maps.Keys(reached)), func(x Vec) bool { return !shadow.Contains(x) })
		if outside || exact && shadow.Count() != int64(len(reached)) {
			t.Fatalf("%v along %v reaches %v, but its shadow is %v (exact: %v)", p, slide, reached, shadow, exact)
		}
	}
}

func TestMayRepeatLooksAtEveryPair(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for range 300 {
		var accesses []Access
		named, want := map[Vec]bool{}, false
		for range 1 + r.IntN(2) {
			a := Access{Region: randomTiled(r, 1)}
			for range 2 {
				a.Index = append(a.Index, Form{randomDirection(r, 2), r.Int64N(9)})
			}
			for x := range a.Region.Points() {
				want = want || named[a.Index.Apply(x)]
				named[a.Index.Apply(x)] = true
			}
			accesses = append(accesses, a)
		}
		if got := MayRepeat(accesses); got != want {
			t.Fatalf("%v: got %v, want %v", accesses, got, want)
		}
	}
}
