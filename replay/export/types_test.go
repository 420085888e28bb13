package export

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/systole/systole/internal/number"
	"github.com/systole/systole/trace"
)

// everyType returns a trace and its events. On PE [1] it has a recurrence named
// after each type, with a value in each tick: the least and the greatest patterns
// of bits of each sign, and if asked, an unknown among them.
func everyType(t *testing.T, withUnknown bool) (r *trace.Reader, events []trace.Event) {
	r = open(t, record(t, trace.Options{}, func(_ *trace.Recorder, w *trace.Writer) {
		for tick := range int32(7) {
			for _, format := range number.All() {
				typ := trace.Type(format.Code)
				top := uint64(1) << (typ.Bits() - 1)
				e := trace.Event{Tick: uint64(tick), Kind: trace.Compute, Re: typ.String(), PE: trace.At(1), Point: trace.At(tick)}
				e.Element = e.Name()
				e.Value = typ.Decode([...]uint64{1, top - 1, top, 0, top | 1, top | (top - 1), top / 2}[tick])
				if tick == 3 && withUnknown {
					e.Value = trace.Unknown()
				} else if math.IsNaN(e.Value.Float()) {
					e.Value = typ.Convert(trace.Float(math.NaN()))
				}
				w.Stream(trace.Series{Kind: e.Kind, Re: e.Re, Type: typ, PERank: 1, PointRank: 1}).Value(e.Tick, e.Value, 1, tick)
				events = append(events, e)
			}
		}
	}))
	return r, events
}

func TestEveryTypeInEveryFormat(t *testing.T) {
	for _, withUnknown := range []bool{false, true} {
		r, events := everyType(t, withUnknown)

		_, rows := readParquet(t, mustExport(t, Parquet, r, Options{}))
		if !slices.Equal(rows, events) {
			t.Errorf("the %d rows of Parquet differ from the %d events", len(rows), len(events))
		}

		var want []string
		for _, e := range events {
			want = append(want, fmt.Sprintln(e.Tick, e.Kind, "array", "PE [1]", e.Name(), e.Element, e.Value))
		}
		got := parsePerfetto(t, mustExport(t, Perfetto, r, Options{})).values(t)
		for i := range got {
			got[i] = strings.ReplaceAll(got[i], `"`, "")
		}
		slices.Sort(got)
		wantRows(t, got, want)

		bothWays(t, mustExport(t, VCD, r, Options{}), func(t *testing.T, d *dump) {
			for _, e := range events {
				path := "run.pe_1." + e.Re
				if got, want := strings.ToLower(d.at(path, e.Tick)), inVCD(t, &e, withUnknown); got != want && strings.Trim(got, "x")+"x" != want {
					t.Errorf("%s is %s at %d, want %s", path, got, e.Tick, want)
				}
			}
		})
	}
}

// inVCD returns what dump.at should give for an event of everyType.
func inVCD(t *testing.T, e *trace.Event, asBits bool) string {
	var typ trace.Type
	if err := typ.UnmarshalText([]byte(e.Re)); err != nil {
		t.Fatal(err)
	}
	switch spare := 64 - typ.Bits(); {
	case e.Value.IsUnknown():
		return "x"
	case typ.Bits() == 1:
		return e.Value.String()
	case typ.IsInt() || asBits:
		return strconv.FormatInt(int64(typ.Encode(e.Value))<<spare>>spare, 10)
	case math.IsNaN(e.Value.Float()):
		return "nan"
	}
	return strings.ToLower(fmt.Sprintf("%.16g", e.Value.Float()))
}

func TestVCDUsesTheTickLength(t *testing.T) {
	for length, want := range map[trace.Femtoseconds]string{trace.Picosecond: "1 ps 3", 10 * trace.Nanosecond: "10 ns 3", 2500 * trace.Picosecond: "100 ps 75"} {
		file := mustExport(t, VCD, timedTrace(t, length, hopOf(3, trace.Compute, 1, 1, "a", "A")), Options{})
		_, timescale, _ := strings.Cut(string(file), "$timescale ")
		timescale, _, _ = strings.Cut(timescale, " $end")
		d := parseVCD(t, file)
		wantText(t, length.String(), fmt.Sprint(timescale, " ", d.changes[d.vars["top.pe_1.a_valid"].code][1].time), want)
	}
}
