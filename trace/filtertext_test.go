package trace

import (
	"slices"
	"strings"
	"testing"
)

// FuzzFilterSet checks that no text panics, and that a range that is accepted reads back from its own text.
func FuzzFilterSet(f *testing.F) {
	for _, seed := range []string{"5:9", ":", "-3:-1,2", "[1][2]", "A(1,1),B[2]", "inject", ")(,"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"re", "element", "kind", "domain"} {
			var got Filter
			if err := got.Set(name, text); err == nil && got.IsZero() {
				t.Errorf("%s %q was accepted and selects everything", name, text)
			}
		}
		if r, err := parseTicks(text); err == nil {
			if again, err := parseTicks(r.String()); err != nil || again != r || r.First > r.Last {
				t.Errorf("ticks %q gave %v, then %v, %v", text, r, again, err)
			}
		}
		if ranges, err := parsePEs(text); err == nil {
			var words []string
			for _, r := range ranges {
				words = append(words, r.String())
			}
			if again, err := parsePEs(strings.Join(words, ",")); err != nil || !slices.Equal(again, ranges) {
				t.Errorf("PEs %q gave %v, then %v, %v", text, ranges, again, err)
			}
		}
	})
}
