package main

import (
	"errors"
	"slices"
	"testing"

	"github.com/systole/systole/internal/words"
)

func TestProgramFlagValues(t *testing.T) {
	for _, text := range []string{"1,-2,3", "[1, -2, 3]"} {
		if got, err := parseTau(text); err != nil || !slices.Equal(got, []int64{1, -2, 3}) {
			t.Errorf("tau %q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"32x8", "32X8", "32 × 8", "32,8"} {
		if got, err := parseArray(text); err != nil || !slices.Equal(got, []int{32, 8}) {
			t.Errorf("array %q: got %v, %v", text, got, err)
		}
	}
	var s setup
	err := errors.Join(s.define("N=9007199254740993"), s.define("N=1e3, alpha = -0.5,P=-6364136223846793005,Q=0xffffffffffffffff,R=010,Z=-0"))
	const want = "p (N=1000, P=-6364136223846793005, Q=18446744073709551615, R=10, Z=-0, alpha=-0.5)"
	if got := describeProgram("p", s.definitions()); err != nil || got != want {
		t.Errorf("params: got %s, %v", got, err)
	}
	for _, text := range []string{"", "N", "=1", "N=", "N=NaN", "N=1e999", "N=1,"} {
		if s.define(text) == nil {
			t.Errorf("params %q were accepted", text)
		}
	}
}

func FuzzProgramFlags(f *testing.F) {
	for _, seed := range []string{"1,1,1", "32x32", "N=4,M=2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if tau, err := parseTau(text); err == nil {
			if again, _ := parseTau(words.JoinInts(tau, ",")); len(tau) == 0 || !slices.Equal(again, tau) {
				t.Errorf("tau %q gave %v, then %v", text, tau, again)
			}
		}
		if array, err := parseArray(text); err == nil && slices.Min(array) < 1 {
			t.Errorf("array %q gave %v", text, array)
		}
		if s := new(setup); s.define(text) == nil && len(s.Params) == 0 {
			t.Errorf("%q set no parameter", text)
		}
	})
}
