package floorplan

import (
	"strings"
	"testing"

	"github.com/systole/systole/trace"
)

func TestShear(t *testing.T) {
	for pe, want := range map[string]int{
		"i-k,j-k": -1, "i + k,j + k + 2": -1, "i-j,j-k": 1, "-k+i,j+k": 1, "i,j": 0, "i-k,j": 0, "2*i-k,j-k": 0, "i-k": 0,
	} {
		if got := shearOf(trace.Mapping{Indices: []string{"i", "j", "k"}, PE: strings.Split(pe, ",")}); got != want {
			t.Errorf("the shear of %s is %d, want %d", pe, got, want)
		}
	}
}

func FuzzCoefficients(f *testing.F) {
	f.Add("2*i-k+1")
	f.Fuzz(func(t *testing.T, expr string) {
		for name := range coefficients(expr) {
			if !strings.Contains(strings.ReplaceAll(expr, " ", ""), name) {
				t.Errorf("%q has no term %q", expr, name)
			}
		}
	})
}

func TestEveryPEHasAPlaceOfItsOwn(t *testing.T) {
	for name, pe := range map[string]func(i int32) trace.Coord{
		"line":     func(i int32) trace.Coord { return trace.At(-i) },
		"cube":     func(i int32) trace.Coord { return trace.At(i%10, i/10%10, i/100) },
		"diagonal": func(i int32) trace.Coord { return trace.At(i<<19, -i<<19) },
		"mixed":    func(i int32) trace.Coord { return trace.At([]int32{i, i, i}[:1+i%3]...) },
	} {
		var f Floor
		for i := range int32(2000) {
			f.Add(Site{PE: pe(i)}, 0)
		}
		a, places := f.Arrays(nil)[0], map[int]bool{}
		for _, place := range a.Places {
			places[place] = place < a.Rows*a.Cols
		}
		if len(places) != 2000 || a.Rows*a.Cols > 4000 || !places[a.Places[1999]] {
			t.Errorf("%s: %d places on a grid of %d×%d", name, len(places), a.Rows, a.Cols)
		}
	}
}
