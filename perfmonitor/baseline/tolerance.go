package baseline

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/systole/systole/internal/number"
	"github.com/systole/systole/trace"
)

// A Tolerance is how far a run may be from its baseline. The zero Tolerance
// allows no change.
type Tolerance struct {
	// Metrics has a margin for each metric that may move. The name "*" stands for
	// all the others, and "events" for the number of events in each group. A
	// resource's figure takes the margin of "l1.busy", or else of "l1.*", or else
	// that of its kind, as "cache.busy". Once a figure or a metric of simulated time
	// has moved within its margin, a change of timing is only noted.
	Metrics map[string]Margin `json:"metrics,omitempty"`
	// Values applies to the outputs. Under it a change in the values of events is
	// only noted, since the file has no more than their digests.
	Values Margin `json:"values,omitzero"`
}

// IsZero reports whether t has no margin.
func (t Tolerance) IsZero() bool { return len(t.Metrics) == 0 && t.Values == Margin{} }

// With returns t with the margins of u in place of its own.
func (t Tolerance) With(u Tolerance) Tolerance {
	metrics := map[string]Margin{}
	maps.Copy(metrics, t.Metrics)
	maps.Copy(metrics, u.Metrics)
	t.Metrics = metrics
	if u.Values != (Margin{}) {
		t.Values = u.Values
	}
	return t
}

// Validate refuses a margin that is negative or not finite.
func (t Tolerance) Validate() error {
	for _, m := range append(slices.Collect(maps.Values(t.Metrics)), t.Values) {
		for _, x := range []float64{m.Abs, m.Rel} {
			if !(x >= 0) || math.IsInf(x, 0) {
				return fmt.Errorf("a tolerance must be a finite number and not negative, but one is %v", x)
			}
		}
	}
	return nil
}

// metric returns the margin under the first of the names that has one.
func (t Tolerance) metric(names ...string) Margin {
	for _, name := range names {
		if m, ok := t.Metrics[name]; ok {
			return m
		}
	}
	return t.Metrics["*"]
}

// A Margin says when two numbers are close enough: when any one of its bounds
// holds. Under the zero Margin two floats must have the same bits, so 0 and -0
// differ. Under any Margin all NaNs are alike, an infinity is close only to
// itself, an integer equals the float of the same value, and [trace.Unknown] is
// close to nothing.
type Margin struct {
	Abs float64 `json:"abs,omitempty"`
	// Rel is a share of the wanted number's magnitude.
	Rel float64 `json:"rel,omitempty"`
	// ULPs counts steps from one number of the type to the next.
	ULPs uint64 `json:"ulps,omitempty"`
}

// Allows reports whether got is close enough to want, both numbers of type typ.
func (m Margin) Allows(want, got trace.Value, typ trace.Type) bool {
	if want.IsUnknown() || got.IsUnknown() {
		return false
	}
	if want == got {
		return true
	}
	x, y := want.Float(), got.Float()
	if x != y && m == (Margin{}) {
		return math.IsNaN(x) && math.IsNaN(y)
	}
	if !want.IsFinite() || !got.IsFinite() {
		return math.IsNaN(x) && math.IsNaN(y)
	}
	gap := math.Abs(x - y)
	switch {
	case !want.IsInt() && !got.IsInt():
		if m == (Margin{}) {
			return false
		}
	case isWhole(want) && isWhole(got):
		gap = distance(want, got) // exact where the floats are not
	case gap == 0:
		gap = 1 // the float is 2⁶⁴, just past the integers
	}
	if gap <= m.Abs || gap <= m.Rel*math.Abs(x) {
		return true
	}
	if typ.IsInt() {
		return gap <= float64(m.ULPs)
	}
	return m.ULPs > 0 && formatOf(typ).ULPs(math.Float64bits(x), math.Float64bits(y)) <= m.ULPs
}

// formatOf takes a type that does not exist for float64.
func formatOf(typ trace.Type) *number.Format {
	return cmp.Or(number.Of(typ), number.Of(trace.Float64))
}

// isWhole reports whether an int64 or a uint64 holds v exactly.
func isWhole(v trace.Value) bool {
	x := v.Float()
	return v.IsInt() || x == math.Trunc(x) && x >= -1<<63 && x < 1<<64
}

// distance returns how far apart two whole numbers are.
func distance(a, b trace.Value) float64 {
	apart := func(x, y uint64) float64 { return float64(max(x, y) - min(x, y)) }
	below := func(v trace.Value) uint64 { return -uint64(min(v.Int(), 0)) }
	return apart(a.Uint(), b.Uint()) + apart(below(a), below(b))
}

// meanReach bounds how far the mean magnitude of some numbers of a type can move
// while each moves by at most m.ULPs steps.
func (m Margin) meanReach(mean float64, typ trace.Type) float64 {
	f, steps := formatOf(typ), float64(m.ULPs)
	switch {
	case f.IsInt() || m.ULPs == 0:
		return steps
	case f.Kind == number.Posit:
		return math.Inf(1) // its steps are no steady share of its values
	}
	// A step is at most a fixed share of a number, or of the least normal one.
	share := math.Ldexp(1, -f.Fraction)
	return (mean + f.Smallest/share) * math.Expm1(steps*math.Log1p(2*share))
}
