package viewer

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/internal/floorplan"
	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/trace"
)

func gridOf(t *testing.T, r *trace.Reader, tick uint64, f trace.Filter, opts TextOptions) string {
	t.Helper()
	var out strings.Builder
	if err := WriteGrid(t.Context(), &out, r, tick, f, opts); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func heatMapOf(t *testing.T, r *trace.Reader, opts TextOptions) string {
	t.Helper()
	var out strings.Builder
	s, err := perfmonitor.FromTrace(r, nil)
	if err := errors.Join(err, WriteHeatMap(&out, s, r.Info().Run.Mappings, opts)); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	want = strings.TrimPrefix(want, "\n")
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestGrid(t *testing.T) {
	r := run(t, matmul)
	text := gridOf(t, r, 4, trace.Filter{}, TextOptions{})
	wantText(t, text, `
tick 4 of 0:6

3 of 4 PEs active

[1][1]          [1][2]
out C(1,1) = 4  a = 3
                b = 3
                c = 11

[2][1]          [2][2]
a = 6           a = 5
b = 0           b = 1
c = 13          c = 5
`)
	coloured := gridOf(t, r, 4, trace.Filter{}, TextOptions{Color: true})
	if coloured == text || regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(coloured, "") != text {
		t.Errorf("colour should add only escapes:\n%q", coloured)
	}
	wantText(t, gridOf(t, r, 4, trace.Filter{Res: []string{"c"}, PEs: []trace.CoordRange{{First: 2, Last: 2}}}, TextOptions{}), `
tick 4 of 0:6

2 of 2 PEs active

[2][1]  [2][2]
c = 13  c = 5
`)
}

func TestGridHasIdlePEsThatTheTallyDoesNotCount(t *testing.T) {
	r := open(t, record(t, trace.Options{}, func(rec *trace.Recorder) {
		w := rec.Writer()
		for pe := range int32(2) {
			w.Record(&trace.Event{Tick: uint64(pe), Kind: trace.Compute, Re: "x", PE: trace.At(pe), Value: trace.Int(7)})
		}
		rec.SetTally(trace.Tally{Ticks: 2, Counts: []trace.Counts{{Resource: trace.Resource{Name: "alu"}}}})
		_ = w.Close() // the recorder's Close repeats the error
	}))
	wantText(t, gridOf(t, r, 1, trace.Filter{}, TextOptions{}), `
tick 1 of 0:1

1 of 2 PEs active

[0]     [1]
·       x = 7
`)
}

func TestGridIsTerseWhereNarrow(t *testing.T) {
	wantText(t, gridOf(t, run(t, matmul), 4, trace.Filter{Res: []string{"c"}}, TextOptions{Width: 20}), `
tick 4 of 0:6

3 of 4 PEs active

[1][1]  [1][2]
c→ 4    c 11

[2][1]  [2][2]
c 13    c 5

→a injected  a→ ejected
`)
}

func TestGridOfAHost(t *testing.T) {
	wantText(t, gridOf(t, hostTrace(t), 3, trace.Filter{}, TextOptions{}), `
tick 3 of 0:12

disk  3 jobs
cpu   idle
`)
}

func TestTextFitsTheTerminal(t *testing.T) {
	for _, pe := range []string{"i,j", "i-k,j-k"} {
		r := simulate(t, "matmul", 40, domainflow.Mapping{PE: pe}, "c(20,20,20)=NaN")
		for _, columns := range []int{45, 80} {
			grid := gridOf(t, r, 58, trace.Filter{}, TextOptions{Width: columns})
			if !strings.Contains(grid, "!!") || !strings.Contains(grid, "--on") {
				t.Errorf("the miniature should mark the NaN and name --on:\n%s", grid)
			}
			for line := range strings.Lines(grid + heatMapOf(t, r, TextOptions{Width: columns})) {
				if !strings.ContainsAny(line, "aeiou") && floorplan.Width(line) > columns+1 {
					t.Fatalf("wider than %d: %s", columns, line)
				}
			}
		}
	}
}

func TestNamesCannotCommandTheTerminal(t *testing.T) {
	const name = "a\x1b[2J\n"
	r := open(t, recordEvents(t, trace.Event{Kind: trace.Eject, Domain: name, Re: name, To: trace.Element{Name: name}},
		trace.Event{Kind: trace.Compute, Domain: name, Re: name}, trace.Event{Kind: trace.Arrival, Resource: trace.Resource{Name: name}}))
	if text := gridOf(t, r, 0, trace.Filter{}, TextOptions{}); strings.Contains(text, "\x1b") || strings.Count(text, `a\x1b[2J\n`) != 4 {
		t.Errorf("%q", text)
	}
}

// On the hexagon of a 2×2×2 product the middle PE has two of the eight points, in four cycles.
func TestHeatMapOfAHexagon(t *testing.T) {
	wantText(t, heatMapOf(t, simulate(t, "matmul", 2, domainflow.Mapping{PE: "i-k,j-k"}), TextOptions{}), `
utilization of each PE, in %
-1    25  25
 0  25  50  25
 1    25  25
PEs [-1][-1] to [1][1]
`)
}
