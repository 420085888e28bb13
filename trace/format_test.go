package trace_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/systole/systole/trace"
	"github.com/systole/systole/trace/internal/specreader"
)

func fromSpecResource(r specreader.Resource) trace.Resource {
	return trace.Resource{Domain: r.Domain, Kind: r.Kind, Name: r.Name, PE: trace.At(r.PE...)}
}

func fromSpecEvent(t *testing.T, e *specreader.Event) trace.Event {
	s := &e.Series
	series := trace.Series{
		Domain: s.Domain, Re: s.Re, Element: s.Element, To: s.To, Resource: fromSpecResource(s.Resource),
		PERank: s.PERank, PointRank: s.PointRank, ElementRank: s.ElementRank, ToRank: s.ToRank,
	}
	if series.Kind.UnmarshalText([]byte(s.Kind)) != nil || series.Type.UnmarshalText([]byte(s.Type)) != nil {
		t.Fatalf("a series is %+v", s)
	}
	c := call{series: &series, tick: e.Tick, bits: []uint64{e.Value}, start: e.Coords, ids: e.IDs, unknown: e.Unknown}
	return c.event(0)
}

// checkBySpec holds what the second reader finds to what was sent.
func checkBySpec(t *testing.T, data []byte, want sent) *specreader.File {
	t.Helper()
	f, c := specreader.Read(data), want.checker()
	for _, e := range f.Events {
		if writer := c.see(t, new(fromSpecEvent(t, &e))); writer != int(e.Writer) {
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

func TestSpecCoversTheJobsOfATally(t *testing.T) {
	jobs := &trace.JobCounts{Slowest: []trace.Stay{{Job: 1, Arrival: 2, Ticks: 1000}}, Open: 4, Oldest: []trace.Stay{{Job: 5, Arrival: 6, Ticks: 7}}}
	for _, latency := range []uint64{3, 3, 128, 1000} {
		jobs.Latencies.Add(latency)
	}
	var file trace.Memory
	rec := newRecorder(t, &file, trace.Options{})
	rec.SetTally(trace.Tally{Counts: []trace.Counts{{Servers: 8, ServerTicks: 9, Jobs: jobs}, {Servers: trace.Delay}}})
	ok(t, rec.Close())
	noPE := specreader.Resource{PE: []int32{}}
	want := []specreader.Counts{{Resource: noPE, Servers: 8, ServerTicks: 9, Jobs: &specreader.Jobs{
		Least: 3, Greatest: 1000, SumLow: 1134, Buckets: map[uint64]uint64{3: 2, 64 + 128>>1: 1, 64*3 + 1000>>3: 1},
		Slowest: [][3]uint64{{1, 2, 1000}}, Open: 4, Oldest: [][3]uint64{{5, 6, 7}},
	}}, {Resource: noPE, Servers: -1}}
	if got := specreader.Read(file.Bytes()).Tally; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestSpecCoversClosedWriters(t *testing.T) {
	var file trace.Memory
	rec := newRecorder(t, &file, trace.Options{})
	first, second := rec.Writer(), rec.Writer()
	ok(t, errors.Join(second.Close(), first.Close(), rec.Close()))
	if got := specreader.Read(file.Bytes()).Closed; !slices.Equal(got, []uint64{1}) {
		t.Errorf("the closed writers are %v, want the one that closed while another was open", got)
	}
}

func TestSpecCoversTheSamples(t *testing.T) {
	paths, err := filepath.Glob("../testdata/format/v*/*.dft")
	if len(paths) < 5 {
		t.Fatalf("the samples are %v, %v", paths, err)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		ok(t, err)
		byWriter := map[int][]trace.Event{}
		for row, err := range open(t, data).Rows(trace.Filter{}) {
			ok(t, err)
			for e := range row.Events() {
				byWriter[row.Writer] = append(byWriter[row.Writer], *e)
			}
		}
		bySpec := map[int][]trace.Event{}
		for _, e := range specreader.Read(data).Events {
			bySpec[int(e.Writer)] = append(bySpec[int(e.Writer)], fromSpecEvent(t, &e))
		}
		if len(bySpec) == 0 || !maps.EqualFunc(byWriter, bySpec, slices.Equal) {
			t.Errorf("the two readers differ on %s", path)
		}
	}
}
