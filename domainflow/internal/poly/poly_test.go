package poly

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// Random polyhedra lie within this distance of the origin along every axis.
const testReach = 4

type sampler struct{ *rand.Rand }

// forRandomPolys calls test with seeded polyhedra and their points, found by trying every candidate.
func forRandomPolys(t *testing.T, test func(s sampler, p Poly, points []Vec)) {
	t.Helper()
	for seed := range uint64(1500) {
		s := sampler{rand.New(rand.NewPCG(seed, 1))}
		dim := 1 + s.IntN(4)
		var ineqs []Form
		for axis := range dim {
			ineqs = append(ineqs, Axis(axis).Plus(s.between(0, testReach)), Axis(axis).Neg().Plus(s.between(0, testReach)))
		}
		ineqs = append(ineqs, s.cuts(dim)...)
		p := New(dim, ineqs...)
		test(s, p, keep(candidates(dim), ineqs))
		if t.Failed() {
			t.Fatalf("seed %d: %v", seed, p)
		}
	}
}

func (s sampler) between(lo, hi int64) int64 { return lo + s.Int64N(hi-lo+1) }

func (s sampler) form(dim int, size int64) Form {
	f := Form{Const: s.between(-3, 6)}
	for axis := range dim {
		f.Coef[axis] = s.between(-size, size)
	}
	return f
}

// cuts returns a few inequalities, now and then paired into an equality.
func (s sampler) cuts(dim int) []Form {
	var ineqs []Form
	for range s.IntN(4) {
		f := s.form(dim, 3)
		ineqs = append(ineqs, f)
		if s.IntN(5) == 0 {
			ineqs = append(ineqs, f.Neg())
		}
	}
	return ineqs
}

// candidates returns the points within testReach in lexicographic order.
func candidates(dim int) []Vec {
	points := []Vec{{}}
	for axis := range dim {
		longer := make([]Vec, 0, len(points)*(2*testReach+1))
		for _, p := range points {
			for p[axis] = -testReach; p[axis] <= testReach; p[axis]++ {
				longer = append(longer, p)
			}
		}
		points = longer
	}
	return points
}

func plainEval(f *Form, p *Vec) int64 {
	return f.Const + f.Coef[0]*p[0] + f.Coef[1]*p[1] + f.Coef[2]*p[2] + f.Coef[3]*p[3]
}

func meetsAll(ineqs []Form, p Vec) bool {
	for i := range ineqs {
		if plainEval(&ineqs[i], &p) < 0 {
			return false
		}
	}
	return true
}

func keep(points []Vec, ineqs []Form) []Vec {
	var kept []Vec
	for _, p := range points {
		if meetsAll(ineqs, p) {
			kept = append(kept, p)
		}
	}
	return kept
}

func TestPointsAndCount(t *testing.T) {
	forRandomPolys(t, func(_ sampler, p Poly, points []Vec) {
		if got := slices.Collect(p.Points()); !slices.Equal(got, points) {
			t.Errorf("Points gave %d points, want %d", len(got), len(points))
		}
		if got := p.Count(); got != int64(len(points)) {
			t.Errorf("Count = %d, want %d", got, len(points))
		}
		if first, ok := p.Point(); ok != (points != nil) || ok && first != points[0] {
			t.Errorf("Point = %v, %v", first, ok)
		}
		if _, _, found := p.Unbounded(); found {
			t.Error("called unbounded")
		}
	})
}

func TestRange(t *testing.T) {
	forRandomPolys(t, func(s sampler, p Poly, points []Vec) {
		f := s.form(p.Dim, 5)
		least, most := int64(math.MaxInt64), int64(math.MinInt64)
		for _, x := range points {
			least, most = min(least, plainEval(&f, &x)), max(most, plainEval(&f, &x))
		}
		if lo, hi, ok := p.Range(f); ok != (points != nil) || ok && (lo != least || hi != most) {
			t.Errorf("Range(%v) = %d, %d, %v; want %d, %d", f, lo, hi, ok, least, most)
		}
		if x, ok := p.Max(f); ok && !slices.Contains(points, x) {
			t.Errorf("Max(%v) = %v, which is outside", f, x)
		}
	})
}

func TestSubtract(t *testing.T) {
	forRandomPolys(t, func(s sampler, p Poly, points []Vec) {
		a, b := s.cuts(p.Dim), s.cuts(p.Dim)
		want := slices.DeleteFunc(points, func(x Vec) bool { return meetsAll(a, x) || meetsAll(b, x) })
		var got []Vec
		for _, part := range p.Subtract(New(p.Dim, a...), New(p.Dim, b...)) {
			before := len(got)
			got = slices.AppendSeq(got, part.Points())
			if len(got) == before {
				t.Error("a part is empty")
			}
		}
		slices.SortFunc(got, Vec.Compare)
		if !slices.Equal(got, want) {
			t.Errorf("the parts have %d points, want %d", len(got), len(want))
		}
	})
}

func TestImageAndShift(t *testing.T) {
	images := 0
	forRandomPolys(t, func(s sampler, p Poly, points []Vec) {
		m := make(Map, 1+s.IntN(4))
		for i := range m {
			m[i] = s.form(p.Dim, 1)
		}
		d := s.form(p.Dim, 9).Coef
		if got := slices.Collect(p.Shift(d).Points()); !slices.EqualFunc(got, points, func(y, x Vec) bool { return y.Sub(d) == x }) {
			t.Errorf("Shift(%v) is wrong", d)
		}
		image, inverse, ok := p.Image(m)
		if !ok {
			return
		}
		images++
		var want []Vec
		for _, x := range points {
			want = append(want, m.Apply(x))
			if inverse.Apply(m.Apply(x)) != x {
				t.Errorf("the inverse of %v does not return to %v", m, x)
			}
		}
		slices.SortFunc(want, Vec.Compare)
		if got := slices.Collect(image.Points()); !slices.Equal(got, want) {
			t.Errorf("the image under %v has %d points, want %d", m, len(got), len(want))
		}
	})
	if images < 300 {
		t.Errorf("only %d maps had an image", images)
	}
}

func TestKernelSpansEverySolution(t *testing.T) {
	forRandomPolys(t, func(s sampler, p Poly, points []Vec) {
		normal := s.form(p.Dim, 4).Coef
		b := StandardBasis(p.Dim)
		if got := b.Isolate(normal, 0); got != normal.GCD() {
			t.Errorf("Isolate(%v) = %d", normal, got)
		}
		for _, x := range points[:min(len(points), 20)] {
			var sum Vec
			for i, v := range b.Vectors {
				sum = sum.AddScaled(b.Duals[i].Dot(x), v)
			}
			if sum != x {
				t.Errorf("the basis for %v gives %v back as %v", normal, x, sum)
			}
		}
		kernel := Kernel(p.Dim, normal, normal.Neg())
		want := p.Dim - int(min(normal.GCD(), 1))
		if len(kernel) != want || slices.ContainsFunc(kernel, func(v Vec) bool { return v.Dot(normal) != 0 || v.GCD() != 1 }) {
			t.Errorf("Kernel(%v) = %v", normal, kernel)
		}
	})
}

func TestUnbounded(t *testing.T) {
	i, j := Axis(0), Axis(1)
	if axis, lower, found := New(2, i, i.Neg().Plus(3), i.Sub(j)).Unbounded(); axis != 1 || !lower || !found {
		t.Errorf("j <= i: got axis %d, lower %v, found %v", axis, lower, found)
	}
	if _, _, found := New(2, j, i.Sub(j), i.Neg().Plus(3)).Unbounded(); found {
		t.Error("a triangle was called unbounded")
	}
}

func TestOverflowIsAnError(t *testing.T) {
	for name, step := range map[string]func(){
		"product":   func() { Mul(1<<31, -1<<31) },
		"sum":       func() { Add(1<<60, 1) },
		"least":     func() { Add(math.MinInt64, math.MinInt64) },
		"unbounded": func() { New(1, Axis(0)).Point() },
	} {
		var err error
		func() {
			defer Recover(&err)
			step()
		}()
		if !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
