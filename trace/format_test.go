package trace_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/systole/systole/trace"
	"github.com/systole/systole/trace/internal/specreader"
)

func fromSpecResource(r specreader.Resource) trace.Resource {
	return trace.Resource{Domain: r.Domain, Kind: r.Kind, Name: r.Name, PE: trace.At(r.PE...)}
}

// checkBySpec holds what the second reader finds to what was sent.
func checkBySpec(t *testing.T, data []byte, want sent) *specreader.File {
	t.Helper()
	f, c := specreader.Read(data), want.checker()
	for _, e := range f.Events {
		s := &e.Series
		series := trace.Series{
			Domain: s.Domain, Re: s.Re, Element: s.Element, To: s.To, Resource: fromSpecResource(s.Resource),
			PERank: s.PERank, PointRank: s.PointRank, ElementRank: s.ElementRank, ToRank: s.ToRank,
		}
		if series.Kind.UnmarshalText([]byte(s.Kind)) != nil || series.Type.UnmarshalText([]byte(s.Type)) != nil {
			t.Fatalf("a series is %+v", s)
		}
		got := call{series: &series, tick: e.Tick, bits: []uint64{e.Value}, start: e.Coords, ids: e.IDs, unknown: e.Unknown}
		if writer := c.see(t, new(got.event(0))); writer != int(e.Writer) {
			t.Fatalf("an event of writer %d is filed under %d", writer, e.Writer)
		}
	}
	c.end(t)
	return f
}

func TestSpecCoversEveryRecord(t *testing.T) {
	var forms [8]int
	var flags [7]int
	eachSeed(t, 30, func(t *testing.T, _ dice, opts trace.Options, scripts []script) {
		f := checkBySpec(t, record(t, opts, scripts...), sent{scripts: scripts})
		for form, n := range f.Forms {
			forms[form] += n
		}
		for flag, n := range f.Flags {
			flags[flag] += n
		}
	})
	if slices.Contains(forms[:6], 0) || slices.Contains(flags[:], 0) {
		t.Errorf("the forms of record were met %v times, and the flags of a block %v times", forms, flags)
	}
}

func TestSpecCoversGroups(t *testing.T) {
	d := newDice(1)
	s := d.forwarding(0, 200, 16)
	filler := s[len(s)-1] // enough new values to end a group
	filler.tick, filler.bits = s[500].tick, d.values(140000)
	s = slices.Insert(s, 500, filler)
	if f := checkBySpec(t, record(t, trace.Options{RingBytes: 64 << 10}, s), sent{scripts: []script{s}}); f.Groups < 2 {
		t.Errorf("%d groups, want several", f.Groups)
	}
}

func TestSpecCoversFlightRecorders(t *testing.T) {
	s := counting(0, 1000)
	f := checkBySpec(t, record(t, trace.Options{KeepLast: 2 << 10}, s), sent{scripts: []script{s}, gaps: true})
	if l := f.Losses[0]; l.Cause != "overwritten" || l.Events != uint64(1000-len(f.Events)) || l.Ticks.Last != l.Events-1 {
		t.Errorf("%d events and the loss %+v", len(f.Events), l)
	}
}

func TestSpecCoversEveryChunk(t *testing.T) {
	s := newSample(t)
	f := checkBySpec(t, s.data, sent{scripts: s.scripts})
	wantOps := []specreader.Operation{
		{Event: "begin", ID: 1, Name: "op", Tick: 1, Time: "1970-01-01T00:00:01.000000007Z"},
		{Event: "end", ID: 1, Status: "completed", Tick: 2, Time: "1970-01-01T00:00:02.000000007Z"},
	}
	wantLosses := []specreader.Loss{{Cause: "refused", Writer: 1, Events: 1}}
	if f.Head.Run.ID != "sample" || f.Status != 1 || !reflect.DeepEqual(f.Operations, wantOps) || !slices.Equal(f.Losses, wantLosses) {
		t.Errorf("got %+v, status %d, %+v and %+v", f.Head, f.Status, f.Operations, f.Losses)
	}
}

func TestSpecCoversTallies(t *testing.T) {
	var file trace.Memory
	rec, want := newRecorder(t, &file, trace.Options{}), newDice(1).tally(9000)
	rec.SetTally(want)
	ok(t, rec.Close())
	f := specreader.Read(file.Bytes())
	got := trace.Tally{Start: f.Window[0], Ticks: f.Window[1], Jobs: f.Window[2]}
	for _, c := range f.Tally {
		n := c.Figures
		got.Counts = append(got.Counts, trace.Counts{
			Resource: fromSpecResource(c.Resource), Arrivals: n[0], Completions: n[1], Busy: n[2], JobTicks: n[3], Peak: n[4], Anomalies: n[5],
		})
	}
	if !sameTally(&got, &want) {
		t.Error("the second reader finds another tally")
	}
}
