package debug_test

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/perfmonitor/baseline"
	"github.com/systole/systole/trace"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func encode(t *testing.T, opts trace.Options, events []trace.Event) []byte {
	t.Helper()
	var m trace.Memory
	rec := must(trace.NewRecorder(&m, opts))
	w := rec.Writer()
	for i := range events {
		w.Record(&events[i])
	}
	if err := errors.Join(w.Close(), rec.Close()); err != nil {
		t.Fatal(err)
	}
	return m.Bytes()
}

func open(data []byte) *trace.Reader {
	return must(trace.NewReader(bytes.NewReader(data), int64(len(data))))
}

func traceOf(t *testing.T, events []trace.Event) *trace.Reader {
	t.Helper()
	return open(encode(t, trace.Options{}, events))
}

func eventsOf(r *trace.Reader) []trace.Event {
	var events []trace.Event
	for e, err := range r.Events(trace.Filter{}) {
		events = append(events, *must(e, err))
	}
	return events
}

// grid is a host's trace: x(i,j) = 10i+j at tick i on PE [j], for i and j from 1 to n.
func grid(n int32) []trace.Event {
	var events []trace.Event
	for i := int32(1); i <= n; i++ {
		for j := int32(1); j <= n; j++ {
			events = append(events, trace.Event{Tick: uint64(i), Kind: trace.Compute, Re: "x", PE: trace.At(j), Point: trace.At(i, j), Value: trace.Float(float64(10*i + j))})
		}
	}
	return events
}

type counts struct{ compared, changed, retimed, missing, extra, duplicates uint64 }

func countsOf(d *debug.Difference) counts {
	return counts{d.Compared, d.Changed, d.Retimed, d.Missing, d.Extra, d.Duplicates}
}

// plainDiff is the definition of a comparison of traces whose values are floats or of one type.
func plainDiff(want, got []trace.Event, timing bool) (c counts) {
	sides := map[trace.Event]*[2][]trace.Event{}
	for side, events := range [][]trace.Event{want, got} {
		for _, e := range events {
			id := trace.Event{Domain: e.Domain, Kind: e.Kind, To: e.To}
			if e.To.IsZero() {
				id.Re, id.Point = e.Re, e.Point
			}
			if sides[id] == nil {
				sides[id] = new([2][]trace.Event)
			}
			sides[id][side] = append(sides[id][side], e)
		}
	}
	for _, s := range sides {
		for i := range max(len(s[0]), len(s[1])) {
			switch {
			case i < len(s[0]) && i < len(s[1]):
				w, g := s[0][i], s[1][i]
				c.compared++
				if w.Value.String() != g.Value.String() {
					c.changed++
				} else if timing && (w.Tick != g.Tick || w.PE != g.PE) {
					c.retimed++
				}
			case i > 0:
				c.duplicates++
			case len(s[0]) > 0:
				c.missing++
			default:
				c.extra++
			}
		}
	}
	return c
}

// disturb drops, repeats, changes and moves a few events.
func disturb(rng *rand.Rand, events []trace.Event) []trace.Event {
	for range rng.IntN(4) {
		switch i := rng.IntN(len(events)); rng.IntN(4) {
		case 0:
			events = slices.Delete(events, i, i+1)
		case 1:
			events = slices.Insert(events, i, events[i])
		case 2:
			events[i].Value = trace.Float(rng.Float64())
		case 3:
			events[i].PE = trace.At(-1)
		}
	}
	return events
}

func TestDiffCountsAsAPlainComparisonDoes(t *testing.T) {
	debug.SetTableSize(t, 2)
	rng := rand.New(rand.NewPCG(7, 1))
	for round := range 150 {
		want, got, timing := disturb(rng, grid(5)), disturb(rng, grid(5)), rng.IntN(2) == 0
		if rng.IntN(2) == 0 {
			slices.SortStableFunc(got, func(a, b trace.Event) int { return int(a.Tick)*100 - int(b.Tick)*100 + b.Point.Compare(a.Point) })
		}
		small := trace.Options{RingBytes: 4096}
		d := must(debug.Diff(open(encode(t, small, want)), open(encode(t, small, got)), debug.DiffOptions{Timing: timing}))
		plain := plainDiff(want, got, timing)
		if countsOf(d) != plain || d.Equal != (plain == counts{compared: plain.compared}) {
			t.Fatalf("round %d: got %+v, want %+v", round, d, plain)
		}
		if m := d.First; m != nil && (m.Reason == debug.Changed || m.Reason == debug.Retimed) && m.WantEvent.Point != m.GotEvent.Point {
			t.Fatalf("round %d: paired %v with %v", round, m.WantEvent, m.GotEvent)
		}
	}
}

func TestDiffSeesRepeatsThatSwapValues(t *testing.T) {
	for name, far := range map[string]int32{"dense": 3, "sparse": 1 << 20} {
		want := grid(3)
		want[8].Point = trace.At(3, far)
		want = slices.Insert(want, 5, want[4])
		want[5].Value = trace.Float(-1)
		got := slices.Clone(want)
		slices.Reverse(got[:3])
		if d := must(debug.Diff(traceOf(t, want), traceOf(t, got), debug.DiffOptions{})); !d.Equal {
			t.Errorf("%s: only the order differs, but got %+v", name, d.First)
		}
		got[4], got[5] = got[5], got[4]
		d := must(debug.Diff(traceOf(t, want), traceOf(t, got), debug.DiffOptions{}))
		if countsOf(d) != (counts{compared: 10, changed: 2}) || d.First.Name != "x(2,2)" || d.First.Got.Float() != -1 {
			t.Errorf("%s: got %+v", name, d)
		}
	}
}

// Where most events differ they are paired in an array, in several rounds.
func TestDiffOfManyDifferencesInAnotherOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 2))
	for round := range 60 {
		debug.SetTableSize(t, 1+rng.IntN(8))
		var want []trace.Event
		for _, e := range grid(6) {
			if p := e.Point.Slice(); p[1] <= p[0]+1 {
				y := e
				y.Re, y.Point, y.Value = "y", trace.At(-p[1], p[0]-3), trace.Int(int64(p[0]))
				want = append(want, e, y)
			}
		}
		want[len(want)-2].Value = trace.Float(math.NaN())
		got, timing := slices.Clone(want), rng.IntN(2) == 0
		got[len(got)-2].Value = trace.Float(math.Float64frombits(0xfff8000000000007))
		first := rng.IntN(len(got) - 2)
		for i := first; i < len(got)-2; i++ {
			if i == first || rng.IntN(3) > 0 {
				got[i].Value = map[string]trace.Value{"x": trace.Float(-1), "y": trace.Int(-1)}[got[i].Re]
			} else if rng.IntN(2) == 0 {
				got[i].PE = trace.At(-1)
			}
		}
		partner := got[first]
		slices.SortStableFunc(got, func(a, b trace.Event) int { return cmp.Or(cmp.Compare(a.Tick, b.Tick), b.Point.Compare(a.Point)) })
		d := must(debug.Diff(traceOf(t, want), traceOf(t, got), debug.DiffOptions{Timing: timing}))
		if plain := plainDiff(want, got, timing); countsOf(d) != plain {
			t.Fatalf("round %d: got %+v, want %+v", round, countsOf(d), plain)
		}
		if m := d.First; m.WantEvent.Name() != partner.Name() || m.GotEvent.Name() != partner.Name() || *m.Got != partner.Value {
			t.Fatalf("round %d: the first is %v and %v, want %v and %v", round, m.WantEvent, m.GotEvent, want[first], partner)
		}
	}
}

func TestDiffNamesTheFirstDifference(t *testing.T) {
	for reason, change := range map[debug.Reason]func([]trace.Event) []trace.Event{
		debug.Changed:   func(e []trace.Event) []trace.Event { e[4].Value = trace.Float(0); return e },
		debug.Retimed:   func(e []trace.Event) []trace.Event { e[4].PE = trace.At(9); return e },
		debug.Missing:   func(e []trace.Event) []trace.Event { return slices.Delete(e, 4, 5) },
		debug.Duplicate: func(e []trace.Event) []trace.Event { return slices.Insert(e, 5, e[4]) },
	} {
		got := grid(3)
		if reason == debug.Retimed {
			got[8].PE = trace.At(9)
		} else {
			got[8].Value = trace.Float(-1)
		}
		d := must(debug.Diff(traceOf(t, grid(3)), traceOf(t, change(got)), debug.DiffOptions{Timing: true}))
		if m := d.First; m.Reason != reason || m.Name != "x(2,2)" || m.Tick != 2 || m.Equation != nil || d.Later != 1 {
			t.Errorf("%s: got %+v and %d more", reason, m, d.Later)
		}
	}
}

func TestDiffComparesNumbersByValue(t *testing.T) {
	want, got := grid(3), grid(3)
	for i := range got[1:] {
		got[i+1].Value = trace.Int(got[i+1].Value.Int())
	}
	want[0].Value, got[0].Value = trace.Float(math.NaN()), trace.Float(math.Float64frombits(0xfff8000000000007))
	want[8].Value = trace.Float(33.25)
	for range 2 {
		if d := must(debug.Diff(traceOf(t, want), traceOf(t, got), debug.DiffOptions{})); countsOf(d) != (counts{compared: 9, changed: 1}) {
			t.Errorf("exactly: %+v", d)
		}
		if d := must(debug.Diff(traceOf(t, want), traceOf(t, got), debug.DiffOptions{Tolerance: baseline.Margin{Rel: 0.01}})); !d.Equal {
			t.Errorf("within 1%%: %+v", d.First)
		}
		slices.Reverse(got[:3])
	}
}

func TestDiffPairsEventsWithNoPointInOrder(t *testing.T) {
	var want []trace.Event
	for i := range 4 {
		want = append(want, trace.Event{Tick: 1, Kind: trace.Compute, Re: "ab"[i%2:][:1], Value: trace.Int(int64(i))})
	}
	if d := must(debug.Diff(traceOf(t, want), traceOf(t, []trace.Event{want[1], want[3], want[0], want[2]}), debug.DiffOptions{})); !d.Equal {
		t.Errorf("each series is in order, but got %+v", d.First)
	}
	if d := must(debug.Diff(traceOf(t, want), traceOf(t, []trace.Event{want[3], want[1], want[0], want[2]}), debug.DiffOptions{})); d.Changed != 2 {
		t.Errorf("two values of b are swapped, but got %+v", d)
	}
}

func TestDiffOfPartialTraces(t *testing.T) {
	const n = 60
	whole := encode(t, trace.Options{RingBytes: 4096}, grid(n))
	for name, c := range map[string]struct {
		opts trace.Options
		keep float64 // of the file
		note string
	}{
		"filtered": {trace.Options{Filter: trace.Filter{Ticks: &trace.TickRange{First: 20, Last: n}, PEs: []trace.CoordRange{{First: 1, Last: 9}}}}, 1, "recording was filtered"},
		"lossy":    {trace.Options{RingBytes: 4096, KeepLast: 30000}, 1, "events were lost"},
		"cut":      {trace.Options{RingBytes: 4096}, 0.8, "cut or damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			for changes := range uint64(2) {
				events := grid(n)
				events[44*n].Value = trace.Float(451 + float64(changes))
				part := encode(t, c.opts, events)
				part = part[:int(c.keep*float64(len(part)))]
				for _, pair := range [][2][]byte{{whole, part}, {part, whole}} {
					d, err := debug.Diff(open(pair[0]), open(pair[1]), debug.DiffOptions{})
					held := open(part).Info().Events.Compute
					if errors.Is(err, trace.ErrTruncated) != (c.keep < 1) || held == n*n || countsOf(d) != (counts{compared: held, changed: changes}) {
						t.Fatalf("got %+v and %v, of %d events held", d, err, held)
					}
					if notes := strings.Join(d.Caveats, "\n"); !strings.Contains(notes, c.note) || !strings.Contains(notes, "only where both have events") {
						t.Errorf("the notes are %q", notes)
					}
				}
			}
		})
	}
}

func TestAFilterExcusesOnlyWhatItLeftOut(t *testing.T) {
	filtered := encode(t, trace.Options{Filter: trace.Filter{Ticks: &trace.TickRange{First: 2, Last: 3}}}, grid(3)[:8])
	if d := must(debug.Diff(traceOf(t, grid(3)), open(filtered), debug.DiffOptions{})); countsOf(d) != (counts{compared: 5, missing: 1}) {
		t.Errorf("got %+v", d)
	}
}

func TestNothingComparedIsNotEqual(t *testing.T) {
	d := must(debug.Diff(traceOf(t, grid(2)), traceOf(t, grid(2)), debug.DiffOptions{Filter: trace.Filter{Res: []string{"y"}}}))
	if d.Equal || len(d.Caveats) != 1 {
		t.Errorf("got %+v", d)
	}
}
