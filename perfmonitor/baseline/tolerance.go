package baseline

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/systole/systole/trace"
)

// A Tolerance is how far a run may be from its baseline. The zero Tolerance
// allows no change.
type Tolerance struct {
	// Metrics has a margin for each metric that may move. The name "*" stands for
	// all the others, and "events" for the number of events in each group. Once
	// a metric has moved within its margin, a change of timing is only noted.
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

func (t Tolerance) metric(name string) Margin {
	if m, ok := t.Metrics[name]; ok {
		return m
	}
	return t.Metrics["*"]
}

// A Margin says when two numbers are close enough: when any one of its bounds
// holds. Under the zero Margin two floats must have the same bits, so 0 and -0
// differ. Under any Margin all NaNs are alike, an infinity is close only to
// itself, and an integer equals the float of the same value.
type Margin struct {
	Abs float64 `json:"abs,omitempty"`
	// Rel is a share of the wanted number's magnitude.
	Rel float64 `json:"rel,omitempty"`
	// ULPs counts steps from one number of the type to the next.
	ULPs uint64 `json:"ulps,omitempty"`
}

// Allows reports whether got is close enough to want, both numbers of type typ.
func (m Margin) Allows(want, got trace.Value, typ trace.Type) bool {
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
		gap = float64(distance(want.Int(), got.Int())) // exact where the floats are not
	case gap == 0:
		gap = 1 // the float is 2⁶³, just past the integers
	}
	if gap <= m.Abs || gap <= m.Rel*math.Abs(x) {
		return true
	}
	if typ.IsInt() {
		return gap <= float64(m.ULPs)
	}
	return m.ULPs > 0 && distance(ordinal(x, typ), ordinal(y, typ)) <= m.ULPs
}

// isWhole reports whether an int64 holds v exactly.
func isWhole(v trace.Value) bool {
	x := v.Float()
	return v.IsInt() || x == math.Trunc(x) && x >= -1<<63 && x < 1<<63
}

func distance(a, b int64) uint64 { return uint64(max(a, b)) - uint64(min(a, b)) }

// ordinal numbers the floats of a type in order, and returns the number of the one nearest x.
func ordinal(x float64, typ trace.Type) int64 {
	n := int64(math.Float64bits(math.Abs(x)))
	if typ != trace.Float64 {
		n = int64(math.Float32bits(float32(math.Abs(x))))
	}
	if typ == trace.BFloat16 {
		n = (n + 1<<15) >> 16
	}
	if x < 0 {
		return -n
	}
	return n
}
