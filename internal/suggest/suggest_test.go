package suggest

import (
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	long := strings.Repeat("a", maxBytes)
	known := []string{"run", "compute", "computer", "größe", "N", "w2", "w1", long, long + "b"}
	for name, want := range map[string]string{
		"rnu":       "run",
		"comptue":   "compute",
		"computers": "computer",
		"compute":   "compute",
		"grösse":    "größe",
		"n":         "N",
		"NN":        "N",
		"w3":        "w1",
		"x":         "",
		"ram":       "",
		"":          "",
		long[1:]:    long,
		long + "c":  "",
	} {
		if got, ok := Nearest(name, known); got != want || ok != (want != "") {
			t.Errorf("Nearest(%q) = %q, %v, want %q", name, got, ok, want)
		}
	}
}

func TestHint(t *testing.T) {
	for name, want := range map[string]string{"rnu": "; did you mean run?", "stats": "", "run": ""} {
		if got := Hint(name, []string{"run"}); got != want {
			t.Errorf("Hint(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestAlternatives(t *testing.T) {
	commands := []string{"run", "info", "stats", "trial"}
	for name, want := range map[string]string{
		"rnu":  "; did you mean run?",
		"STAT": "; did you mean stats?",
		"x":    "; it has info, run, stats and trial",
	} {
		if got := Alternatives(name, commands); got != want {
			t.Errorf("Alternatives(%q) = %q, want %q", name, got, want)
		}
	}
}
